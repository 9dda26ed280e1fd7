//! Tests as JSON, for a harness in any language. `docs/modules.md` describes the format.

use serde_json::{Value as Json, json};
use spin_lang::module::Value;

use super::{Test, TestSuite};

impl TestSuite {
    /// The tests, and the goals that have none, as JSON.
    pub fn to_json(&self) -> String {
        let undecided =
            self.undecided.iter().map(|(goal, reason)| json!({ "goal": goal, "reason": reason.to_string() }));
        let suite = json!({
            "tests": Vec::from_iter(self.tests.iter().map(Test::json)),
            "unreachable": self.unreachable,
            "undecided": Vec::from_iter(undecided),
        });
        format!("{suite:#}\n")
    }
}

impl Test {
    /// The test as JSON.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", self.json())
    }

    fn json(&self) -> Json {
        let vectors =
            self.vectors().map(|it| json!({ "inputs": object(it.inputs()), "outputs": object(it.outputs()) }));
        let functions = self.waveform().functions.iter().map(|function| {
            let entries = function.entries.iter().map(|(arguments, result)| {
                json!({ "arguments": Json::from_iter(arguments.iter().map(value)), "result": value(result) })
            });
            (&*function.name, Json::from_iter(entries))
        });
        json!({
            "goals": self.goals(),
            "parameters": object(self.parameters()),
            "functions": Json::from_iter(functions),
            "vectors": Json::from_iter(vectors),
        })
    }
}

pub(crate) fn object<'a>(values: impl Iterator<Item = (&'a str, &'a Value)>) -> Json {
    values.map(|(name, it)| (name, value(it))).collect()
}

/// What JSON's numbers cannot hold exactly is a string.
fn value(it: &Value) -> Json {
    match it {
        &Value::Bool(value) => value.into(),
        &Value::Int(value) => i64::try_from(value).map_or_else(|_| value.to_string().into(), Json::from),
        Value::Array(elements) => elements.iter().map(value).collect(),
        Value::Real(_) | Value::Variant(_) | Value::Opaque(_) => it.to_string().into(),
    }
}
