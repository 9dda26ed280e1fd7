//! A counterexample as the text of a test.

use std::fmt::Write;

use super::{Controller, Literal, Port};
use crate::{PropertyReport, Value};

impl<S: Value, I: Port + Literal, O: Port> Controller<S, I, O> {
    /// A `#[test]` to paste, which checks `property` [along](Self::along) the inputs of its trace. For a counterexample,
    /// it fails until the controller is repaired. `controller` is the expression by which it gets that, such as `"pump()"`.
    ///
    /// # Panics
    /// If the property has no trace of this controller, or the assumptions have left its last cycle no input.
    #[track_caller]
    pub fn as_test(&self, property: &PropertyReport, controller: &str) -> String {
        let name = property.name();
        let Some(trace) = property.trace() else { panic!("`{name}` has no trace to make a test of") };
        let inputs = Vec::from_iter(self.inputs(trace).iter().map(Literal::literal));
        assert!(inputs.len() == trace.len(), "the last cycle of the trace has no input to test with");
        let (first, repeated) = inputs.split_at(trace.cycle_start().unwrap_or(inputs.len()));
        let (function, first, repeated) = (identifier(name), held(first), held(repeated));
        format!(
            "#[test]\nfn {function}() {{\n    let first = {first};\n    let repeated = {repeated};\n    \
             {controller}.along(first, repeated).checker().only([{name:?}]).run().assert_holds();\n}}\n"
        )
    }
}

/// An array of `inputs`, each with the number of cycles for which it is held.
fn held(inputs: &[String]) -> String {
    let mut text = String::from("[");
    for run in inputs.chunk_by(String::eq) {
        write!(text, "\n        ({}, {}),", run[0], run.len()).expect("writing to a string cannot fail");
    }
    text + if inputs.is_empty() { "]" } else { "\n    ]" }
}

/// The name of the test of the property `name`. Its prefix keeps it from being a keyword.
fn identifier(name: &str) -> String {
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.fold("keeps".to_owned(), |text, word| text + "_" + &word.to_ascii_lowercase())
}
