//! Starting and removing processes, and what one can ask about another.

use spin_lang::ir::{LabelId, ProcessQuery, ProctypeId, Scope, Width};
use spin_lang::limits;

use super::{Frame, Outcome};
use crate::machine::fault::Fault;
use crate::machine::{Process, Proctype, Segment};

/// How deeply `enabled` may depend on `enabled`.
const MAX_PROBING: u8 = 8;

impl Frame {
    /// Replaces the current state with the initial one.
    pub(crate) fn boot(&mut self) {
        let machine = self.machine.clone();
        self.load_state(&machine.globals.image, machine.globals.image.len());
        self.resize(self.len);
        self.enter(0, 0);
        self.initialise(&machine.globals);
        for (id, proctype) in (0..).zip(&machine.proctypes) {
            for _ in 0..proctype.active {
                self.run(ProctypeId(id), &[], None);
            }
        }
    }

    fn initialise(&mut self, segment: &Segment) {
        let machine = self.machine.clone();
        for &command in &segment.initialisers {
            machine.commands[command].code.run(self);
        }
    }

    /// Starts a process, and gives its pid. Parameters with no argument are 0.
    pub fn run(&mut self, proctype: ProctypeId, arguments: &[i32], priority: Option<i32>) -> i32 {
        let machine = self.machine.clone();
        let (proctype, pid) = (&machine.proctypes[proctype.0 as usize], self.process_count());
        let channels = machine.channels(self.state()).count() + proctype.locals.channels.len();
        if pid as u32 == limits::PROCESSES {
            self.fail(Fault::TooManyProcesses);
            return 0;
        }
        if channels > limits::CHANNELS as usize && !proctype.locals.channels.is_empty() {
            self.fail(Fault::TooManyChannels);
            return 0;
        }
        if self.len + proctype.locals.image.len() > limits::STATE_SIZE as usize {
            self.fail(Fault::StateTooLarge);
            return 0;
        }

        let start = self.len;
        self.resize(start + machine.locations[proctype.start].size);
        self.create(proctype, (pid, start + machine.location_width as usize), arguments, priority)
    }

    /// Like [`Self::run`], but takes over a finished process of the same proctype that nobody can join. A Rust
    /// process is never removed, so this is what keeps a loop that spawns finite.
    pub(crate) fn run_or_restart(&mut self, id: ProctypeId, arguments: &[i32], is_joinable: fn(&[u8]) -> bool) -> i32 {
        let (machine, header) = (self.machine.clone(), self.location_width as usize);
        let is_spare = |(_, it): &(i32, Process<'_>)| {
            let (is_kin, is_finished) = (it.location.proctype == id.0 as usize, it.location.edges.is_empty());
            // The proctypes of the live processes are part of every key of the transition cache.
            let read = match (is_kin, is_finished) {
                (false, _) => 0,
                (true, false) => header,
                (true, true) => it.location.size,
            };
            self.log.read(it.locals - header, read);
            is_kin && is_finished && !is_joinable(&self.state()[it.locals..][..it.location.size - header])
        };
        let spare = (0..).zip(machine.processes(self.state())).find(is_spare);
        match spare {
            Some((pid, process)) => self.create(machine.proctype(process), (pid, process.locals), arguments, None),
            None => self.run(id, arguments, None),
        }
    }

    /// Sets up the process `pid`, whose locals are at that offset.
    fn create(
        &mut self,
        proctype: &Proctype,
        (pid, locals): (i32, usize),
        arguments: &[i32],
        priority: Option<i32>,
    ) -> i32 {
        let parent = (self.pid, self.bases[1]);
        self.enter(pid as usize, locals);
        self.go_to(proctype.start as u32);
        let image = &proctype.locals.image;
        self.overwrite(locals..locals + image.len()).copy_from_slice(image);
        for (&(offset, scalar), &value) in proctype.parameters.iter().zip(arguments) {
            self.store(Scope::Local, offset, scalar, value);
        }
        if let Some(priority) = priority {
            self.set_priority(pid, priority);
        }
        self.initialise(&proctype.locals);
        self.forget(proctype.start as u32);
        (self.pid, self.bases[1]) = parent;
        pid
    }

    /// Removes the moving process, if it is the youngest.
    pub(crate) fn exit(&mut self) -> Outcome {
        let start = self.locals() - self.machine.location_width as usize;
        if start + self.machine.locations[self.location()].size != self.len {
            return Outcome::Blocked;
        }
        self.resize(start);
        Outcome::Done
    }

    /// The number of the moving process's location.
    #[inline(always)]
    pub(crate) fn location(&self) -> usize {
        let width = self.location_width;
        width.load(&self.bytes, self.bases[1] - width as usize) as usize
    }

    #[inline(always)]
    pub(crate) fn go_to(&mut self, location: u32) {
        let width = self.location_width;
        self.set(self.bases[1] - width as usize, width, location as i32);
    }

