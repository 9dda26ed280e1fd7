//! The least and the greatest value that each variable can ever have (Cousot and Cousot, 1977).
//!
//! Each column has one interval for the whole run, which is all that other processes know of it. Along the edges of a
//! proctype there are sharper [`Facts`] about scalars, from assignments and guards. Wherever another process can move
//! in between, those about globals are dropped, unless nobody else writes them. So `i < N -> i++` bounds a local, or a
//! global with one writer, but a shared one only within `atomic`.

use std::collections::BTreeSet;

use super::columns::Columns;
use super::facts::{Facts, Viewpoint, either};
use super::interval::Interval;
use crate::ir::hidden::Flow;
use crate::ir::{Cell, ChannelType, CommandId, ControlLocation, Expr, Pattern, Program, Statement};

/// The most expressions and facts to look at.
const MAX_EFFORT: usize = 1 << 25;

/// After this many sweeps, a bound that still moves jumps to the next constant of the program.
const PATIENCE: usize = 12;

/// The range of each of `columns`, unless the program is too large to tell.
pub(super) fn of(program: &Program, columns: &Columns) -> Option<Vec<Interval>> {
    let (budget, mut analysis) = (MAX_EFFORT.into(), Analysis::new(program, columns));
    for sweep in 0.. {
        let stored = analysis.sweep(&budget, sweep >= PATIENCE);
        if budget.get() == 0 {
            break;
        }
        // What was stored on the last sweep is sound too, and is not rounded to a constant.
        if !std::mem::take(&mut analysis.has_grown) {
            return Some(stored);
        }
    }
    None
}

struct Analysis<'a> {
    program: &'a Program,
    columns: &'a Columns,
    /// Every channel that is declared, the globals first, with the index in `ever` of its first field.
    channels: Vec<(&'a ChannelType, usize)>,
    /// The values that each column starts with, and then each field of each channel.
    initial: Vec<Interval>,
    /// The values that they have had so far.
    ever: Vec<Interval>,
    /// For each column, the only process that writes it, as its proctype.
    writers: Vec<Option<usize>>,
    processes: Vec<Processes>,
    /// The commands of claims and the like, which belong to no proctype.
    others: Vec<CommandId>,
    thresholds: BTreeSet<i64>,
    has_grown: bool,
}

/// What is known of the processes of one proctype.
struct Processes {
    pids: Interval,
    /// The locations, each before those that it leads to, except by an edge that closes a loop.
    order: Vec<usize>,
    /// By location, whether another process may have moved since this one came there.
    is_exposed: Vec<bool>,
    facts: Vec<Option<Facts>>,
}

impl<'a> Analysis<'a> {
    fn new(program: &'a Program, columns: &'a Columns) -> Self {
        let image =
            |proctype: Option<usize>| &proctype.map_or(&program.globals, |it| &program.proctypes[it].locals).image;
        let mut initial = Vec::from_iter(columns.list.iter().filter_map(|column| {
            let values = column.offsets.iter().map(|&at| column.scalar.width.load(image(column.proctype), at as usize));
            values.map(Interval::only).reduce(Interval::join)
        }));
        let locals = program.proctypes.iter().flat_map(|proctype| &proctype.locals.channels);
        let mut channels = Vec::new();
        for channel in program.globals.channels.iter().chain(locals) {
            channels.push((&*channel.ty, initial.len()));
            initial.extend(channel.ty.fields.iter().map(|_| Interval::only(0)));
        }

        let mut owners = vec![None; program.commands.len()];
        let (mut processes, mut pid, started) = (Vec::new(), 0, program.started());
        for (index, proctype) in program.proctypes.iter().enumerate() {
            let steps = proctype.automaton.edges().map(|edge| &edge.command);
            steps.chain(&proctype.locals.initialisers).for_each(|command| owners[command.0 as usize] = Some(index));
            let active = Interval { low: pid, high: pid + i64::from(proctype.active.max(1)) - 1 };
            pid += i64::from(proctype.active);
            processes.push(Processes {
                pids: if started[index] { Interval::BYTE } else { active },
                order: proctype.automaton.postorder().into_iter().rev().collect(),
                is_exposed: Flow::of(program, proctype, program.has_rendezvous()).starts,
                facts: vec![None; proctype.automaton.locations.len()],
            });
        }

        let (mut writers, mut others) = (vec![BTreeSet::new(); columns.list.len()], Vec::new());
        let mut thresholds =
            BTreeSet::from([Interval::ANY.low, i16::MIN.into(), 0, 1, 255, i16::MAX.into(), Interval::ANY.high]);
        let booting: BTreeSet<_> = program.globals.initialisers.iter().collect();
        for (id, owner) in (0..).map(CommandId).zip(owners).filter(|(id, _)| !booting.contains(id)) {
            let alone = owner.filter(|&it| program.proctypes[it].active == 1 && !started[it]);
            let targets = program.command(id).statements.iter().flat_map(|it| it.targets(|_| Some(0)));
            targets.filter_map(|(cell, _)| columns.find(owner, cell)).for_each(|it| _ = writers[it].insert(alone));
            let constants = program.parts(id).filter_map(Expr::constant).map(i64::from);
            thresholds.extend(constants.flat_map(|it| it - 1..=it + 1).filter(|&it| i32::try_from(it).is_ok()));
            others.extend(owner.is_none().then_some(id));
        }
        let only = |all: BTreeSet<Option<usize>>| *all.first().filter(|_| all.len() == 1)?;
        let (writers, ever) = (writers.into_iter().map(only).collect(), initial.clone());
        Self { program, columns, channels, initial, ever, writers, processes, others, thresholds, has_grown: false }
    }

