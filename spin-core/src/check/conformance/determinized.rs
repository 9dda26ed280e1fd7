//! The subset construction on a [`Graph`], carried out only along the logs, as in a lazy DFA.
//!
//! A *subset* is all the nodes that the model can be in just after some events. Its *closure* adds those that hidden steps
//! lead to. Transitions between subsets are cached, so an event costs one lookup wherever a log repeats itself.

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;

use super::Stop;
use super::graph::{EdgeId, EventId, Graph, NodeId, Path};
use crate::front::rust::Value;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SubsetId(u32);

impl SubsetId {
    pub(super) const INITIAL: Self = Self(0);
}

pub(super) struct Determinized<'g, 'm, E: 'static> {
    graph: &'g mut Graph<'m, E>,
    /// Each is sorted.
    subsets: IndexSet<Box<[NodeId]>, DefaultHashBuilder>,
    transitions: HashMap<(SubsetId, EventId), Option<SubsetId>>,
    closure: Closure,
    bytes: usize,
}

/// The latest closure.
#[derive(Default)]
struct Closure {
    of: Option<SubsetId>,
    /// Its nodes in breadth-first order, each with the hidden edge that has led to it.
    nodes: Vec<(NodeId, Option<EdgeId>)>,
    /// For each node of the graph, its index in `nodes` if it is there, and else anything.
    indices: Vec<u32>,
    /// The edges with an event that leave its nodes, and where they lead.
    exits: Vec<(EventId, NodeId, EdgeId)>,
}

impl Closure {
    fn entry(&self, node: NodeId) -> Option<&(NodeId, Option<EdgeId>)> {
        self.nodes.get(*self.indices.get(node.0 as usize)? as usize).filter(|entry| entry.0 == node)
    }

    fn add(&mut self, node: NodeId, way: Option<EdgeId>) {
        if self.entry(node).is_none() {
            self.indices.resize(self.indices.len().max(node.0 as usize + 1), 0);
            self.indices[node.0 as usize] = self.nodes.len() as u32;
            self.nodes.push((node, way));
        }
    }
}

impl<'g, 'm, E: Value> Determinized<'g, 'm, E> {
    pub(super) fn new(graph: &'g mut Graph<'m, E>) -> Self {
        let initial = graph.initial.clone();
        let mut this = Self {
            graph,
            subsets: IndexSet::default(),
            transitions: HashMap::new(),
            closure: Closure::default(),
            bytes: 0,
        };
        this.add(initial);
        this
    }

    /// Counts a unit of work, of a search that holds so many `states` of its own, in so many `bytes`.
    pub(super) fn poll(&mut self, states: usize, bytes: usize) -> Result<(), Stop> {
        self.graph.admit(states.max(self.subsets.len()))?;
        self.graph.poll(self.bytes + bytes)
    }

    /// Where `event` leads from `subset`, if the model can emit it next.
    pub(super) fn next(&mut self, subset: SubsetId, event: EventId) -> Result<Option<SubsetId>, Stop> {
        if let Some(&known) = self.transitions.get(&(subset, event)) {
            return Ok(known);
        }
        let targets = Vec::from_iter(self.close(subset)?.exits.iter().filter(|it| it.0 == event).map(|it| it.1));
        let next = (!targets.is_empty()).then(|| self.add(targets));
        self.transitions.insert((subset, event), next);
        self.bytes += 2 * size_of::<(SubsetId, EventId, Option<SubsetId>)>();
        Ok(next)
    }

    fn add(&mut self, mut nodes: Vec<NodeId>) -> SubsetId {
        nodes.sort_unstable();
        nodes.dedup();
        let bytes = size_of_val(&nodes[..]) + size_of::<[usize; 8]>();
        let (index, is_new) = self.subsets.insert_full(nodes.into());
        self.bytes += if is_new { bytes } else { 0 };
        SubsetId(index as u32)
    }

    fn close(&mut self, subset: SubsetId) -> Result<&Closure, Stop> {
        let Self { graph, closure, .. } = self;
        if closure.of != Some(subset) {
            closure.of = None;
            closure.nodes.clear();
            closure.exits.clear();
            self.subsets[subset.0 as usize].iter().for_each(|&node| closure.add(node, None));
            let mut visited = 0;
            while let Some(&(node, _)) = closure.nodes.get(visited) {
                graph.poll(self.bytes + size_of_val(&closure.nodes[..]) + size_of_val(&closure.exits[..]))?;
                graph.expand(node)?;
                for (index, edge) in (0..).zip(graph.edges(node)) {
                    match edge.event {
                        Some(event) => closure.exits.push((event, edge.target, (node, index))),
                        None => closure.add(edge.target, Some((node, index))),
                    }
                }
                visited += 1;
            }
            closure.of = Some(subset);
        }
        Ok(closure)
    }

    /// The events that can follow `prefix`, which the model can emit, and a path that emits it.
    pub(super) fn explain(&mut self, prefix: &[EventId]) -> Result<(IndexSet<EventId>, Path), Stop> {
        let (mut sources, mut last) = (Vec::with_capacity(prefix.len()), SubsetId::INITIAL);
        for &event in prefix {
            sources.push(last);
            last = self.next(last, event)?.expect("the model can emit the prefix");
        }
        let allowed = self.close(last)?.exits.iter().map(|it| it.0).collect();

        // Every node of a subset is reached from some node of the one before, so the path is found from its end.
        let mut node = self.subsets[last.0 as usize][0];
        let (mut edges, mut known) = (Vec::new(), HashMap::<_, std::ops::Range<usize>>::new());
        for (&source, &event) in sources.iter().zip(prefix).rev() {
            self.poll(0, size_of_val(&edges[..]))?;
            if let Some(span) = known.get(&(source, event, node)) {
                edges.extend_from_within(span.clone());
            } else {
                let (closure, start) = (self.close(source)?, edges.len());
                let exit = closure.exits.iter().find(|it| (it.0, it.1) == (event, node)).map(|it| it.2);
                edges.extend(std::iter::successors(exit, |edge: &EdgeId| closure.entry(edge.0)?.1));
                known.insert((source, event, node), start..edges.len());
            }
            node = edges.last().expect("an edge has the event").0;
        }
        edges.reverse();
        Ok((allowed, Path { start: node, edges }))
    }
}
