//! What can be known of a Promela model from its text.

use std::ops::Range;
use std::sync::Arc;

use spin_lang::Sources;
use spin_lang::ir::{CommandId, Expr, Interest, Program};

use super::analysis::{self, Analysis};
use super::dataflow;
use crate::machine::Machine;
use crate::machine::dead_variables::DeadVariables;
use crate::machine::dependencies::StaticDependencies;
use crate::machine::front_end::FrontEnd;
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;

pub(super) struct Promela(pub(super) Arc<Program>);

impl Machine {
    /// Its program, if it is written in Promela.
    pub(crate) fn program(&self) -> Option<&Program> {
        self.front_as::<Promela>().map(|it| &*it.0)
    }
}

impl FrontEnd for Promela {
    fn runs_user_code(&self, command: usize) -> bool {
        let is_rust = |part: &Expr| matches!(part, Expr::Rust { .. });
        !self.0.rust_blocks.is_empty() && self.0.parts(CommandId(command as u32)).any(is_rust)
    }

    fn may_start_another(&self, proctype: usize) -> bool {
        let commands = self.0.proctypes.iter().flat_map(analysis::commands);
        let starts =
            |part: &Expr| matches!(part, Expr::Run { proctype: started, .. } if started.0 as usize == proctype);
        commands.flat_map(|id| self.0.parts(id)).any(starts)
    }

    fn dead_variables(
        &self,
        machine: &Machine,
        visibility: &Visibility,
        slice: bool,
    ) -> Option<Result<DeadVariables, Obstacle>> {
        let interest = Interest { assertions: visibility.assertions, commands: visibility.commands.clone(), slice };
        let relevance = visibility.sees_values.map_or_else(|| self.0.relevance(&interest).ok_or(Obstacle::Size), Err);
        Some(relevance.map(|relevance| dataflow::dead_variables(machine, &self.0, relevance)))
    }

    fn dependencies(
        &self,
        visibility: &Visibility,
        scratch: &[Range<usize>],
    ) -> Option<Result<Box<dyn StaticDependencies>, Obstacle>> {
        let is_kept = |offset: u32| !scratch.iter().any(|bytes| bytes.contains(&(offset as usize)));
        Some(match visibility.sees_order.or_else(|| obstacle(&self.0, visibility)) {
            Some(obstacle) => Err(obstacle),
            None => Ok(Box::new(Analysis::new(self.0.clone(), visibility, is_kept))),
        })
    }

    fn sources(&self) -> Sources {
        self.0.sources.clone()
    }
}

/// What in `program` or the property makes every step depend on every other, or keeps them from being analysed.
fn obstacle(program: &Program, visibility: &Visibility) -> Option<Obstacle> {
    let parts = |command| program.parts(command);
    let commands = program.proctypes.iter().flat_map(analysis::commands).chain(visibility.commands.iter().copied());
    let is_global_view = |part: &Expr| matches!(part, Expr::Process(..) | Expr::NonProgress);
    if program.priorities {
        Some(Obstacle::Priorities)
    } else if program.last.is_some()
        || commands.flat_map(parts).any(is_global_view)
        || visibility.commands.iter().copied().flat_map(parts).any(|part| *part == Expr::Timeout)
    {
        Some(Obstacle::Introspection)
    } else {
        analysis::is_too_large(program).then_some(Obstacle::Size)
    }
}
