//! The steps of a machine that is made of modules, all of which move at once.

use std::sync::Arc;

use super::{Recorder, Scheduler, Stepper};
use crate::semantics::circuit::{Mishap, Registers};
use crate::semantics::frame::padded;
use crate::semantics::modules::{Cell, Fold, Folder, Modules};
use crate::system::Finding;
use crate::{Fault, Machine, Options};

impl Scheduler {
    /// Gives `search` a scheduler that takes the input values of modules for one where they make no difference. If some
    /// property then looks at such an input, the result is thrown away, and it is given one that folds less.
    pub(crate) fn with_folding<T>(machine: &Arc<Machine>, options: &Options, mut search: impl FnMut(Self) -> T) -> T {
        loop {
            let modules = machine.modules().filter(|_| !options.unreduced);
            let fold = modules.and_then(Fold::new).map(Arc::new);
            let result = search(Self { fold: fold.clone(), ..Self::new(machine.clone()) });
            if !fold.zip(modules).is_some_and(|(fold, modules)| fold.is_stale(modules)) {
                return result;
            }
        }
    }

    /// The names of the inputs that it folds.
    pub(crate) fn folded(&self) -> Vec<String> {
        self.fold.as_ref().zip(self.machine.modules()).map(|(fold, modules)| fold.inputs(modules)).unwrap_or_default()
    }
}

/// One thread's scratch space for such steps.
pub(super) struct Lockstep<'m> {
    registers: Registers,
    folder: Option<Folder<'m>>,
}

impl<'m, R: Recorder> Stepper<'m, R> {
    /// Takes every step from `source`, or with none, makes every initial state.
    #[inline(never)]
    pub(super) fn synchronous_steps(&mut self, modules: &'m Modules, source: Option<&[u8]>) {
        let (circuit, fold) = (&modules.circuit, self.scheduler.fold.as_deref());
        // This check will be started again, so the sooner it ends the better.
        if fold.is_some_and(|fold| fold.is_stale(modules)) {
            return self.out.note(Finding::Abandoned);
        }
        let mut lockstep = self.lockstep.take().unwrap_or_else(|| {
            Box::new(Lockstep { registers: circuit.registers(), folder: fold.map(|fold| Folder::new(fold, circuit)) })
        });
        let Lockstep { registers, folder } = &mut *lockstep;
        source.inspect(|source| modules.unpack(source, registers.current()));

        let (mut is_stuck, mut is_deadlock) = (true, None);
        let outlet = &mut |registers: &mut Registers, result: Result<(), Mishap>| {
            // A fault must not hide a deadlock by coming before the module that blocks: an assumption may rule it out.
            if is_stuck
                && result.is_err()
                && *is_deadlock.get_or_insert_with(|| source.is_some_and(|it| modules.is_deadlock(it)))
            {
                return;
            }
            is_stuck = false;
            match result.map(|()| self.arrive(modules, source, registers)) {
                Ok(mark) => self.emit(mark),
                Err(mishap) => self.suffer(modules, source, mishap),
            }
        };
        match (folder, source) {
            (Some(folder), _) => folder.run(source.is_none(), registers, outlet),
            (None, None) => circuit.start(registers, outlet),
            (None, Some(_)) => circuit.step(registers, outlet),
        }
        match source {
            Some(_) if is_stuck => self.out.note(Finding::InvalidEnd),
            // Every property would hold of a system with no runs.
            None if is_stuck => self.fail(R::Mark::default(), Fault::NoInitialState),
            _ => {}
        }
        self.lockstep = Some(lockstep);
    }

    /// Puts the next state of the registers into the frame, and tells the recorder how it came about.
    fn arrive(&mut self, modules: &Modules, source: Option<&[u8]>, registers: &mut Registers) -> R::Mark {
        let (system, mut mark) = (&*modules.circuit.system, R::Mark::default());
        // A trace wants to see each module change its own variables.
        let is_gradual = source.is_some() && self.frame.is_recording();
        self.load(source);
        if !is_gradual {
            self.write(modules, registers, |_| true);
        }
        if source.is_none() {
            return mark;
        }
        for &(component, first) in &modules.movers {
            if is_gradual {
                self.write(modules, registers, |cell| system[cell.variable].owner == Some(component));
            }
            self.frame.pid = component.0;
            let command = first + registers.fired[component.0].expect("every module fires a command");
            mark = self.recorder.moved(mark, command, &mut self.frame);
        }
        if let Some(command) = modules.rest {
            if is_gradual {
                self.write(modules, registers, |_| true);
            }
            self.frame.pid = system.components.len();
            mark = self.recorder.moved(mark, command, &mut self.frame);
        }
        mark
    }

    fn write(&mut self, modules: &Modules, registers: &mut Registers, wanted: impl Fn(&Cell) -> bool) {
        modules.pack(registers.next(), wanted, &mut self.frame.bytes[self.frame.bases[0]..]);
    }

    #[cold]
    fn suffer(&mut self, modules: &Modules, source: Option<&[u8]>, Mishap { fault, span }: Mishap) {
        if source.is_none() {
            return self.fail(R::Mark::default(), fault);
        }
        let (pid, command) = modules.sites[&span];
        self.load(source);
        self.frame.pid = pid;
        self.fail_at(command, R::Mark::default(), fault);
    }

    /// Makes `source` the frame's state, or with none, a blank one.
    fn load(&mut self, source: Option<&[u8]>) {
        let image = &self.machine.globals.image;
        match source {
            Some(source) => self.frame.load_state(&source[..padded(image.len())], image.len()),
            None => {
                self.frame.load_state(image, image.len());
                self.frame.resize(image.len());
            }
        }
    }
}
