//! A picture of every state and step of a small model.

use indexmap::IndexMap;

use crate::machine::error::ConfigError;
use crate::machine::fault::Fault;
use crate::machine::graph::{BAD, DotBuilder, FINAL, Graph};
use crate::machine::scheduler::Scheduler;
use crate::machine::state::State;
use crate::machine::step::Step;
use crate::machine::values::equations;
use crate::property::Negation;
use crate::property::problem::{Kind, Problem};
use crate::trace::simulation::Halt;

impl Graph {
    /// The most states in a picture. Graphviz is slow beyond this, and a reader is lost long before.
    pub const MAX_STATES: usize = 500;
    /// The most steps in a picture.
    pub const MAX_STEPS: usize = 5000;
}

impl Problem {
    /// The plain state graph, which is that of a search with no reductions and no properties.
    ///
    /// # Errors
    /// If it is too large to draw.
    pub fn state_graph(&self) -> Result<Graph, ConfigError> {
        let scheduler = Scheduler::new(self.machine.clone());
        let mut graph = StateGraph { dot: DotBuilder::new("states"), states: IndexMap::new(), failures: 0 };
        for (state, halt) in scheduler.starts() {
            let node = match halt {
                Some(halt) => graph.failure(&halt),
                None => graph.node(state)?,
            };
            graph.dot.start(node);
        }

        let (mut from, mut steps) = (0, 0);
        while let Some((_, state)) = graph.states.get_index(from) {
            let (menu, mut label) = (scheduler.menu(state), describe(state));
            steps += menu.entries().len();
            if steps > Graph::MAX_STEPS {
                return Err(too_large(Graph::MAX_STEPS, "steps"));
            }
            let style = match menu.halt() {
                None => None,
                Some(Halt::ValidEnd) => Some(FINAL),
                Some(halt) => {
                    label.push(halt.to_string());
                    Some(BAD)
                }
            };
            graph.dot.node(from, &label, style.as_slice());
            // A search steps over a failing assertion, and so does the picture.
            for entry in menu.entries().iter().filter(|entry| !entry.fault().is_some_and(Fault::is_assertion)) {
                let to = match menu.arrival(entry) {
                    (_, Some(halt @ Halt::Failed(_))) => graph.failure(&halt),
                    (state, _) => graph.node(state)?,
                };
                let style = (entry.fault().is_some() || entry.steps_over_failure()).then_some(BAD);
                graph.dot.edge((from, to), &statements(&menu.step(entry)), style.as_slice());
            }
            from += 1;
        }
        Ok(graph.dot.finish())
    }
}

/// The states that have been met. The index of each is its node.
struct StateGraph {
    dot: DotBuilder,
    states: IndexMap<Vec<u8>, State>,
    failures: usize,
}

impl StateGraph {
    fn node(&mut self, state: State) -> Result<usize, ConfigError> {
        let (node, _) = self.states.insert_full(state.bytes().to_vec(), state);
        if node < Graph::MAX_STATES { Ok(node) } else { Err(too_large(Graph::MAX_STATES, "states")) }
    }

    /// A node that is no state, for a run-time error to lead to.
    fn failure(&mut self, halt: &Halt) -> usize {
        self.failures += 1;
        self.dot.node(Graph::MAX_STATES + self.failures, &[halt.to_string()], &["shape=octagon", BAD]);
        Graph::MAX_STATES + self.failures
    }
}

fn too_large(limit: usize, what: &str) -> ConfigError {
    ConfigError::Design(format!("the model has more than {limit} {what}, which is too many to draw: make it smaller"))
}

fn describe(state: &State) -> Vec<String> {
    let processes = state.processes().enumerate().map(|(pid, process)| {
        let location =
            state.position(process).map_or_else(|| "has finished".to_owned(), |it| format!("at line {}", it.line));
        let head = format!("{} {location}", state.process_name(pid));
        [vec![head], equations(state.local_values(process))].concat().join(", ")
    });
    equations(state.global_values()).into_iter().chain(processes).collect()
}

/// The first few statements of a step, since an `atomic` run can have any number.
fn statements(step: &Step) -> Vec<String> {
    const SHOWN: usize = 6;
    let lines = step.lines.iter().take(SHOWN).map(|line| format!("{}: {}", line.process, line.text));
    lines.chain((step.lines.len() > SHOWN).then(|| "...".to_owned())).collect()
}

impl Problem {
    /// The automaton of each `#[proctype]`.
    pub fn function_graphs(&self) -> Vec<Graph> {
        self.machine.front.graphs(&self.machine)
    }

    /// For each formula, the automaton that accepts the runs which violate it.
    ///
    /// # Errors
    /// If a formula is too large.
    pub fn formula_graphs(&self) -> Result<Vec<Graph>, ConfigError> {
        let graphs = self.properties.iter().filter_map(|property| {
            let (name, Kind::Ltl(formula)) = (property.name.clone(), &property.kind) else { return None };
            Some(match Negation::automaton(formula) {
                Ok((automaton, propositions)) => Ok(Graph { dot: automaton.dot(&name, &propositions), name }),
                Err(cause) => Err(ConfigError::TooLarge { name, cause: std::sync::Arc::new(cause) }),
            })
        });
        graphs.collect()
    }
}
