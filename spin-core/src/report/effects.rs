//! What the lines of a trace did, in words. Of a large Rust value only the parts that change are told.

use std::collections::HashMap;

use super::difference;
use super::fold::Row;
use crate::machine::effect::Effect;
use crate::trace::Trace;

/// Describes the effects of lines, which it must be given in order.
pub(super) struct Describer {
    shows_parts: bool,
    /// The latest value of each variable, by its process and its name.
    values: HashMap<(Option<usize>, String), String>,
}

impl Describer {
    /// A describer for the lines of `trace` from `row` on.
    pub(super) fn new(trace: &Trace, &(step, is_first, _): &Row<'_>) -> Self {
        let mut describer = Self { shows_parts: trace.is_rust(), values: HashMap::new() };
        // No state tells the values in the middle of a step.
        if let Some(state) = (describer.shows_parts && is_first).then(|| trace.states_from(step).next()).flatten() {
            let globals = state.machine().globals.variables.iter();
            describer.values.extend(globals.map(|it| ((None, it.name.clone()), state.show_variable(it, 0))));
        }
        describer
    }

    /// The effects of `rows` that are worth telling, with their texts. A change has one for each part. If there are
    /// several rows, only the last change of each variable is told.
    pub(super) fn describe<'t>(&mut self, rows: &[Row<'t>]) -> Vec<(&'t Effect, String)> {
        let effects: Vec<_> = rows.iter().flat_map(|&(.., line)| &line.effects).collect();
        let mut texts = Vec::new();
        for (index, &effect) in effects.iter().enumerate() {
            let Effect::Changed { pid, name, value } = effect else {
                // `let n = choose!(..)` tells its pick once.
                let text = effect.to_string();
                let pick = text.strip_prefix("picks ");
                if !effects.iter().any(|it| matches!(it, Effect::Changed { value, .. } if pick == Some(value))) {
                    texts.push((effect, text));
                }
                continue;
            };
            let is_same = |later: &&Effect| matches!(later, Effect::Changed { name: other, .. } if other == name);
            if rows.len() == 1 || !effects[index + 1..].iter().any(is_same) {
                let old = self.values.insert((*pid, name.clone()), value.clone()).filter(|_| self.shows_parts);
                if pid.is_none() && rows.iter().any(|(.., line)| line.tells_of(name)) {
                    continue;
                }
                let parts = old.and_then(|old| difference::describe(name, &old, value));
                texts.extend(parts.unwrap_or_else(|| vec![effect.to_string()]).into_iter().map(|text| (effect, text)));
            }
        }
        texts
    }
}

impl Trace {
    /// Whether it is a run of Rust code, whose values can be large and whose statements long.
    pub(super) fn is_rust(&self) -> bool {
        self.last().valuation().is_none() && self.last().machine().front.has_opaque_commands()
    }
}
