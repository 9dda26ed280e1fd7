//! A controller's tests as JSON or CSV, for a test bench. `docs/controllers.md` describes the formats.

use std::fmt::Debug;

use super::TestSuite;
use crate::controller::fields::{Field, fields};

impl<I: Debug, O: Debug> TestSuite<I, O> {
    /// The tests as JSON.
    #[cfg(feature = "serde")]
    pub fn to_json(&self) -> String {
        use serde_json::{Value as Json, json};

        let [inputs, outputs] = self.fields();
        let mut rows = 0..;
        let object = |fields: &[Field], row: usize| {
            let own = |name| {
                str::split_once(name, '.').filter(|it| !it.0.contains('[') && it.0 != it.1).map_or(name, |it| it.1)
            };
            crate::report::testing::json::object(
                fields.iter().filter_map(|it| Some((own(&it.name), it.values[row].as_ref()?))),
            )
        };
        let tests = self.tests.iter().map(|test| {
            let goals = test.goals.iter().map(|(cycle, goal)| json!({ "cycle": cycle, "goal": goal }));
            let vectors = rows.by_ref().take(test.cycles.len());
            let vectors =
                vectors.map(|row| json!({ "inputs": object(&inputs, row), "outputs": object(&outputs, row) }));
            json!({ "goals": Json::from_iter(goals), "vectors": Json::from_iter(vectors) })
        });
        format!("{}\n", json!({ "tests": Json::from_iter(tests) }))
    }

    /// The tests as CSV, with a row for each cycle.
    #[cfg(feature = "csv")]
    pub fn to_csv(&self) -> String {
        const IN_MEMORY: &str = "rows of one length can be written to memory";
        let fields = Vec::from_iter(self.fields().into_iter().flatten());
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(["test", "cycle"].into_iter().chain(fields.iter().map(|it| &*it.name))).expect(IN_MEMORY);
        let numbers =
            (1..).zip(&self.tests).flat_map(|(number, test)| (1..=test.cycles.len()).map(move |it| [number, it]));
        for (row, numbers) in numbers.enumerate() {
            let values = fields.iter().map(|it| it.values[row].as_ref().map(ToString::to_string).unwrap_or_default());
            writer.write_record(numbers.iter().map(usize::to_string).chain(values)).expect(IN_MEMORY);
        }
        String::from_utf8(writer.into_inner().expect(IN_MEMORY)).expect("it is made of strings")
    }

    /// The fields of the inputs and of the outputs, over the cycles of all tests.
    fn fields(&self) -> [Vec<Field>; 2] {
        let cycles = || self.tests.iter().flat_map(|test| &test.cycles);
        let inputs = fields("input", cycles().map(|(input, _)| Some(format!("{input:?}"))));
        [inputs, fields("output", cycles().map(|(_, output)| Some(format!("{output:?}"))))]
    }
}
