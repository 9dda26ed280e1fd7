//! Whether anything can tell a finished process that lingers from one that has exited.
//!
//! Only the youngest process can exit, so a `run` keeps a finished one alive, and gives the new process a higher pid. If
//! neither shows, a state has the same runs with and without it, but for the exit itself.

use std::collections::HashSet;

use spin_lang::ir::{Cell, CommandId, ControlLocation, Expr, Proctype, Program, Scope, Statement};
use spin_lang::{BinaryOp, limits};

use super::analysis::{commands, held_locations, inspects};

/// Whether neither `program` nor the `watched` commands of a property can tell when a finished process exits.
pub(super) fn are_unseen(program: &Program, watched: &[CommandId]) -> bool {
    let population: u32 = program.proctypes.iter().map(|it| it.active).sum();
    let (mut processes, started) = (0, program.started());
    let is_blind = program.proctypes.iter().zip(started).all(|(proctype, is_started)| {
        let Some((children, is_late)) = children(program, proctype).filter(|it| it.0 == 0 || !is_started) else {
            return false;
        };
        processes += proctype.active as usize * (1 + children);
        let is_founder = population == 1 && !is_started;
        !ProctypeView { program, proctype, is_started, is_founder, is_late }.can_tell()
    });
    // Those that linger count towards the limits.
    let largest = program.proctypes.iter().map(|it| it.locals.image.len() + size_of::<u32>()).max().unwrap_or(0);
    is_blind
        && processes < limits::PROCESSES as usize
        && program.globals.image.len() + processes * largest < limits::STATE_SIZE as usize
        && !watched.iter().chain(&program.globals.initialisers).flat_map(|&it| program.parts(it)).any(shows_processes)
}

/// The most processes that one of `proctype` starts, unless it may do so in a loop. With that comes, for each location,
/// whether it may have started one there.
fn children(program: &Program, proctype: &Proctype) -> Option<(usize, Vec<bool>)> {
    let locations = &proctype.automaton.locations;
    let (mut count, mut is_late) = (0, vec![false; locations.len()]);
    for (source, edge) in locations.iter().enumerate().flat_map(|(at, it)| it.edges.iter().map(move |it| (at, it))) {
        let runs = program.parts(edge.command).filter(|part| matches!(part, Expr::Run { .. })).count();
        let (mut later, mut pending) = (HashSet::new(), Vec::from_iter(edge.target.filter(|_| runs > 0)));
        while let Some(location) = pending.pop().map(|it| it.0 as usize) {
            is_late[location] = true;
            if later.insert(location) {
                pending.extend(locations[location].edges.iter().filter_map(|edge| edge.target));
            }
        }
        count += runs;
        if later.contains(&source) || count >= limits::PROCESSES as usize {
            return None;
        }
    }
    Some((count, is_late))
}

fn shows_processes(part: &Expr) -> bool {
    use Expr::{FirstPid, Pid, ProcessCount, RemoteLabel, RemoteLoad, Run};
    matches!(part, Pid | ProcessCount | Run { .. } | FirstPid(_) | RemoteLabel { .. } | RemoteLoad { .. })
}

/// A proctype, as something that may look at the other processes.
struct ProctypeView<'p> {
    program: &'p Program,
    proctype: &'p Proctype,
    is_started: bool,
    /// Whether no other process starts with the system, so that `_nr_pr` is 1 until it starts one.
    is_founder: bool,
    /// For each location, whether it may have started a process there.
    is_late: Vec<bool>,
}

impl ProctypeView<'_> {
    fn can_tell(&self) -> bool {
        let Proctype { automaton, provided, locals, reservations, .. } = self.proctype;
        // The founder exits last, in any case.
        let lingers_visibly = |it: &ControlLocation| {
            let has_channels = !locals.channels.is_empty() || !reservations.is_empty();
            !self.is_founder && (has_channels || provided.is_some() || it.marks.accept || it.marks.progress)
        };
        let statements = |command| &self.program.command(command).statements;
        let held = held_locations(self.proctype);
        let in_body = automaton.locations.iter().enumerate().any(|(at, location)| {
            // An earlier exit enables these steps earlier, which does no harm as long as nothing forces them.
            let is_free = !held[at] && !inspects(self.proctype, location);
            location.edges.iter().any(|edge| {
                let mut statements = statements(edge.command).iter().peekable();
                statements.next_if(|&first| is_free && self.awaits_solitude(first));
                edge.target.is_none() && (!is_free || location.edges.len() > 1 || lingers_visibly(location))
                    || statements.any(|it| !self.starts_anonymously(it) && self.sees(it, !self.is_late[at]))
            })
        });
        in_body
            || provided.iter().flat_map(|&command| statements(command)).any(|it| self.sees(it, false))
            || locals.initialisers.iter().flat_map(|&command| statements(command)).any(|it| self.sees(it, true))
    }

    /// Whether `statement` depends on pids or on how many processes there are. It `is_early` if it precedes every `run`.
    fn sees(&self, statement: &Statement, is_early: bool) -> bool {
        // A trace prints what the true run does.
        let is_only_printed = |it: &&Expr| matches!(statement, Statement::Print { .. }) && it.is_harmless();
        statement.operands().into_iter().filter(|it| !is_only_printed(it)).any(|it| self.depends(it, is_early))
    }

    fn depends(&self, expr: &Expr, is_early: bool) -> bool {
        expr.parts().any(|part| match part {
            Expr::Pid => self.is_started,
            Expr::ProcessCount => !(self.is_founder && is_early),
            _ => shows_processes(part),
        })
    }

    /// Whether `statement` is `run p(..)` by itself, so that the pid is thrown away.
    fn starts_anonymously(&self, statement: &Statement) -> bool {
        matches!(statement, Statement::Guard(run @ Expr::Run { .. }) | Statement::Evaluate(run @ Expr::Run { .. })
            if !run.operands().into_iter().any(|it| self.depends(it, false)))
    }

    /// Whether `statement` is a guard that can be true only when no other process is left.
    fn awaits_solitude(&self, statement: &Statement) -> bool {
        let Statement::Guard(Expr::Binary(BinaryOp::Eq, operands)) = statement else { return false };
        match &**operands {
            [Expr::ProcessCount, Expr::Constant(1)] | [Expr::Constant(1), Expr::ProcessCount] => true,
            [Expr::ProcessCount, Expr::Load(cell)] | [Expr::Load(cell), Expr::ProcessCount] => {
                self.is_at_most_one(cell)
            }
            _ => false,
        }
    }

    /// Whether `cell` is a local that only ever gets `_nr_pr`. [`Self::sees`] allows that only where it is 1.
    fn is_at_most_one(&self, cell: &Cell) -> bool {
        let statements = commands(self.proctype).flat_map(|command| &self.program.command(command).statements);
        let overlaps = |(it, offsets): &(&Cell, Vec<u32>)| it.scope == Scope::Local && offsets.contains(&cell.offset);
        self.is_founder
            && cell.scope == Scope::Local
            && cell.indices.is_empty()
            && cell.scalar.width.load(&self.proctype.locals.image, cell.offset as usize) <= 1
            && statements
                .filter(|it| it.targets(|_| None).iter().any(overlaps))
                .all(|it| matches!(it, Statement::Assign(_, Expr::ProcessCount)))
    }
}
