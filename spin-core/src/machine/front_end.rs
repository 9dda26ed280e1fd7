//! What the rest of the checker may ask about the language that a [`Machine`] came from.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use spin_engine::facts::Facts;
use spin_lang::Sources;

use super::dead_variables::DeadVariables;
use super::dependencies::StaticDependencies;
use super::determinism::Sample;
use super::graph::Graph;
use super::scheduler::synchronous::Synchronous;
use super::state::State;
use super::techniques::Obstacle;
use super::visibility::Visibility;
use super::waveform::Waveform;
use super::{ControlLocation, Machine, TypeIndex};

/// A front end's own part of a machine. Every default is sound: it claims to know nothing.
pub(crate) trait FrontEnd: Any + Send + Sync {
    /// Whether its commands are code that cannot be analysed, and that may make choices as it runs.
    fn has_opaque_commands(&self) -> bool {
        false
    }

    /// Whether `command` runs code that the user wrote in Rust, which may hang or read more than the state.
    fn runs_user_code(&self, _command: usize) -> bool {
        self.has_opaque_commands()
    }

    /// Whether a step may start a process of `proctype`, given that it has one at first.
    fn may_start_another(&self, _proctype: usize) -> bool {
        false
    }

    /// Something that its commands can reach and that has changed, though it is not in the state.
    fn outside_change(&self) -> Option<String> {
        None
    }

    /// Some of the steps that it has taken by itself, to be taken again.
    fn samples(&self) -> Vec<Sample<'_>> {
        Vec::new()
    }

    /// After a search of all states, why one of its faults has turned out never to strike, if one has.
    fn idle_fault(&self) -> Option<String> {
        None
    }

    /// The names of its own bounds that have kept a step from doing all that it could.
    fn bounds_met(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether some of its code was compiled without overflow checks.
    fn overflow_wraps(&self) -> bool {
        false
    }

    /// Whether `assertions` is meant to rule out an overflow, and cannot since that wraps.
    fn hides_overflow(&self) -> bool {
        false
    }

    /// The names of the assumptions that its own steps keep.
    fn assumptions(&self) -> Vec<String> {
        Vec::new()
    }

    /// Why its searches cannot be shared among machines, if none can.
    fn obstacle_to_clusters(&self) -> Option<&'static str> {
        None
    }

    /// See [`TransitionSystem::cost`](spin_engine::system::TransitionSystem::cost).
    fn cost(&self) -> usize {
        1
    }

    /// The values along a run through `states`, if its runs are shown as a table. If the last step `fails`, the last
    /// state is the one before it over again.
    fn waveform(&self, _states: &mut dyn Iterator<Item = State>, _fails: bool) -> Option<Waveform> {
        None
    }

    /// Whether that table needs every state of the run, since the values of each are found from the one before.
    fn tabulates_whole_runs(&self) -> bool {
        false
    }

    /// What takes its steps, if all its parts move at once. With `fold`, that may take like input values for one.
    fn synchronous(self: Arc<Self>, _fold: bool) -> Option<Arc<dyn Synchronous>> {
        None
    }

    /// Shows what it notes during a search.
    fn facts(&self, _facts: &mut Facts<'_>) {}

    /// A digest of whatever decides its steps besides the layout and the text of the commands.
    fn digest(&self) -> u64 {
        0
    }

    /// The values that a search can reset, if it has an analysis for that.
    fn dead_variables(&self, _: &Machine, _: &Visibility, _slice: bool) -> Option<Result<DeadVariables, Obstacle>> {
        None
    }

    /// Which steps commute, if it has an analysis for that. The `scratch` bytes are reset after each step.
    fn dependencies(
        &self,
        _: &Visibility,
        _scratch: &[Range<usize>],
    ) -> Option<Result<Box<dyn StaticDependencies>, Obstacle>> {
        None
    }

    /// If its commands are opaque, pairs of locations between which they are likely to lead.
    fn flow(&self, _: &Machine) -> Vec<(usize, usize)> {
        Vec::new()
    }

    /// The text of the model.
    fn sources(&self) -> Sources {
        Sources::default()
    }

    /// The automata of its processes, if nothing else can draw them.
    fn graphs(&self, _: &Machine) -> Vec<Graph> {
        Vec::new()
    }

    /// The name of the mover `pid`, if that is no process.
    fn mover(&self, _pid: usize) -> Option<&str> {
        None
    }

    /// The value that `code` stands for.
    fn show(&self, _: TypeIndex, code: i32) -> String {
        code.to_string()
    }

    /// The value that `code` stands for, if it is an integer or a `bool` and fits.
    fn int(&self, _: TypeIndex, code: i32) -> Option<i32> {
        Some(code)
    }

    /// The name, bytes and type of each local that is live at a location, if locals are not in the proctype's segment.
    fn live_locals(&self, _: &ControlLocation) -> Option<Vec<Local<'_>>> {
        None
    }

    /// The bytes of each value that it lays out itself, among the locals of a `proctype` or else the globals.
    fn cells(&self, _: &Machine, _proctype: Option<usize>) -> Vec<Range<usize>> {
        Vec::new()
    }

    /// The variable `name` as an integer, if the front end looks its variables up itself.
    #[track_caller]
    fn ordinal(&self, _: &State, _name: &str) -> Option<i32> {
        None
    }

    /// `name = value` for every variable, if the front end looks its variables up itself.
    fn assignments(&self, _: &State) -> Option<Vec<String>> {
        None
    }

    /// Called whenever a variable is read by its offset alone.
    fn note_raw_look(&self) {}
}

/// A local variable that the front end lays out.
pub(crate) struct Local<'a> {
    pub(crate) name: &'a str,
    pub(crate) offset: usize,
    pub(crate) width: spin_lang::ir::Width,
    pub(crate) ty: TypeIndex,
}

impl Machine {
    /// Its front end, if that is an `F`.
    #[inline]
    pub(crate) fn front_as<F: FrontEnd>(&self) -> Option<&F> {
        (&*self.front as &dyn Any).downcast_ref()
    }
}