    /// Clears the locals that die as the moving process arrives at `location`.
    #[inline(always)]
    pub(crate) fn forget(&mut self, location: u32) {
        for &offset in self.dead_locals.get(location as usize).into_iter().flatten() {
            self.log.write(self.locals() + offset as usize, 1);
            self.bytes[self.bases[1] + offset as usize] = 0;
        }
    }

    /// `_pid`
    #[inline]
    pub fn pid(&self) -> i32 {
        self.pid as i32
    }

    /// `_nr_pr`
    pub fn process_count(&self) -> i32 {
        self.machine.processes(self.state()).count() as i32
    }

    /// The number of the moving process's channel with this `index`.
    pub fn own_channel(&self, index: u32) -> i32 {
        let machine = &*self.machine;
        let elders = machine.processes(self.state()).take(self.pid);
        let before: usize = elders.map(|process| machine.proctype(process).locals.channels.len()).sum();
        (machine.globals.channels.len() + before + index as usize + 1) as i32
    }

    /// `np_`
    pub fn non_progress(&self) -> bool {
        self.log.add_unknown();
        self.non_progress_in(self.state())
    }

    /// `np_` in `state`, which need not be loaded.
    #[inline]
    pub(crate) fn non_progress_in(&self, state: &[u8]) -> bool {
        self.frozen || !self.stopped && !self.machine.processes(state).any(|process| process.location.marks.progress)
    }

    /// The process `pid`, whose location counts as read.
    pub(crate) fn process(&self, pid: i32) -> Option<Process<'_>> {
        let process = self.machine.processes(self.state()).nth(usize::try_from(pid).ok()?)?;
        let header = self.location_width as usize;
        self.log.read(process.locals - header, header);
        Some(process)
    }

    /// The lowest pid of a live `proctype`, or -1.
    pub fn first_pid(&self, proctype: ProctypeId) -> i32 {
        let mut processes = self.machine.processes(self.state());
        processes.position(|process| process.location.proctype == proctype.0 as usize).map_or(-1, |pid| pid as i32)
    }

    /// `P[pid]@label`
    pub fn is_at(&self, pid: i32, label: LabelId) -> bool {
        self.process(pid).is_some_and(|process| process.location.labels.contains(&label))
    }

    /// `P[pid]:variable`
    pub fn remote_load(&self, proctype: ProctypeId, pid: i32, offset: usize, width: Width) -> i32 {
        let process = self.process(pid).filter(|process| process.location.proctype == proctype.0 as usize);
        process.map_or(0, |process| self.get(self.bases[0] + process.locals + offset, width))
    }

    /// `enabled`, `pc_value` or `get_priority`. Each is 0 for a pid that is not live.
    pub fn ask(&mut self, query: ProcessQuery, pid: i32) -> i32 {
        let Some(Process { locals, .. }) = self.process(pid) else { return 0 };
        let width = self.machine.location_width;
        match query {
            ProcessQuery::Enabled => self.can_move(pid as usize, locals).into(),
            ProcessQuery::ControlLocation => width.load(self.state(), locals - width as usize),
            ProcessQuery::Priority => self.get(self.bases[0] + locals, Width::Byte),
        }
    }

    /// `set_priority`, which does nothing for a pid that is not live.
    pub fn set_priority(&mut self, pid: i32, priority: i32) {
        match (self.process(pid).map(|process| process.locals), u8::try_from(priority)) {
            (Some(locals), Ok(priority @ 1..)) => self.overwrite(locals..locals + 1)[0] = priority,
            (Some(_), _) => self.fail(Fault::Priority(priority)),
            (None, _) => {}
        }
    }

    /// Whether a process has an executable edge. It tries them on a copy of the state, and leaves no trace of that.
    pub(crate) fn can_move(&mut self, pid: usize, locals: usize) -> bool {
        self.log.add_unknown();
        if self.probing == MAX_PROBING {
            self.fail(Fault::CircularEnabled);
            return false;
        }
        let machine = self.machine.clone();
        let saved = (self.pid, self.bases, self.len, self.has_news);
        let (news, events, outgoing) = (self.take_news(), self.events.take(), std::mem::take(&mut self.outgoing));
        let end = self.bytes.len();
        self.bytes.extend_from_within(self.bases[0]..);
        self.bases[0] = end;
        self.len = machine.len(self.state());
        self.enter(pid, locals);

        self.probing += 1;
        let edges = &machine.locations[self.location()].edges;
        let movable = edges.iter().any(|edge| edge.code.run(self) != Outcome::Blocked || self.news.error.is_some());
        self.probing -= 1;

        let circular = self.news.error == Some(Fault::CircularEnabled);
        self.bytes.truncate(end);
        (self.pid, self.bases, self.len, self.has_news) = saved;
        (self.news, self.events, self.outgoing) = (news, events, outgoing);
        if circular {
            self.fail(Fault::CircularEnabled);
        }
        movable
    }
}
