//! Values as rows of named fields, found from their `Debug` texts.

use indexmap::IndexMap;
use spin_lang::module::Value;

use crate::report::compound::{Compound, entry};

/// One field of a list of values, such as `input.pressure`. A value may lack it, as a variant lacks those of another.
#[derive(Clone)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) values: Vec<Option<Value>>,
}

/// The fields of the values that show as `texts`, each of which is called `root`.
pub(super) fn fields(root: &str, texts: impl Iterator<Item = Option<String>>) -> Vec<Field> {
    let mut found = Found::default();
    for text in texts {
        if let Some(text) = text {
            found.add(root.to_owned(), &text);
        }
        found.count += 1;
    }
    let rows = found.rows.into_iter().filter_map(|(name, (mut values, is_data))| {
        // `Debug` shows a struct as it does a variant with named fields. A name that never varies is taken for a struct's.
        let mut present = values.iter().flatten();
        let is_struct = !is_data && present.next().is_none_or(|first| present.all(|it| it == first));
        values.resize(found.count, None);
        (!is_struct).then_some(Field { name, values })
    });
    rows.collect()
}

/// The fields of a controller's states. Those of a struct go by their own names.
pub(super) fn state_fields(texts: impl Iterator<Item = String>) -> Vec<Field> {
    let mut fields = fields("state", texts.map(Some));
    for Field { name, .. } in &mut fields {
        let is_taken = |own: &str| matches!(own.split(['.', '[']).next(), Some("input" | "output" | "state"));
        let is_clear = |own: &&str| !own.starts_with(|it: char| it.is_ascii_digit()) && !is_taken(own);
        if let Some(own) = name.strip_prefix("state.").filter(is_clear) {
            *name = own.to_owned();
        }
    }
    fields
}

impl Field {
    /// The value with this `index` as a quantity, if it is a number or a `Duration`.
    pub(super) fn number(&self, index: usize) -> Option<f64> {
        const UNITS: [(&str, f64); 5] = [("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("", 1.0)];
        match self.values[index].as_ref()? {
            &Value::Int(value) => Some(value as f64),
            Value::Opaque(text) => {
                UNITS.iter().find_map(|(unit, size)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * size))
            }
            _ => None,
        }
    }
}

#[derive(Default)]
struct Found {
    /// The values of each field, and whether one of them is surely data, and not just the name of a struct.
    rows: IndexMap<String, (Vec<Option<Value>>, bool)>,
    /// How many texts came before the current one.
    count: usize,
}

impl Found {
    fn add(&mut self, name: String, text: &str) {
        let Some(compound) = Compound::parse(text).filter(|_| !is_name(text)) else {
            return self.set(name, text, true);
        };
        if !compound.head.is_empty() {
            self.set(name.clone(), compound.head, compound.opener == '(');
        }
        for (index, part) in compound.parts.iter().enumerate().filter(|(_, part)| **part != "..") {
            let (key, value) = entry(part);
            self.add(compound.path(&name, index, key), value);
        }
    }

    fn set(&mut self, name: String, text: &str, is_data: bool) {
        let value = match (text.parse(), text.parse()) {
            (Ok(value), _) => Value::Bool(value),
            (_, Ok(value)) => Value::Int(value),
            _ if text.starts_with(char::is_alphabetic) => Value::Variant(text.into()),
            _ => Value::Opaque(text.into()),
        };
        let (values, any_is_data) = self.rows.entry(name).or_default();
        values.resize(self.count, None);
        values.push(Some(value));
        *any_is_data |= is_data;
    }
}

/// Whether `text` is made of names alone, as `Some(Up)` is, and so reads best in one piece.
fn is_name(text: &str) -> bool {
    let has_names = |it: Compound<'_>| it.opener == '(' && it.parts.iter().all(|part| is_name(part));
    text.starts_with(char::is_alphabetic) && Compound::parse(text).is_none_or(has_names)
}
