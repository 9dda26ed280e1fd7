//! The states of a model and the steps between them, each hidden or labelled with one event.
//!
//! A node is expanded when its edges are first asked for, so the model may be infinite. A step that emits several events
//! is a chain of edges, through nodes that are no states and have no other way out.

use std::ops::Range;

use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;
use spin_engine::search::Limits;
use spin_engine::statistics::Statistics;
use spin_engine::system::{Batch, Expander, Finding, Limit};
use spin_engine::watchdog;

use super::Stop;
use crate::front::rust::Value;
use crate::front::rust::events::Recording;
use crate::machine::clock::{Clock, TimeVisibility};
use crate::machine::scheduler::log::{Expansion, Window};
use crate::machine::scheduler::{Scheduler, Stepper};
use crate::property::Bound;
use crate::property::ending::Ending;
use crate::property::reader::Reader;
use crate::report::Reason;
use crate::trace::{Trace, path};

/// The limits are looked at once in so many units of work.
const POLL_INTERVAL: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct NodeId(pub(super) u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct EventId(u32);

/// The edges of a state are in the order of its steps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Edge {
    pub(super) event: Option<EventId>,
    pub(super) target: NodeId,
}

/// A node, and the index of one of its edges.
pub(super) type EdgeId = (NodeId, u32);

pub(super) struct Path {
    pub(super) start: NodeId,
    pub(super) edges: Vec<EdgeId>,
}

#[derive(PartialEq, Eq, Hash)]
enum Node {
    State(Box<[u8]>),
    /// The middle of a step, which goes on by this edge.
    InStep(Edge),
}

pub(super) struct Graph<'m, E: 'static> {
    scheduler: &'m Scheduler,
    stepper: Stepper<'m, ()>,
    recording: Recording<'m, E>,
    bounds: &'m [Bound],
    reader: Reader<'m>,
    limits: &'m Limits<'m>,
    /// What says how far time may leap, if it may.
    clock: Option<&'m Clock>,
    batch: Batch,
    events: IndexSet<E, DefaultHashBuilder>,
    nodes: IndexSet<Node, DefaultHashBuilder>,
    pub(super) initial: Vec<NodeId>,
    /// Where the edges of each node are, once it is expanded.
    spans: Vec<Option<Range<usize>>>,
    edges: Vec<Edge>,
    states: usize,
    state_bytes: usize,
    work: usize,
    gap: Option<Reason>,
    met_bound: Option<&'m str>,
}

impl<'m, E: Value> Graph<'m, E> {
    pub(super) fn new(
        scheduler: &'m Scheduler,
        bounds: &'m [Bound],
        limits: &'m Limits<'m>,
        clock: Option<&'m Clock>,
    ) -> Self {
        Self {
            scheduler,
            stepper: Stepper::new(scheduler, ()),
            recording: Recording::of(scheduler.machine()),
            bounds,
            reader: Reader::new(scheduler),
            limits,
            clock,
            batch: Batch::default(),
            events: IndexSet::default(),
            nodes: IndexSet::default(),
            initial: Vec::new(),
            spans: Vec::new(),
            edges: Vec::new(),
            states: 0,
            state_bytes: 0,
            work: 0,
            gap: None,
            met_bound: None,
        }
    }

    /// Adds the initial states.
    pub(super) fn start(&mut self) -> Result<(), Stop> {
        self.stepper.initial(&mut self.batch);
        self.initial = (0..self.batch.len()).map(|index| self.add_step(index).target).collect();
        if self.batch.has_broken_step() { Err(Reason::RunTimeError.into()) } else { Ok(()) }
    }

    pub(super) fn stream(&self) -> &str {
        self.recording.stream
    }

    pub(super) fn states(&self) -> usize {
        self.states
    }

    pub(super) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Why some expanded state lacks a step that the model has, if one does.
    pub(super) fn gap(&self) -> Option<Reason> {
        self.gap.clone()
    }

    /// The first bound that has kept a state from being expanded.
    pub(super) fn met_bound(&self) -> Option<Reason> {
        self.met_bound.map(|name| Reason::Bound(name.to_owned()))
    }

    pub(super) fn event_id(&mut self, event: &E) -> EventId {
        EventId(self.events.get_index_of(event).unwrap_or_else(|| self.events.insert_full(event.clone()).0) as u32)
    }

    pub(super) fn events(&self, ids: impl IntoIterator<Item = EventId>) -> Vec<E> {
        ids.into_iter().map(|id| self.events[id.0 as usize].clone()).collect()
    }

    /// Counts a unit of work, of a search that holds so many bytes `besides` the graph.
    pub(super) fn poll(&mut self, besides: usize) -> Result<(), Stop> {
        self.work += 1;
        if self.work.is_multiple_of(POLL_INTERVAL) {
            let in_nodes =
                self.nodes.len() * (size_of::<Node>() + size_of_val(&self.spans[0]) + size_of::<[usize; 4]>());
            let memory = besides + in_nodes + self.state_bytes + size_of_val(&self.edges[..]);
            // Where there is no room, this stops the check.
            watchdog::has_room_for(memory);
            let mut statistics = Statistics::default();
            (statistics.states, statistics.transitions) = (self.states, self.edges.len() as u64);
            statistics.memory = memory;
            self.limits.poll(|| statistics)?;
        }
        Ok(())
    }

