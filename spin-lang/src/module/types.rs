//! The types of variables and expressions.

use std::fmt;
use std::sync::Arc;

use super::Value;

/// A set of values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// `bool`
    Bool,
    /// `min..=max`, never empty.
    Range {
        /// The least value.
        min: i64,
        /// The greatest value.
        max: i64,
    },
    /// `int`: every integer.
    Int,
    /// `nat`: zero and every integer above it.
    Nat,
    /// `real`
    Real,
    /// One of some names.
    Enum(Arc<Enumeration>),
    /// `[element; index]`. `[T; 4]` is short for `[T; 0..=3]`.
    Array {
        /// `bool`, a range or an enumeration.
        index: Box<Type>,
        /// The type of each element.
        element: Box<Type>,
    },
    /// `sort Name;`: values that can only be compared, and passed to functions. Modules share it by name.
    Sort(Arc<str>),
    /// A `struct`, or an `enum` that carries data. A checked module has none: each field has become a variable.
    Record(Arc<Record>),
}

/// The fields of a `struct`. For an `enum` with data the first is its variant, which has no name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub(super) name: Arc<str>,
    pub(super) fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Field {
    pub(super) name: Arc<str>,
    pub(super) ty: Type,
    /// The position of the variant that carries it, if one does.
    pub(super) variant: Option<usize>,
}

impl Record {
    /// The plain enumeration of its variants, if it has any.
    pub(super) fn tag(&self) -> Option<&Type> {
        self.fields.first().filter(|it| it.name.is_empty()).map(|it| &it.ty)
    }
}

/// The names that make up a type. Two enumerations are the same if they have the same variants in the same order.
#[derive(Clone, Debug, Eq)]
pub struct Enumeration {
    /// Its own name, unless it was written in place, as `{Up, Down}`.
    pub name: Option<Arc<str>>,
    /// At least one.
    pub variants: Vec<Arc<str>>,
}

impl PartialEq for Enumeration {
    fn eq(&self, other: &Self) -> bool {
        self.variants == other.variants
    }
}

impl Type {
    /// The plain enumeration of its variants, if it has any.
    pub(super) fn tag(&self) -> Option<&Type> {
        match self {
            Self::Record(record) => record.tag(),
            _ => matches!(self, Self::Enum(_)).then_some(self),
        }
    }

    /// The position and the type of each field that the variant at `position` carries.
    pub(super) fn carried_by(&self, position: usize) -> Vec<(usize, &Type)> {
        let Self::Record(record) = self else { return Vec::new() };
        record
            .fields
            .iter()
            .enumerate()
            .filter(|(_, it)| it.variant == Some(position))
            .map(|(at, it)| (at, &it.ty))
            .collect()
    }

    /// The one value of this range that differs from `value` by a multiple of its size, which must be a power of two.
    pub fn wrap(&self, value: i128) -> i128 {
        let (min, max) = self.bounds().map_or((0, 0), |(min, max)| (i128::from(min), i128::from(max)));
        (value.wrapping_sub(min) & (max - min)) + min
    }

    /// Whether it is a range, `int` or `nat`.
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Range { .. } | Self::Int | Self::Nat)
    }

    /// Whether its values can be listed.
    pub fn is_finite(&self) -> bool {
        match self {
            Self::Array { element, .. } => element.is_finite(),
            _ => self.bounds().is_some(),
        }
    }

    /// The least and greatest *ordinal* of a finite type that is no array. The ordinal of an integer is itself, that of
    /// a `bool` is 0 or 1, and that of a variant is its position.
    pub fn bounds(&self) -> Option<(i64, i64)> {
        match self {
            Self::Bool => Some((0, 1)),
            Self::Range { min, max } => Some((*min, *max)),
            Self::Enum(enumeration) => Some((0, enumeration.variants.len() as i64 - 1)),
            Self::Int | Self::Nat | Self::Real | Self::Array { .. } | Self::Sort(_) | Self::Record(_) => None,
        }
    }

    /// How many values a finite type that is no array has, up to `usize::MAX`. Any other type gives 0.
    pub fn count(&self) -> usize {
        self.bounds().map_or(0, |(min, max)| usize::try_from(max.abs_diff(min)).unwrap_or(usize::MAX).saturating_add(1))
    }

    /// How many values that are no arrays make up one of this type.
    pub fn cells(&self) -> usize {
        match self {
            Self::Array { index, element } => index.count().saturating_mul(element.cells()),
            Self::Record(record) => record.fields.iter().fold(0, |sum, it| it.ty.cells().saturating_add(sum)),
            _ => 1,
        }
    }

    /// The type of those values.
    pub fn cell(&self) -> &Type {
        if let Self::Array { element, .. } = self { element.cell() } else { self }
    }

    /// The value with this [ordinal](Self::bounds).
    ///
    /// # Panics
    /// If the type is an enumeration with no such variant.
    pub fn value(&self, ordinal: i64) -> Value {
        match self {
            Self::Bool => Value::Bool(ordinal != 0),
            Self::Enum(enumeration) => Value::Variant(enumeration.variants[ordinal as usize].clone()),
            _ => Value::Int(ordinal.into()),
        }
    }

    /// The [ordinal](Self::bounds) of a `bool`, of an integer that fits 64 bits, or of one of this type's variants.
    pub fn ordinal(&self, value: &Value) -> Option<i64> {
        match (value, self) {
            (Value::Bool(value), _) => Some(i64::from(*value)),
            (Value::Int(value), _) => i64::try_from(*value).ok(),
            (Value::Variant(name), Self::Enum(it)) => it.variants.iter().position(|it| it == name).map(|at| at as i64),
            _ => None,
        }
    }

    /// The value whose [cells](Self::cells) have these ordinals.
    pub fn assemble(&self, cells: &[i64]) -> Value {
        match self {
            Self::Array { element, .. } => {
                Value::Array(cells.chunks(element.cells()).map(|cells| element.assemble(cells)).collect())
            }
            _ => self.value(cells[0]),
        }
    }

    /// Every value of a finite type that is no array, in order. Any other type yields none.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.bounds().into_iter().flat_map(|(min, max)| min..=max).map(|ordinal| self.value(ordinal))
    }

    /// Whether every value of `narrower` is one of this type. An integer is not a real until it is converted.
    pub fn includes(&self, narrower: &Type) -> bool {
        match (self, narrower) {
            (Self::Int, _) => narrower.is_integer(),
            (Self::Nat, Self::Range { min, .. }) => *min >= 0,
            (Self::Range { min, max }, Self::Range { min: low, max: high }) => min <= low && high <= max,
            (Self::Array { index, element }, Self::Array { index: other, element: inner }) => {
                index == other && element.includes(inner)
            }
            (Self::Record(own), Self::Record(other)) => {
                own.name == other.name && own.fields.iter().zip(&other.fields).all(|(a, b)| a.ty.includes(&b.ty))
            }
            _ => self == narrower,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Range { min, max } => write!(f, "{min}..={max}"),
            Self::Int => f.write_str("int"),
            Self::Nat => f.write_str("nat"),
            Self::Real => f.write_str("real"),
            Self::Enum(enumeration) => write!(f, "{{{}}}", enumeration.variants.join(", ")),
            Self::Array { index, element } => match **index {
                Self::Range { min: 0, max } => write!(f, "[{element}; {}]", i128::from(max) + 1),
                _ => write!(f, "[{element}; {index}]"),
            },
            Self::Sort(name) => f.write_str(name),
            Self::Record(record) => f.write_str(&record.name),
        }
    }
}
