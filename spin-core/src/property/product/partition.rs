//! A [`Product`] in groups, for decision diagrams.
//!
//! The scheduler's [groups](crate::machine::scheduler::groups) stay as they are, and the rules for which of them fire become
//! conditions. What the scheduler and the queries say of a state as a whole is split into groups that read little and take
//! no step. Bounds, observers and the automaton go with every step, and add what they read to what it does.

use std::ops::Range;

use indexmap::IndexMap;
use spin_engine::facts::raise;
use spin_engine::label::BLANK;
use spin_engine::partition::{Condition, Flags, Group, Layout, Outcome, Partition, Unfit};
use spin_engine::system::{Batch, Finding, TransitionSystem, WORD};
use spin_lang::ir::Width;

use super::expander::ProductExpander;
use super::{FROZEN, LOCATION, Product};
use crate::machine::ControlLocation;
use crate::machine::frame::padded;
use crate::machine::scheduler::Stepper;
use crate::machine::scheduler::groups::{Action, MET_DUE_TIMER, MOVED, SET_DUE_TIMER, URGENT, USES_TIMER};
use crate::machine::techniques::Obstacle;
use crate::property::time_lock::TimeLockSearch;
use crate::reduce::cache::tracer::{Bytes, Entry, Tracer};

/// The flags of groups that are no process, above those of one.
const TICKED: Flags = 32;
const TIMED_OUT: Flags = 64;
const URGENT_ON_TIMEOUT: Flags = 128;

const STOPPED: Condition = Condition { requires: 0, unless: MOVED | TICKED | TIMED_OUT };

/// Where the scheduler suspects a time-lock.
const SUSPECT: [Condition; 4] = [
    Condition { requires: URGENT, unless: MOVED },
    Condition { requires: URGENT, unless: MET_DUE_TIMER },
    Condition { requires: URGENT | SET_DUE_TIMER, unless: 0 },
    Condition { requires: URGENT_ON_TIMEOUT, unless: 0 },
];

/// What a group stands for.
#[derive(Clone, Copy)]
enum Role {
    /// The steps of a process that start in the bundle with this index, wherever it is.
    Move {
        pid: usize,
        bundle: usize,
    },
    /// These two have the number of the scheduler's group.
    Tick(usize),
    Fault {
        pid: usize,
        group: usize,
    },
    /// The steps of a process with `timeout` true.
    TimeOut(usize),
    /// The system has stopped, and its state repeats.
    Stay,
    /// It has stopped, and this process may be at no valid end.
    End(usize),
    /// It has stopped, and the length of a channel, with this offset and width, must be zero.
    Empty(usize, Width),
    Query(usize),
    TimeLock,
}

pub(super) struct ProductPartition<'a> {
    product: &'a Product<'a>,
    expander: ProductExpander<'a>,
    stepper: Stepper<'a, Tracer<()>>,
    time_locks: TimeLockSearch<'a>,
    /// By the proctypes of the live processes.
    layouts: IndexMap<Vec<usize>, (Layout, Vec<Role>)>,
    /// The steps of the model, and one of them alone.
    steps: Batch,
    step: Batch,
    /// What the group has read of the model's state so far.
    reads: Bytes,
}

