//! The least and the greatest value that each variable can ever have (Cousot and Cousot, 1977).
//!
//! Each column has one interval for the whole run, which is all that other processes know of it. Along the edges of a
//! proctype an [`Environment`] has sharper bounds for scalars, from assignments and guards. Wherever another process can
//! move in between, the bounds of globals are dropped, unless nobody else writes them. So `i < N -> i++` bounds a local,
//! or a global with one writer, but a shared one only within `atomic`.

use std::collections::BTreeSet;

use super::columns::Columns;
use super::environment::{Environment, Evaluator, join};
use super::interval::Interval;
use crate::ir::hidden::Flow;
use crate::ir::{Cell, ChannelType, CommandId, ControlLocation, Expr, Pattern, Program, Statement, Storage};

/// The most expressions and bounds to look at.
const MAX_EFFORT: usize = 1 << 25;

/// After this many sweeps, a bound that still moves jumps to the next constant of the program.
const WIDENING_DELAY: usize = 12;

/// The range of each of `columns`, unless the program is too large to tell.
pub(super) fn of(program: &Program, columns: &Columns) -> Option<Vec<Interval>> {
    let budget = std::cell::Cell::new(MAX_EFFORT);
    let mut analysis = Analysis::new(program, columns);
    for sweep in 0.. {
        let stored = analysis.sweep(&budget, sweep >= WIDENING_DELAY);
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
    /// What widening rounds a bound to: the limits of the types, and the constants of the program with their neighbours.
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
    /// By location, the environment there, once it is reached.
    env: Vec<Option<Environment>>,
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
        let started = program.started();
        let (mut processes, mut pid) = (Vec::new(), 0);
        for (index, proctype) in program.proctypes.iter().enumerate() {
            let steps = proctype.automaton.edges().map(|edge| &edge.command);
            for command in steps.chain(&proctype.locals.initialisers) {
                owners[command.0 as usize] = Some(index);
            }
            let active = Interval { low: pid, high: pid + i64::from(proctype.active.max(1)) - 1 };
            pid += i64::from(proctype.active);
            processes.push(Processes {
                pids: if started[index] { Interval::BYTE } else { active },
                order: proctype.automaton.postorder().into_iter().rev().collect(),
                is_exposed: Flow::of(program, proctype, program.has_rendezvous()).starts,
                env: vec![None; proctype.automaton.locations.len()],
            });
        }

        let (mut writers, mut others) = (vec![BTreeSet::new(); columns.list.len()], Vec::new());
        let mut thresholds =
            BTreeSet::from([Interval::ANY.low, i16::MIN.into(), 0, 1, 255, i16::MAX.into(), Interval::ANY.high]);
        let booting: BTreeSet<_> = program.globals.initialisers.iter().collect();
        for (id, owner) in (0..).map(CommandId).zip(owners).filter(|(id, _)| !booting.contains(id)) {
            let alone = owner.filter(|&it| program.proctypes[it].active == 1 && !started[it]);
            let targets = program.command(id).statements.iter().flat_map(|it| it.targets(|_| Some(0)));
            for column in targets.filter_map(|(cell, _)| columns.find(owner, cell)) {
                writers[column].insert(alone);
            }
            let constants = program.parts(id).filter_map(Expr::constant).map(i64::from);
            thresholds.extend(constants.flat_map(|it| it - 1..=it + 1).filter(|&it| i32::try_from(it).is_ok()));
            if owner.is_none() {
                others.push(id);
            }
        }
        let only = |all: BTreeSet<Option<usize>>| *all.first().filter(|_| all.len() == 1)?;
        let (writers, ever) = (writers.into_iter().map(only).collect(), initial.clone());
        Self { program, columns, channels, initial, ever, writers, processes, others, thresholds, has_grown: false }
    }

    /// Runs every command once. Gives all that they have stored, and what was there at first.
    fn sweep(&mut self, budget: &std::cell::Cell<usize>, widens: bool) -> Vec<Interval> {
        let Self { program, columns, ref ever, ref writers, ref thresholds, .. } = *self;
        let capacity = program.channels().map(|channel| channel.ty.capacity).max().unwrap_or(0);
        let evaluator = |proctype, pids| Evaluator { columns, ever, proctype, pids, capacity, budget };
        let grow = |old: Interval, new: Interval| match old.join(new) {
            joined if !widens => joined,
            Interval { low, high } => Interval {
                low: *thresholds.range(..=low).next_back().filter(|_| low < old.low).unwrap_or(&low),
                high: *thresholds.range(high..).next().filter(|_| high > old.high).unwrap_or(&high),
            },
        };
        let scalars = || columns.list.iter().enumerate().filter(|(_, column)| column.offsets.len() == 1);
        let mut interpreter = Interpreter {
            program,
            channels: &self.channels,
            evaluator: evaluator(None, Interval::ANY),
            stored: self.initial.clone(),
        };
        let globals = scalars().filter(|(_, column)| column.proctype.is_none()).map(|(id, _)| (id, self.initial[id]));
        let booted = interpreter.run_all(globals.collect(), &program.globals.initialisers).unwrap_or_default();
        for &command in &self.others {
            interpreter.run(Environment::new(), command);
        }

        for (index, (proctype, known)) in program.proctypes.iter().zip(&mut self.processes).enumerate() {
            interpreter.evaluator = evaluator(Some(index), known.pids);
            let is_own = |id: usize| columns.list[id].proctype.is_some() || writers[id] == Some(index);
            let mut arrive = |all: &mut [Option<Environment>], location: usize, mut env: Environment| {
                env.retain(|&id, _| !known.is_exposed[location] || is_own(id));
                let mut joined = join(all[location].clone(), Some(env));
                if let (Some(old), Some(joined)) = (&all[location], &mut joined) {
                    joined.iter_mut().for_each(|(id, values)| *values = grow(old[id], *values));
                }
                self.has_grown |= all[location] != joined;
                all[location] = joined;
            };
            let locals = scalars().filter(|(_, it)| it.proctype == Some(index) && it.variable >= proctype.parameters);
            let start = booted.clone().into_iter().filter(|&(id, _)| is_own(id));
            let start = start.chain(locals.map(|(id, _)| (id, self.initial[id]))).collect();
            if let Some(start) = interpreter.run_all(start, &proctype.locals.initialisers) {
                arrive(&mut known.env, 0, start);
            }
            for &source in &known.order {
                let location = &proctype.automaton.locations[source];
                for (rank, edge) in location.edges.iter().enumerate() {
                    let after = known.env[source].clone().and_then(|env| interpreter.take(env, location, rank));
                    if let Some((env, target)) = after.zip(edge.target) {
                        arrive(&mut known.env, target.0 as usize, env);
                    }
                }
            }
            budget.set(budget.get().saturating_sub(columns.list.len()));
        }

        let stored = interpreter.stored;
        let grown: Vec<_> = ever.iter().zip(&stored).map(|(&old, &new)| grow(old, new)).collect();
        self.has_grown |= grown != self.ever;
        self.ever = grown;
        stored
    }
}

