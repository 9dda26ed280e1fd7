//! A state as properties and users get it.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use spin_lang::ir::Width;
use spin_lang::module::{Type, Value};

use super::patch::Patch;
use super::{Machine, Process};

/// A condition on one state, written in Rust.
pub type Predicate = Arc<dyn Fn(&State) -> bool + Send + Sync>;

/// One state of a model.
#[derive(Clone)]
pub struct State {
    origin: Origin,
    bytes: Vec<u8>,
    /// The bytes that have been read through it and its clones, while that is [traced](Self::trace).
    reads: Option<Arc<Reads>>,
}

#[derive(Default)]
struct Reads {
    bytes: Mutex<Vec<Range<usize>>>,
    /// Whether they are wanted only for states that have the same proctypes under the same pids.
    knows_layout: bool,
}

#[derive(Clone)]
enum Origin {
    Machine(Arc<Machine>),
    /// The values of a solver need not fit into bytes, so such a state has none.
    #[cfg_attr(not(feature = "smt"), expect(dead_code))]
    Solver(Arc<dyn Valuation>),
}

/// The variables of modules in a state that a solver has found.
pub(crate) trait Valuation: Send + Sync {
    fn names(&self) -> Vec<&str>;

    /// The value and the type of a variable or of an element. It panics if there is none.
    #[track_caller]
    fn locate(&self, name: &str) -> (&Value, &Type);
}

/// Every way to the bytes. Each logs what it gives, since answers that depend on no more than that are cached.
impl State {
    pub(crate) fn new(machine: &Arc<Machine>, bytes: Vec<u8>) -> Self {
        Self { origin: Origin::Machine(machine.clone()), bytes, reads: None }
    }

    #[cfg(feature = "smt")]
    pub(crate) fn of_solver(valuation: impl Valuation + 'static) -> Self {
        Self { origin: Origin::Solver(Arc::new(valuation)), bytes: Vec::new(), reads: None }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn machine(&self) -> &Arc<Machine> {
        let Origin::Machine(machine) = &self.origin else {
            panic!("a state that a solver has found can only be read by name")
        };
        machine
    }

    /// Its values, if a solver has found it. Then it has no [`Self::machine`].
    pub(crate) fn valuation(&self) -> Option<&dyn Valuation> {
        if let Origin::Solver(valuation) = &self.origin { Some(&**valuation) } else { None }
    }

    /// What `patch` makes of it, if there is one.
    pub(crate) fn patched(&self, patch: Option<&Patch>) -> Self {
        let mut state = self.clone();
        if let Some(patch) = patch {
            patch.apply(state.bytes_mut());
        }
        state
    }

    /// What `look` makes of it, and the bytes that this has read.
    pub(crate) fn trace<T>(&self, look: impl FnOnce(&Self) -> T) -> (T, Vec<Range<usize>>) {
        let mut copy = Self { reads: Some(Arc::default()), ..self.clone() };
        (look(&copy), copy.finish_tracing())
    }

    /// Has it note what is read from now on, but for which processes there are.
    pub(crate) fn start_tracing(&mut self) {
        self.reads = Some(Arc::new(Reads { knows_layout: true, ..Reads::default() }));
    }

    pub(crate) fn finish_tracing(&mut self) -> Vec<Range<usize>> {
        self.reads.take().map(|reads| std::mem::take(&mut *reads.bytes.lock().expect(NO_PANIC))).unwrap_or_default()
    }

    pub(crate) fn is_traced(&self) -> bool {
        self.reads.is_some()
    }

    /// Its bytes, for a use that decides no answer.
    #[inline]
    pub(crate) fn peek(&self) -> &[u8] {
        &self.bytes
    }

    /// Makes it another state of the same machine.
    #[inline]
    pub(crate) fn replace(&mut self, bytes: &[u8]) {
        bytes.clone_into(&mut self.bytes);
    }

    #[inline(always)]
    fn log(&self, offset: usize, len: usize) {
        if let Some(reads) = &self.reads {
            push(reads, offset..(offset + len).min(self.bytes.len()));
        }
    }

    /// As many of the `len` bytes from `offset` on as it has.
    #[inline]
    pub(crate) fn read(&self, offset: usize, len: usize) -> &[u8] {
        self.log(offset, len);
        &self.bytes[offset.min(self.bytes.len())..(offset + len).min(self.bytes.len())]
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        self.log(0, self.bytes.len());
        &self.bytes
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut Vec<u8> {
        self.log(0, self.bytes.len());
        &mut self.bytes
    }

    #[inline]
    pub(crate) fn load(&self, offset: usize, width: Width) -> i32 {
        self.log(offset, width as usize);
        width.load(&self.bytes, offset)
    }

    /// The live processes, by pid.
    #[inline]
    pub(crate) fn processes(&self) -> impl Iterator<Item = Process<'_>> {
        self.processes_among(0..usize::MAX)
    }

    /// Those that have these `pids`. Where they lie depends on the locations of the earlier ones.
    #[inline]
    pub(crate) fn processes_among(&self, pids: Range<usize>) -> impl Iterator<Item = Process<'_>> {
        let (machine, mut all) = (self.machine(), self.machine().processes(&self.bytes));
        let mut at = machine.globals.image.len();
        let knows_layout = self.reads.as_ref().is_some_and(|it| it.knows_layout);
        let processes = (0..pids.end).map_while(move |pid| {
            if pid >= pids.start || !knows_layout {
                self.log(at, machine.location_width as usize);
            }
            all.next().inspect(|process| at += process.location.size)
        });
        processes.skip(pids.start)
    }
}

const NO_PANIC: &str = "no thread panics with the reads";

#[cold]
#[inline(never)]
fn push(reads: &Reads, bytes: Range<usize>) {
    reads.bytes.lock().expect(NO_PANIC).push(bytes);
}
