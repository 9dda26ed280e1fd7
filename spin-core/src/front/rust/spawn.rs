//! Starting a process from another.

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem;

use spin_lang::ir::ProctypeId;

use super::assembly::{Assembly, Recipe};
use super::{Body, Definition, JoinHandle, Local, Pid, Process, Step, Stored, Value, context, guard, operation, task};
use crate::machine::dependencies::{Footprint, SPAWNING, TASKS};

/// One `spawn!` in the text. `D` is its proctype, or for an `async` block `(Arguments, Output)`.
pub struct Spawner<D> {
    /// The proctype, or the index of the block.
    index: u32,
    definition: PhantomData<fn() -> D>,
}

impl<D> Copy for Spawner<D> {}

impl<D> Clone for Spawner<D> {
    fn clone(&self) -> Self {
        *self
    }
}

/// What `spawn!` can start.
#[diagnostic::on_unimplemented(
    message = "`spawn!` cannot start a `{Self}`",
    note = "give it a call of a `#[proctype]` that has no `&mut` parameter, or write `spawn!(async move {{ .. }})`"
)]
pub trait Spawnable {
    type Definition: Definition;

    fn into_process(self) -> Process<Self::Definition>;
}

impl<D: Definition> Spawnable for Process<D> {
    type Definition = D;

    fn into_process(self) -> Self {
        self
    }
}

impl<D: Definition<Arguments: Stored, Output: Value>> Spawner<D> {
    /// `spawn!(process)`
    #[track_caller]
    pub fn spawn(self, step: &Step<'_>, process: impl Spawnable<Definition = D>) -> JoinHandle<D::Output> {
        start(step, ProctypeId(self.index), process.into_process().into_arguments())
    }
}

impl<A: Stored, R: Value> Spawner<(A, R)> {
    /// `spawn!(async move { .. })`, given what the block captures.
    #[track_caller]
    pub fn start(self, step: &Step<'_>, arguments: A) -> JoinHandle<R> {
        start(step, step.world.blocks[self.index as usize], arguments)
    }
}

impl<A, R> Spawner<(A, R)> {
    /// Tells the compiler the types of the block's result and parameters.
    pub fn has_types(self, _: Local<R>, _: impl FnOnce(A)) {}
}

#[track_caller]
fn start<R: Value>(step: &Step<'_>, proctype: ProctypeId, values: impl Stored) -> JoinHandle<R> {
    guard::publish_guards(&values);
    operation(|| {
        context::frame(|frame| {
            let mut arguments = Vec::new();
            values.encode(step.world, &mut |code| arguments.push(code));
            // Creating the process is a step of its own, run in the middle of this one.
            let (outer, signals) = (context::with(mem::take), mem::take(&mut frame.signals));
            let pid = frame.run_or_restart(proctype, &arguments, task::has_handle);
            context::with(|it| *it = outer);
            frame.signals = signals;
            frame.log.add_resources(Footprint::writing(TASKS) | Footprint::reading(SPAWNING));
            if let Some(fault) = &frame.news.error {
                panic!("{fault}");
            }
            super::memory::happens_before::spawn(step.world, frame, pid as usize);
            JoinHandle::new(frame, Pid::new(step.world.designs[0], pid as usize))
        })
    })
}

impl Body<'_> {
    /// A `spawn!` of a proctype.
    pub fn spawner<D: Definition<Arguments: Stored, Output: Value>>(&mut self) -> Spawner<D> {
        let proctype = self.assembly.spawnable::<D::Arguments, D::Output>(TypeId::of::<D>(), D::NAME, &D::build);
        Spawner { index: proctype.0, definition: PhantomData }
    }

    /// A `spawn!` of an `async` block, which [`Self::define_block`] describes later.
    pub fn block_spawner<A, R>(&mut self) -> Spawner<(A, R)> {
        self.assembly.world.blocks.push(ProctypeId(0));
        Spawner { index: self.assembly.world.blocks.len() as u32 - 1, definition: PhantomData }
    }

    /// See [`Self::block_spawner`].
    pub fn define_block<A: Stored, R: Value, F>(&mut self, spawner: Spawner<(A, R)>, build: F)
    where
        F: Fn(&mut Body<'_>, Spawner<(A, R)>) + 'static,
    {
        let name = format!("{}::async", self.assembly.proctypes[self.proctype].name);
        let proctype = self.assembly.spawnable::<A, R>(TypeId::of::<F>(), &name, &|body| build(body, spawner));
        self.assembly.world.blocks[spawner.index as usize] = proctype;
    }
}

impl Assembly {
    /// The proctype that `spawn!` starts for the function that the type `id` stands for.
    fn spawnable<A: Stored, R: Value>(&mut self, id: TypeId, name: &str, build: &dyn Fn(&mut Body<'_>)) -> ProctypeId {
        if let Some(&known) = self.spawnable.get(&id) {
            return known;
        }
        let proctype = ProctypeId(self.proctypes.len() as u32);
        self.spawnable.insert(id, proctype);
        let calls = mem::take(&mut self.calls);
        let declare = |body: &mut Body<'_>| {
            task::declare_result::<R>(body);
            body.declare_result::<R>();
            A::declare_cells(body);
        };
        self.add_proctype(Recipe {
            name,
            is_spawned: true,
            can_crash: false,
            declare: &declare,
            build,
            finish: task::deliver::<R>,
        });
        self.calls = calls;
        proctype
    }
}