impl Product<'_> {
    /// Why it has no partition, if it has none.
    pub(crate) fn unfitness(&self) -> Option<Unfit> {
        let assigns = || self.automaton.is_some_and(|it| it.0.visibility().sees_values == Some(Obstacle::ClaimAssigns));
        let reasons = [
            (self.acceptance().is_some(), Unfit::Cycles),
            (self.model.is_synchronous(), Unfit::Synchronous),
            (self.model.machine.priorities, Unfit::Priorities),
            (!self.assumptions.is_empty(), Unfit::Assumptions),
            (assigns(), Unfit::ClaimAssigns),
        ];
        reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }

    /// The slots and groups of the states whose model's part is laid out as `state` is.
    fn layout(&self, state: &[u8]) -> (Layout, Vec<Role>) {
        let (machine, header) = (self.model.machine(), self.header());
        let mut slots =
            Vec::from_iter((header > 0).then_some(0..1).into_iter().chain(self.automaton.map(|_| LOCATION)));
        for &(attached, at) in &self.observers {
            let end = at + 1 + attached.observer.size();
            slots.extend(std::iter::once(at..at + 1).chain((at + 1..end).step_by(4).map(|at| at..end.min(at + 4))));
        }
        let scratch = self.model.reduction.dead.as_ref().map_or(&machine.scratch, |dead| &dead.scratch);
        slots.extend(machine.slots(state, scratch).into_iter().map(|it| header + it.start..header + it.end));

        let processes = Vec::from_iter(machine.processes(state));
        let location =
            |pid: usize| slots.binary_search_by_key(&(header + processes.get(pid)?.locals), |it| it.end).ok();
        let (mut groups, mut roles, pids) = (Vec::new(), Vec::new(), 0..processes.len());
        let mut add = |role, condition, location| {
            groups.push(Group { condition, location });
            roles.push(role);
        };
        let (always, unless) = (Condition::default(), |unless| Condition { requires: 0, unless });
        for (pid, process) in processes.iter().enumerate() {
            let own = machine.locations.iter().filter(|it| it.proctype == process.location.proctype);
            let bundles = own.map(|it| it.bundles().len()).fold(1, usize::max);
            (0..bundles).for_each(|bundle| add(Role::Move { pid, bundle }, always, location(pid)));
        }
        for (group, (pid, _)) in (processes.len()..).zip(machine.environment_groups()) {
            match pid {
                crate::machine::CLOCK => add(Role::Tick(group), unless(URGENT), None),
                _ => add(Role::Fault { pid, group }, always, location(pid)),
            }
        }
        pids.clone().for_each(|pid| add(Role::TimeOut(pid), unless(MOVED | TICKED), None));
        add(Role::Stay, STOPPED, None);
        if self.automaton.is_none() {
            pids.for_each(|pid| add(Role::End(pid), STOPPED, None));
            machine.lengths_due_zero(state).for_each(|(at, width)| add(Role::Empty(at, width), STOPPED, None));
        }
        for (index, query) in self.queries.iter().enumerate() {
            add(Role::Query(index), if query.is_about_ends() { STOPPED } else { always }, None);
        }
        if self.time_locks.is_some() {
            SUSPECT.into_iter().for_each(|condition| add(Role::TimeLock, condition, None));
        }
        (Layout { len: header + padded(machine.len(state)), slots, groups }, roles)
    }
}

impl Partition for ProductPartition<'_> {
    fn layout_of(&mut self, state: &[u8]) -> usize {
        let state = &state[self.product.header()..];
        let proctypes = self.product.model.machine.processes(state).map(|process| process.location.proctype);
        let entry = self.layouts.entry(proctypes.collect());
        let number = entry.index();
        entry.or_insert_with(|| self.product.layout(state));
        number
    }

    fn layout(&self, number: usize) -> &Layout {
        &self.layouts[number].0
    }

    fn fire(&mut self, whole: &[u8], group: usize, out: &mut Outcome) {
        let layout = self.layout_of(whole);
        let (role, (header, state)) = (self.layouts[layout].1[group], whole.split_at(self.product.header()));
        self.reads.0.clear();
        self.expander.reader.load(state);
        self.expander.reader.start_tracing();
        let is_admitted = self.expander.admit(whole.as_chunks().0, whole.len() / WORD, &mut out.batch) == 1;
        let is_frozen = header.first() == Some(&FROZEN);
        out.flags = if is_admitted && (!is_frozen || matches!(role, Role::Stay)) {
            self.play(role, header, state, out)
        } else {
            0
        };
        let reads = self.expander.reader.finish_tracing();
        self.read(reads);
        out.reads = self.reads.behind(header.len());
    }
}

impl<'a> ProductPartition<'a> {
    pub(super) fn new(product: &'a Product<'a>) -> Self {
        let stepper = Stepper::new(product.model, Tracer::new(())).resetting(product.model.reduction.dead.as_deref());
        let (expander, time_locks) = (ProductExpander::new(product), TimeLockSearch::new(product.model));
        let (layouts, steps, step, reads) = Default::default();
        Self { product, expander, stepper, time_locks, layouts, steps, step, reads }
    }

    fn read(&mut self, ranges: impl IntoIterator<Item = Range<usize>>) {
        self.reads.include(&ranges.into_iter().collect());
    }

