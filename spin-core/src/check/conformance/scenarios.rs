//! Covers every event of a model, and every pair that can follow each other, with a greedy tour.
//!
//! A run goes on to the nearest thing that is not covered, and the next run starts only when none is in its reach.

use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::Stop;
use super::graph::{EventId, Graph, NodeId};
use crate::front::rust::Value;

/// A node, and the latest event on the way to it.
type Position = (NodeId, Option<EventId>);

/// What no run has covered yet.
#[derive(Default)]
struct Goals {
    events: HashSet<EventId>,
    /// The events that can follow each event. None of the sets is empty.
    followers: HashMap<EventId, HashSet<EventId>>,
}

/// The events of the runs.
pub(super) fn cover<E: Value>(graph: &mut Graph<'_, E>) -> Result<Vec<Vec<E>>, Stop> {
    let (mut goals, mut runs) = (Goals::of(graph)?, Vec::new());
    while !goals.is_empty() {
        let (mut run, mut sources) = (Vec::new(), graph.initial.clone());
        while let Some((events, end)) = goals.nearest(graph, &sources, run.last().copied())? {
            for event in events {
                goals.cover(run.last().copied(), event);
                run.push(event);
            }
            sources = vec![end];
        }
        assert!(!run.is_empty(), "every goal is within the reach of an initial state");
        runs.push(graph.events(run));
    }
    Ok(runs)
}

impl Goals {
    /// Expands the whole graph.
    fn of<E: Value>(graph: &mut Graph<'_, E>) -> Result<Self, Stop> {
        let (mut targets, mut expanded) = (IndexMap::<EventId, Vec<NodeId>>::new(), 0);
        while expanded < graph.node_count() {
            let node = NodeId(expanded as u32);
            graph.poll(0)?;
            graph.expand(node)?;
            if let Some(reason) = graph.gap() {
                return Err(reason.into());
            }
            for (event, target) in graph.edges(node).iter().filter_map(|edge| Some((edge.event?, edge.target))) {
                targets.entry(event).or_default().push(target);
            }
            expanded += 1;
        }
        let mut goals = Self::default();
        for (event, targets) in targets {
            goals.events.insert(event);
            let (mut closure, mut visited) = (IndexSet::<_, DefaultHashBuilder>::from_iter(targets), 0);
            while let Some(&node) = closure.get_index(visited) {
                graph.poll(closure.len() * size_of::<[usize; 4]>())?;
                for edge in graph.edges(node) {
                    match edge.event {
                        Some(follower) => goals.followers.entry(event).or_default().insert(follower),
                        None => closure.insert(edge.target),
                    };
                }
                visited += 1;
            }
        }
        Ok(goals)
    }

    fn is_empty(&self) -> bool {
        self.events.is_empty() && self.followers.is_empty()
    }

    fn wants(&self, last: Option<EventId>, event: EventId) -> bool {
        self.events.contains(&event)
            || last.and_then(|it| self.followers.get(&it)).is_some_and(|it| it.contains(&event))
    }

    fn cover(&mut self, last: Option<EventId>, event: EventId) {
        self.events.remove(&event);
        if let Some(last) = last
            && self.followers.get_mut(&last).is_some_and(|it| it.remove(&event) && it.is_empty())
        {
            self.followers.remove(&last);
        }
    }

    /// The events of a shortest way from one of `sources`, after the event `last`, to the end of a step that covers a goal,
    /// and the state there.
    fn nearest<E: Value>(
        &self,
        graph: &mut Graph<'_, E>,
        sources: &[NodeId],
        last: Option<EventId>,
    ) -> Result<Option<(Vec<EventId>, NodeId)>, Stop> {
        // An event whose pairs are all covered need not tell positions apart.
        let position = |node, last: Option<EventId>| (node, last.filter(|it| self.followers.contains_key(it)));
        // Each position, with the index of the one before it and the event between them.
        let mut ways = IndexMap::<Position, Option<(usize, Option<EventId>)>, DefaultHashBuilder>::default();
        ways.extend(sources.iter().filter(|_| !self.is_empty()).map(|&node| (position(node, last), None)));
        let mut visited = 0;
        while let Some((&(node, last), _)) = ways.get_index(visited) {
            graph.poll(ways.len() * size_of::<[usize; 8]>())?;
            for &edge in graph.edges(node) {
                if edge.event.is_some_and(|event| self.wants(last, event)) {
                    let back = std::iter::successors(ways[visited], |&(before, _)| ways[before]);
                    let mut events = Vec::from_iter(back.filter_map(|(_, event)| event));
                    events.reverse();
                    let step = Vec::from_iter(std::iter::successors(Some(edge), |it| graph.rest_of_step(it.target)));
                    events.extend(step.iter().filter_map(|it| it.event));
                    return Ok(Some((events, step[step.len() - 1].target)));
                }
                ways.entry(position(edge.target, edge.event.or(last))).or_insert(Some((visited, edge.event)));
            }
            visited += 1;
        }
        Ok(None)
    }
}