    /// Runs every command once. Gives all that they have stored, and what was there at first.
    fn sweep(&mut self, budget: &std::cell::Cell<usize>, widens: bool) -> Vec<Interval> {
        let Self { program, columns, ref ever, ref writers, ref thresholds, .. } = *self;
        let capacity = program.channels().map(|channel| channel.ty.capacity).max().unwrap_or(0);
        let view = |proctype, pids| Viewpoint { columns, ever, proctype, pids, capacity, budget };
        let grow = |old: Interval, new: Interval| match old.join(new) {
            joined if !widens => joined,
            Interval { low, high } => Interval {
                low: *thresholds.range(..=low).next_back().filter(|_| low < old.low).unwrap_or(&low),
                high: *thresholds.range(high..).next().filter(|_| high > old.high).unwrap_or(&high),
            },
        };
        let scalars = || columns.list.iter().enumerate().filter(|(_, column)| column.offsets.len() == 1);
        let mut runner =
            Runner { program, channels: &self.channels, view: view(None, Interval::ANY), stored: self.initial.clone() };
        let globals = scalars().filter(|(_, column)| column.proctype.is_none()).map(|(id, _)| (id, self.initial[id]));
        let booted = runner.run_all(globals.collect(), &program.globals.initialisers).unwrap_or_default();
        self.others.iter().for_each(|&command| _ = runner.run(Facts::new(), command));

        for (index, (proctype, known)) in program.proctypes.iter().zip(&mut self.processes).enumerate() {
            runner.view = view(Some(index), known.pids);
            let is_own = |id: usize| columns.list[id].proctype.is_some() || writers[id] == Some(index);
            let mut arrive = |all: &mut [Option<Facts>], location: usize, mut facts: Facts| {
                facts.retain(|&id, _| !known.is_exposed[location] || is_own(id));
                let mut joined = either(all[location].clone(), Some(facts));
                for (old, joined) in all[location].iter().zip(&mut joined) {
                    joined.iter_mut().for_each(|(id, values)| *values = grow(old[id], *values));
                }
                self.has_grown |= all[location] != joined;
                all[location] = joined;
            };
            let locals = scalars().filter(|(_, it)| it.proctype == Some(index) && it.variable >= proctype.parameters);
            let start = booted.clone().into_iter().filter(|&(id, _)| is_own(id));
            let start = start.chain(locals.map(|(id, _)| (id, self.initial[id]))).collect();
            if let Some(start) = runner.run_all(start, &proctype.locals.initialisers) {
                arrive(&mut known.facts, 0, start);
            }
            for &source in &known.order {
                let location = &proctype.automaton.locations[source];
                for (rank, edge) in location.edges.iter().enumerate() {
                    let after = known.facts[source].clone().and_then(|facts| runner.take(facts, location, rank));
                    if let Some((facts, target)) = after.zip(edge.target) {
                        arrive(&mut known.facts, target.0 as usize, facts);
                    }
                }
            }
            budget.set(budget.get().saturating_sub(columns.list.len()));
        }

        let stored = runner.stored;
        let grown: Vec<_> = ever.iter().zip(&stored).map(|(&old, &new)| grow(old, new)).collect();
        self.has_grown |= grown != self.ever;
        self.ever = grown;
        stored
    }
}

/// Runs commands on intervals.
struct Runner<'a> {
    program: &'a Program,
    channels: &'a [(&'a ChannelType, usize)],
    view: Viewpoint<'a>,
    stored: Vec<Interval>,
}