    /// Whether a search may keep so many `states`.
    pub(super) fn admit(&self, states: usize) -> Result<(), Stop> {
        // Ids have 32 bits, and one expansion adds far fewer than the other half.
        let limit = self.limits.settings.max_states.unwrap_or(usize::MAX).min(i32::MAX as usize);
        if states > limit { Err(Reason::StateLimit(limit).into()) } else { Ok(()) }
    }

    /// The edges of a node that is expanded.
    pub(super) fn edges(&self, node: NodeId) -> &[Edge] {
        &self.edges[self.spans[node.0 as usize].clone().expect("the node is expanded")]
    }

    /// The edge on which the step goes on, if `node` is in the middle of one.
    pub(super) fn rest_of_step(&self, node: NodeId) -> Option<Edge> {
        if let Node::InStep(edge) = self.nodes[node.0 as usize] { Some(edge) } else { None }
    }

    /// Finds the edges of `node`, unless they are known.
    pub(super) fn expand(&mut self, node: NodeId) -> Result<(), Stop> {
        if self.spans[node.0 as usize].is_some() {
            return Ok(());
        }
        self.admit(self.states)?;
        let start = self.edges.len();
        match self.rest_of_step(node) {
            Some(edge) => self.edges.push(edge),
            None if self.is_within_bounds(node)? => self.take_steps(node)?,
            None => {}
        }
        self.spans[node.0 as usize] = Some(start..self.edges.len());
        let sound = self.clock.and_then(|clock| clock.stride(TimeVisibility::Order)?.ok()).unwrap_or(1);
        if sound == self.scheduler.stride { Ok(()) } else { Err(Stop::Stride(sound)) }
    }

    fn is_within_bounds(&mut self, node: NodeId) -> Result<bool, Stop> {
        if !self.bounds.is_empty() {
            self.reader.load(self.nodes[node.0 as usize].state());
        }
        for Bound { name, predicate } in self.bounds {
            let broken = |fault| Reason::Failure { culprit: format!("the bound `{name}`"), fault };
            if !self.reader.ask(predicate).map_err(broken)? {
                self.met_bound.get_or_insert(name);
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn take_steps(&mut self, node: NodeId) -> Result<(), Stop> {
        self.batch.clear();
        self.stepper.expand(self.nodes[node.0 as usize].state(), &mut self.batch);
        if let Some(cutoff) = watchdog::stopped() {
            return Err(cutoff.into());
        }
        // An `atomic!` that never ends has no successor in which to find its events.
        if self.gap.is_none() && (self.batch.has_broken_step() || self.batch.endless) {
            self.gap = Some(self.why_broken(node));
        }
        for index in 0..self.batch.len() {
            let edge = self.add_step(index);
            self.edges.push(edge);
        }
        Ok(())
    }

    fn why_broken(&self, node: NodeId) -> Reason {
        let mut expansion = Expansion::new(self.scheduler);
        expansion.expand(self.nodes[node.0 as usize].state(), Window::head(0));
        let failure = expansion.log().failures.iter().find_map(|(mark, fault)| Some((mark.command?, fault.clone())));
        match failure.filter(|(_, fault)| fault.finding() != Finding::Limit(Limit::Operations)) {
            Some((command, fault)) => Reason::Failure { culprit: self.scheduler.machine.cite(command), fault },
            None => Reason::StepTooLong,
        }
    }

    /// The first edge of the step with this `index` in the batch.
    fn add_step(&mut self, index: usize) -> Edge {
        let mut state = Box::<[u8]>::from(self.batch.state(index));
        let backwards = self.recording.take(&mut state);
        let mut edge = Edge { event: None, target: self.add(Node::State(state)) };
        for event in backwards {
            let target = if edge.event.is_some() { self.add(Node::InStep(edge)) } else { edge.target };
            edge = Edge { event: Some(self.event_id(event)), target };
        }
        edge
    }

    fn add(&mut self, node: Node) -> NodeId {
        let (index, is_new) = self.nodes.insert_full(node);
        if is_new {
            self.spans.push(None);
            if let Node::State(state) = &self.nodes[index] {
                (self.states, self.state_bytes) = (self.states + 1, self.state_bytes + state.len());
            }
        }
        NodeId(index as u32)
    }

    /// The trace of `path`, up to the end of the step in which that ends.
    pub(super) fn trace(&self, path: &Path, ending: Ending) -> Result<Trace, Reason> {
        let state = |mut node: NodeId| {
            while let Some(edge) = self.rest_of_step(node) {
                node = edge.target;
            }
            self.nodes[node.0 as usize].state()
        };
        let firsts = path.edges.iter().filter(|&&(source, _)| self.rest_of_step(source).is_none());
        let steps = firsts.map(|&(source, index)| (index, state(self.edges(source)[index as usize].target)));
        Ok(path::replay(self.scheduler, state(path.start), steps, |state| _ = self.recording.take(state), ending)?)
    }
}

impl Node {
    fn state(&self) -> &[u8] {
        let Self::State(state) = self else { unreachable!("only the nodes between steps are read as states") };
        state
    }
}
