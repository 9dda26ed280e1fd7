//! The names of a model that a module's inputs and a formula can bind to, whichever front end they come from.

use std::fmt::Debug;
use std::sync::Arc;

use spin_lang::ir::{self, Kind, Program, Width};
use spin_lang::module::{Enumeration, System, Type};

use crate::machine::state::State;

/// Some named values of a model's states.
#[derive(Clone, Default)]
pub struct Names(pub(super) Vec<Source>);

/// A value that is read as a module holds it: as cells, each an [ordinal](Type::bounds).
#[derive(Clone)]
pub(super) struct Source {
    pub(super) name: Arc<str>,
    pub(super) ty: Type,
    /// Whether it is Promela's, where a `bool` is also a number, and one `mtype` serves for many enumerations.
    pub(super) is_loose: bool,
    pub(super) read: Arc<Read>,
}

/// Fills in the cells. It may run the user's code, and so may panic.
type Read = dyn Fn(&State, &mut [i64]) + Send + Sync;

impl Names {
    /// Whether something has this name.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|source| &*source.name == name)
    }

    /// Adds the globals of `program` that are numbers or arrays of them.
    pub fn add_promela(&mut self, program: &Program) {
        let mut next = 0;
        for variable in &program.globals.variables {
            let first = next;
            next += variable.ty.leaves().len();
            let Some(ty) = promela_type(&variable.ty, program) else { continue };
            let ordinal: fn(i32) -> i64 = match ty.cell() {
                Type::Bool => |value| (value != 0).into(),
                Type::Enum(_) => |value| i64::from(value) - 1,
                _ => i64::from,
            };
            let read = Arc::new(move |state: &State, cells: &mut [i64]| {
                (first..).zip(cells).for_each(|(index, cell)| *cell = ordinal(state.global(index)));
            });
            self.0.push(Source { name: variable.name.clone(), ty, is_loose: true, read });
        }
    }

    /// Adds the variables of `system`.
    pub fn add_modules(&mut self, system: &System) {
        for (id, variable) in system.visible() {
            self.add(&variable.name, variable.ty.clone(), move |state, cells| state.read_variable(id, cells));
        }
    }

    /// Adds what `view` finds in a state.
    pub fn expose<T: Exposable>(&mut self, name: &str, view: impl Fn(&State) -> T + Send + Sync + 'static) {
        self.add(name, T::ty(), move |state, cells| view(state).write(cells));
    }

    /// Adds what `view` finds in a state, as an enumeration whose variants are named as `Debug` shows them.
    pub fn expose_enum<T: PartialEq + Debug + Send + Sync + 'static>(
        &mut self,
        name: &str,
        variants: Vec<T>,
        view: impl Fn(&State) -> T + Send + Sync + 'static,
    ) {
        let names = variants.iter().map(|variant| format!("{variant:?}").into()).collect();
        self.add(name, Type::Enum(Arc::new(Enumeration { name: None, variants: names })), move |state, cells| {
            let value = view(state);
            let ordinal = variants.iter().position(|variant| *variant == value);
            cells[0] = ordinal.unwrap_or_else(|| panic!("{value:?} is not among the exposed {variants:?}")) as i64;
        });
    }

    fn add(&mut self, name: &str, ty: Type, read: impl Fn(&State, &mut [i64]) + Send + Sync + 'static) {
        self.0.push(Source { name: name.into(), ty, is_loose: false, read: Arc::new(read) });
    }

    /// The one source with this name, or else how many there are.
    pub(super) fn find(&self, name: &str) -> Result<&Source, usize> {
        match self.0.iter().filter(|source| &*source.name == name).collect::<Vec<_>>()[..] {
            [source] => Ok(source),
            ref all => Err(all.len()),
        }
    }
}

fn promela_type(ty: &ir::Type, program: &Program) -> Option<Type> {
    let scalar = match ty {
        ir::Type::Scalar(scalar) => scalar,
        ir::Type::Array(element, length) => return Some(array(promela_type(element, program)?, *length as usize)),
        ir::Type::Record(_) => return None,
    };
    Some(match (scalar.kind, scalar.width, scalar.mask) {
        (Kind::Channel, ..) => return None,
        (Kind::Bool, ..) => Type::Bool,
        (Kind::Mtype(set), ..) => {
            let variants = program.mtypes.get_index(set.into())?.1.iter().cloned().collect();
            Type::Enum(Arc::new(Enumeration { name: None, variants }))
        }
        (Kind::Number, _, mask @ 0..) => Type::Range { min: 0, max: mask.into() },
        (Kind::Number, Width::Short, _) => i16::ty(),
        (Kind::Number, ..) => i32::ty(),
    })
}

fn array(element: Type, length: usize) -> Type {
    Type::Array { index: Box::new(Type::Range { min: 0, max: length as i64 - 1 }), element: Box::new(element) }
}

/// A type that modules and formulas understand: `bool`, an integer of up to 64 bits, or an array of such a type.
#[diagnostic::on_unimplemented(
    message = "a module cannot read a `{Self}`",
    note = "expose a `bool`, an integer or an array of them, or use `expose_enum`"
)]
pub trait Exposable {
    #[doc(hidden)]
    fn ty() -> Type;

    #[doc(hidden)]
    fn write(&self, cells: &mut [i64]);
}

impl Exposable for bool {
    fn ty() -> Type {
        Type::Bool
    }

    fn write(&self, cells: &mut [i64]) {
        cells[0] = (*self).into();
    }
}

macro_rules! exposable_integers {
    ($($ty:ty)*) => {$(
        impl Exposable for $ty {
            fn ty() -> Type {
                i64::try_from(Self::MAX).map_or(Type::Nat, |max| Type::Range { min: Self::MIN as i64, max })
            }

            fn write(&self, cells: &mut [i64]) {
                // A `nat` that does not fit comes out negative, which its reader reports as a limit.
                cells[0] = *self as i64;
            }
        }
    )*};
}
exposable_integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl<T: Exposable, const N: usize> Exposable for [T; N] {
    fn ty() -> Type {
        const { assert!(N > 0, "an empty array cannot be exposed") };
        array(T::ty(), N)
    }

    fn write(&self, cells: &mut [i64]) {
        let size = cells.len() / N;
        self.iter().zip(cells.chunks_exact_mut(size)).for_each(|(element, cells)| element.write(cells));
    }
}