impl<'a> Runner<'a> {
    /// Takes the edge of `location` with this index, which means that the guards that it gives way to are false.
    fn take(&mut self, mut facts: Facts, location: &ControlLocation, index: usize) -> Option<Facts> {
        let edge = &location.edges[index];
        // A receive that accepts a rendezvous gives way to no guard.
        let receives = matches!(self.program.command(edge.command).statements[..], [Statement::Receive { .. }, ..]);
        let first_rival = edge.precedence.yields_from.filter(|_| !receives).map_or(index, |from| from as usize);
        for rival in &location.edges[first_rival..index] {
            if let [Statement::Guard(guard), ..] = &self.program.command(rival.command).statements[..] {
                facts = self.view.assume(facts, guard, false)?;
            }
        }
        self.run(facts, edge.command)
    }

    fn run_all(&mut self, facts: Facts, commands: &[CommandId]) -> Option<Facts> {
        commands.iter().try_fold(facts, |facts, &command| self.run(facts, command))
    }

    /// The facts after `command`, unless it is never executable.
    fn run(&mut self, mut facts: Facts, command: CommandId) -> Option<Facts> {
        self.view.budget.set(self.view.budget.get().saturating_sub(1 + facts.len()));
        for statement in &self.program.command(command).statements {
            statement.operands().into_iter().flat_map(Expr::parts).for_each(|part| self.pass_arguments(&facts, part));
            match statement {
                Statement::Guard(guard) => facts = self.view.assume(facts, guard, true)?,
                Statement::Assign(cell, value) | Statement::Fill { first: cell, value, .. } => {
                    let values = self.view.value(&facts, value);
                    self.store(&mut facts, cell, values);
                }
                Statement::Send { channel, fields, .. } => {
                    for (index, field) in fields.iter().enumerate() {
                        let values = self.view.value(&facts, field);
                        // A rendezvous may pass on what a buffer would cut.
                        for (id, room) in self.fields(channel, index) {
                            self.stored[id] = self.stored[id].join(values).join(values.wrap(room));
                        }
                    }
                }
                Statement::Receive { receive, .. } | Statement::Sent(receive) => {
                    for (index, field) in receive.fields.iter().enumerate() {
                        let Pattern::Store(cell) = field else { continue };
                        let sent = self.fields(&receive.channel, index).map(|(id, _)| self.view.ever[id]);
                        self.store(&mut facts, cell, sent.fold(Interval::only(0), Interval::join));
                    }
                }
                // A failed assertion is stepped over, so nothing follows from it.
                Statement::Assert(_)
                | Statement::Evaluate(_)
                | Statement::Print { .. }
                | Statement::Reserve { .. }
                | Statement::SetPriority { .. } => {}
            }
        }
        Some(facts)
    }

    fn store(&mut self, facts: &mut Facts, cell: &Cell, values: Interval) {
        let values = values.wrap(Interval::of(cell.scalar));
        if let Some(id) = self.view.columns.find(self.view.proctype, cell) {
            self.stored[id] = self.stored[id].join(values);
        }
        facts.extend(self.view.scalar(cell).map(|id| (id, values)));
    }

    /// If `expr` is a `run`, stores its arguments in the parameters.
    fn pass_arguments(&mut self, facts: &Facts, expr: &Expr) {
        let Expr::Run { proctype, arguments, .. } = expr else { return };
        let (columns, started) = (self.view.columns, self.program.proctype(*proctype));
        let leaves = started.locals.variables[..started.parameters].iter().flat_map(|parameter| {
            let crate::ir::Storage::At(start) = parameter.storage else { unreachable!("only globals are constant") };
            parameter
                .ty
                .leaves()
                .into_iter()
                .map(move |leaf| columns.at(Some(proctype.0 as usize), start + leaf.offset))
        });
        for (id, argument) in leaves.zip(arguments).filter_map(|(id, argument)| Some((id?, argument))) {
            let values = self.view.value(facts, argument).wrap(Interval::of(columns.list[id].scalar));
            self.stored[id] = self.stored[id].join(values);
        }
    }

    /// The field with this index of each channel that `channel` may denote, and what it can hold.
    fn fields(&self, channel: &Expr, index: usize) -> impl Iterator<Item = (usize, Interval)> + use<'a> {
        let candidates = match self.program.constant_channel(channel).and(channel.constant()) {
            Some(number) => &self.channels[number as usize - 1..number as usize],
            None => self.channels,
        };
        candidates.iter().filter_map(move |(ty, first)| Some((first + index, Interval::of(ty.fields.get(index)?.1))))
    }
}