    /// Fires the group that has this `role` in the model's `state`, and gives the flags that it raises.
    fn play(&mut self, role: Role, header: &[u8], state: &[u8], out: &mut Outcome) -> Flags {
        let raise_if = |holds: bool, flag: Flags| if holds { flag } else { 0 };
        let fire = |group| move |it: &mut Stepper<'a, _>, out: &mut Batch| it.act_on(state, Action::Fire(group), out);
        match role {
            Role::Move { pid, bundle } => {
                let location = self.locate(pid).expect("the process is live");
                location.reach();
                let Some(bundle) = location.bundles().into_iter().nth(bundle) else { return 0 };
                let firing = self.take_steps(header, state, out, |it, out| it.act_on_bundle(state, pid, &bundle, out));
                return firing & !USES_TIMER;
            }
            Role::Tick(group) => return raise_if(self.take_steps(header, state, out, fire(group)) != 0, TICKED),
            Role::Fault { pid, group } => {
                self.locate(pid);
                self.take_steps(header, state, out, fire(group));
            }
            Role::TimeOut(pid) => {
                self.locate(pid);
                self.stepper.frame.timeout = true;
                let firing = self.take_steps(header, state, out, fire(pid));
                self.stepper.frame.timeout = false;
                return raise_if(firing & MOVED != 0, TIMED_OUT) | raise_if(firing & URGENT != 0, URGENT_ON_TIMEOUT);
            }
            Role::Stay => {
                if header.first() != Some(&FROZEN) {
                    raise(&self.product.has_end);
                }
                self.step.clear();
                if !header.is_empty() {
                    self.pass_on(header, state, &Bytes::default(), out);
                }
            }
            Role::End(pid) => {
                if self.locate(pid).is_some_and(|it| !it.marks.end) {
                    out.batch.note(Finding::InvalidEnd);
                }
            }
            Role::Empty(at, width) => {
                if self.expander.reader.state().load(at, width) != 0 {
                    out.batch.note(Finding::InvalidEnd);
                }
            }
            Role::Query(index) => {
                let ending = self.product.queries[index].ask(&mut self.expander.reader, &mut self.expander.moves);
                if let Some(ending) = ending {
                    out.batch.note(ending.finding(index as u32));
                }
            }
            Role::TimeLock => self.examine(state, out),
        }
        0
    }

    fn examine(&mut self, state: &[u8], out: &mut Outcome) {
        if let Some(time_locks) = &self.product.time_locks {
            self.read(std::iter::once(0..state.len()));
            if let Some(finding) = time_locks.examine(&mut self.time_locks, state) {
                out.batch.note(finding);
            }
        }
    }

    /// The location of the process `pid`. This logs the read, as the scheduler does not for a process that moves.
    fn locate(&self, pid: usize) -> Option<&'a ControlLocation> {
        let (state, machine) = (self.expander.reader.state(), self.product.model.machine());
        let process = state.processes_among(pid..pid + 1).next()?;
        Some(&machine.locations[machine.location_number(state.peek(), process)])
    }

    fn take_steps(
        &mut self,
        header: &[u8],
        state: &[u8],
        out: &mut Outcome,
        fire: impl FnOnce(&mut Stepper<'a, Tracer<()>>, &mut Batch) -> Flags,
    ) -> Flags {
        let mut steps = std::mem::take(&mut self.steps);
        steps.clear();
        let (firing, Entry { reads, writes }) = self.stepper.trace_fully(state, &mut steps, fire);
        self.reads.include(&reads);
        let endless = steps.endless.then(|| (state, Bytes::default()));
        for (index, (target, written)) in steps.states().zip(writes).chain(endless).enumerate() {
            self.step.clear();
            self.step.push(target);
            self.step.endless = index == steps.len();
            self.pass_on(header, state, &written, out);
        }
        if steps.has_broken_step() || self.product.automaton.is_none() && !steps.findings.is_empty() {
            self.step.clear();
            self.step.findings.clone_from(&steps.findings);
            self.pass_on(header, state, &Bytes::default(), out);
        }
        if steps.endless {
            self.examine(state, out);
        }
        self.steps = steps;
        firing
    }

    /// Turns the model's step in `self.step`, which has `written` these bytes, into steps of the product.
    fn pass_on(&mut self, header: &[u8], state: &[u8], written: &Bytes, out: &mut Outcome) {
        let Self { expander, step, stepper, reads, product, .. } = self;
        if header.is_empty() || product.automaton.is_none() && !step.findings.is_empty() {
            step.states().for_each(|target| out.batch.push(target));
            step.findings.iter().for_each(|&finding| out.batch.note(finding));
        } else {
            step.labels.resize(step.len(), BLANK);
            step.times_out = stepper.frame.timeout;
            expander.steppers.after.start_tracing();
            expander.combine_with(header, state, step, &mut out.batch);
            reads.include(&Bytes::from_iter(expander.steppers.after.finish_tracing()).without(written));
        }
        out.writes.resize(out.batch.len(), written.behind(header.len()));
    }
}