/// Runs commands on intervals.
struct Interpreter<'a> {
    program: &'a Program,
    channels: &'a [(&'a ChannelType, usize)],
    evaluator: Evaluator<'a>,
    stored: Vec<Interval>,
}

impl<'a> Interpreter<'a> {
    /// Takes the edge of `location` with this index, which means that the guards that it gives way to are false.
    fn take(&mut self, mut env: Environment, location: &ControlLocation, index: usize) -> Option<Environment> {
        let edge = &location.edges[index];
        // A receive that accepts a rendezvous gives way to no guard.
        let receives = matches!(self.program.command(edge.command).statements[..], [Statement::Receive { .. }, ..]);
        let first_rival = edge.precedence.yields_from.filter(|_| !receives).map_or(index, |from| from as usize);
        for rival in &location.edges[first_rival..index] {
            if let [Statement::Guard(guard), ..] = &self.program.command(rival.command).statements[..] {
                env = self.evaluator.assume(env, guard, false)?;
            }
        }
        self.run(env, edge.command)
    }

    fn run_all(&mut self, env: Environment, commands: &[CommandId]) -> Option<Environment> {
        commands.iter().try_fold(env, |env, &command| self.run(env, command))
    }

    /// The environment after `command`, unless it is never executable.
    fn run(&mut self, mut env: Environment, command: CommandId) -> Option<Environment> {
        self.evaluator.budget.set(self.evaluator.budget.get().saturating_sub(1 + env.len()));
        for statement in &self.program.command(command).statements {
            statement.operands().into_iter().flat_map(Expr::parts).for_each(|part| self.pass_arguments(&env, part));
            match statement {
                Statement::Guard(guard) => env = self.evaluator.assume(env, guard, true)?,
                Statement::Assign(cell, value) | Statement::Fill { first: cell, value, .. } => {
                    let values = self.evaluator.value(&env, value);
                    self.store(&mut env, cell, values);
                }
                Statement::Send { channel, fields, .. } => {
                    for (index, field) in fields.iter().enumerate() {
                        let values = self.evaluator.value(&env, field);
                        // A rendezvous may pass on what a buffer would cut.
                        for (id, room) in self.fields(channel, index) {
                            self.stored[id] = self.stored[id].join(values).join(values.wrap(room));
                        }
                    }
                }
                Statement::Receive { receive, .. } | Statement::Sent(receive) => {
                    for (index, field) in receive.fields.iter().enumerate() {
                        let Pattern::Store(cell) = field else { continue };
                        let sent = self.fields(&receive.channel, index).map(|(id, _)| self.evaluator.ever[id]);
                        self.store(&mut env, cell, sent.fold(Interval::only(0), Interval::join));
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
        Some(env)
    }

    fn store(&mut self, env: &mut Environment, cell: &Cell, values: Interval) {
        let values = values.wrap(Interval::of(cell.scalar));
        if let Some(id) = self.evaluator.columns.find(self.evaluator.proctype, cell) {
            self.stored[id] = self.stored[id].join(values);
        }
        env.extend(self.evaluator.scalar(cell).map(|id| (id, values)));
    }

    /// If `expr` is a `run`, stores its arguments in the parameters.
    fn pass_arguments(&mut self, env: &Environment, expr: &Expr) {
        let Expr::Run { proctype, arguments, .. } = expr else { return };
        let (columns, started) = (self.evaluator.columns, self.program.proctype(*proctype));
        let leaves = started.locals.variables[..started.parameters].iter().flat_map(|parameter| {
            let Storage::At(start) = parameter.storage else { unreachable!("only globals are constant") };
            parameter
                .ty
                .leaves()
                .into_iter()
                .map(move |leaf| columns.at(Some(proctype.0 as usize), start + leaf.offset))
        });
        for (id, argument) in leaves.zip(arguments).filter_map(|(id, argument)| Some((id?, argument))) {
            let values = self.evaluator.value(env, argument).wrap(Interval::of(columns.list[id].scalar));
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
