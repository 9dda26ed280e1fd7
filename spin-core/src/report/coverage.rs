//! The statements that no run reaches.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use spin_lang::Position;
use spin_lang::module::{Command, ComponentId, System};

use super::Report;
use crate::machine::escape::escape_control;

/// A statement in front of which no process ever stands.
///
/// As in SPIN, a statement that a process waits for is reached even if it never becomes executable. What follows it is
/// not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unreached {
    /// The proctype or the module that it belongs to.
    pub proctype: Arc<str>,
    /// Where it is written.
    pub position: Position,
    /// The statement, or `}` for the end of a Promela proctype.
    pub text: Arc<str>,
    /// Whether it is the end of a proctype that is written never to end.
    pub(crate) is_intended: bool,
}

impl Unreached {
    /// The commands of `system` that never `fire`, which is asked of a module and a position there.
    pub(crate) fn commands(system: &System, mut fires: impl FnMut(ComponentId, usize) -> bool) -> Vec<Self> {
        let modules = system.components.iter().enumerate().filter(|(_, it)| !it.is_observer);
        let all = modules.flat_map(|(id, it)| {
            it.commands().iter().enumerate().map(move |(at, command)| (ComponentId(id), at, command))
        });
        let statement = |(id, _, command): (ComponentId, usize, &Command)| Self {
            proctype: command.process.as_ref().unwrap_or(&system[id].name).clone(),
            position: system.sources.position(command.span),
            text: system.quote(command.span),
            is_intended: false,
        };
        all.filter(|&(id, at, _)| !fires(id, at)).map(statement).collect()
    }

    /// Whether it is the end of a Promela proctype, so that no such process ever finishes.
    pub fn is_end(&self) -> bool {
        &*self.text == "}"
    }

    /// The statement, as reports cite it.
    pub(super) fn citation(&self) -> &str {
        if self.is_end() { "(the end)" } else { &self.text }
    }
}

impl Display for Unreached {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}  {}", self.position, self.citation())
    }
}

impl Report {
    /// The statements that no run reaches, by proctype and then by line.
    ///
    /// It is `None` unless a search has seen every state. A limit, a run-time error, an early stop at a violation, or a
    /// check of nothing but formulas leaves that unknown. It is `None` for controllers too, and where a solver has
    /// answered. Of modules, it lists the commands that never fire.
    pub fn unreached(&self) -> Option<&[Unreached]> {
        self.unreached.as_deref()
    }

    /// Passes only if every statement is reached. The end of a proctype whose text has no way there does not count.
    ///
    /// # Panics
    /// With the whole report, if a statement is unreached or the search did not see every state.
    #[track_caller]
    pub fn assert_all_reached(&self) {
        match self.unreached() {
            None => self.fail("no search saw every state, so it is not known what is unreached"),
            Some(unreached) if unreached.iter().all(|it| it.is_intended) => {}
            Some(_) => self.fail("a statement is never reached"),
        }
    }

    pub(super) fn write_unreached(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for statements in self.unreached().unwrap_or_default().chunk_by(|a, b| a.proctype == b.proctype) {
            writeln!(f, "unreached in {}:", statements[0].proctype)?;
            statements.iter().try_for_each(|statement| writeln!(f, "  {}", escape_control(&statement.to_string())))?;
        }
        Ok(())
    }
}
