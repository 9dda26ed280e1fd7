//! What a trail needs to know of states: which part of one a claim has assigned, and how to assign it again.

use spin_lang::ir::Storage;

use crate::machine::state::State;

impl State {
    /// All of the state that a claim cannot assign.
    pub(crate) fn process_bytes(&self) -> &[u8] {
        &self.bytes()[self.machine().globals.image.len()..]
    }

    /// The globals that have other values in `edited`, with those.
    pub(crate) fn edits(&self, edited: &Self) -> Vec<(String, i32)> {
        let changed = self.machine().globals.variables.iter().filter(|it| self.value(it, 0) != edited.value(it, 0));
        changed.map(|variable| (variable.name.clone(), edited.value(variable, 0))).collect()
    }

    /// Sets a global of a Promela model. Gives `None` if it has no such variable.
    pub(crate) fn edit(&mut self, name: &str, value: i32) -> Option<()> {
        let is_promela = self.machine().program().is_some();
        let variable = self.machine().globals.variables.iter().find(|variable| is_promela && variable.name == name)?;
        let Storage::At(offset) = variable.storage else { return None };
        let width = variable.width;
        width.store(self.bytes_mut(), offset as usize, value);
        Some(())
    }
}
