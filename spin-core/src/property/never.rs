//! Hand-written never claims.
//!
//! A claim shares `else`, `unless` and `d_step` choices with processes, as [`Precedence`](spin_lang::ir::Precedence). Its
//! `atomic` is another rule than the scheduler's. It makes several statements read one state, so `timeout` and `np_` keep
//! their values throughout, where a process has `timeout` for one statement. A failed assertion ends it, where a process
//! goes on. One that blocks drops the run, where a process waits. And a block that never ends leaves the check
//! incomplete, where that of a process is a cycle.

use spin_lang::ir::{Automaton, LocationId, Program, Statement, Turn};

use super::ending::Ending;
use super::reader::Reader;
use super::{Move, NoMove, PropertyAutomaton};
use crate::machine::Machine;
use crate::machine::fault::Fault;
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;

/// The most locations that one tick passes within `atomic` blocks.
const MAX_LOCATIONS: usize = 1 << 16;

pub(crate) struct Never {
    automaton: Automaton,
    /// For each location, whether an accepting cycle may pass it.
    cyclic: Vec<bool>,
    /// Whether the model has `accept` labels, which count as the claim's own.
    model_accepts: bool,
    assigns: bool,
}

impl Never {
    pub(crate) fn new(automaton: &Automaton, program: &Program, machine: &Machine) -> Self {
        let (locations, model_accepts) = (&automaton.locations, machine.has_location(|marks| marks.accept));
        let mut cyclic = vec![model_accepts; locations.len()];
        let mut pending: Vec<_> = locations.iter().filter(|location| location.marks.accept).collect();
        while let Some(location) = pending.pop() {
            let targets = location.edges.iter().filter_map(|edge| Some(edge.target?.0 as usize));
            pending.extend(targets.filter(|&it| !std::mem::replace(&mut cyclic[it], true)).map(|it| &locations[it]));
        }
        let mut statements = automaton.edges().flat_map(|edge| &program.command(edge.command).statements);
        let assigns = statements.any(|it| matches!(it, Statement::Assign(..) | Statement::Fill { .. }));
        Self { automaton: automaton.clone(), cyclic, model_accepts, assigns }
    }

    /// `location`, if the claim can wait there for the next state.
    fn rest(&self, location: Option<LocationId>) -> Result<u32, NoMove> {
        match location {
            Some(LocationId(location)) if !self.automaton.locations[location as usize].marks.end => Ok(location),
            _ => Err(Ending::Reached("the claim reaches its end".to_owned()).into()),
        }
    }
}

impl PropertyAutomaton for Never {
    fn visibility(&self) -> Visibility {
        Visibility {
            commands: self.automaton.edges().map(|edge| edge.command).collect(),
            sees_order: Some(Obstacle::Claim),
            counts_steps: true,
            sees_values: self.assigns.then_some(Obstacle::ClaimAssigns),
            ..Visibility::default()
        }
    }

    fn marks(&self) -> u64 {
        self.cyclic.contains(&true).into()
    }

    fn read(&self, location: u32, reader: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), NoMove> {
        let (locations, start) = (&self.automaton.locations, self.rest(Some(LocationId(location)))? as usize);
        let accepts = locations[start].marks.accept || self.model_accepts && reader.is_at(|marks| marks.accept);
        let marks = self.cyclic[start].then_some(accepts.into());

        let (mut first, mut pending) = (Some((LocationId(location), Turn::Yield, None::<Vec<u8>>)), Vec::new());
        for _ in 0..MAX_LOCATIONS {
            let Some((at, turn, edited)) = first.take().or_else(|| pending.pop()) else { return Ok(()) };
            // One more than the index of the latest executable edge.
            let mut executable = 0;
            for (count, edge) in (1..).zip(&locations[at.0 as usize].edges) {
                match edge.precedence.allows(executable) {
                    None => break,
                    Some(false) => continue,
                    Some(true) => {}
                }
                if self.assigns {
                    reader.rewind(edited.as_deref());
                }
                match reader.run(edge.command) {
                    Ok(true) => executable = count,
                    Ok(false) => continue,
                    Err(Fault::Assertion) => {
                        return Err(Ending::Reached(format!("{} fails", reader.cite(edge.command))).into());
                    }
                    Err(fault) => return Err(Ending::Undefined(fault).into()),
                }
                let edited = if self.assigns { reader.edited() } else { None };
                match edge.target {
                    Some(target) if edge.turn != Turn::Yield => pending.push((target, edge.turn, edited)),
                    target => moves.push(Move { target: self.rest(target)?, marks, edited }),
                }
            }
            if turn == Turn::DStep && executable == 0 {
                return Err(Ending::Undefined(Fault::DStepBlocks).into());
            }
        }
        Err(NoMove::Abandoned)
    }
}
