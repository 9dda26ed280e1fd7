//! Random formulas on random models, against a checker that shares nothing with ours.
//!
//! A model is one variable and a few processes that loop over guarded assignments to it. The reference guesses the
//! truth of every temporal subformula in every state (Lichtenstein and Pnueli, 1985), and tries every set of values as
//! the one that a run visits for ever.

use std::fmt::{self, Write};

use fastrand::Rng;
use spin_dsl::Trace;
use spin_dsl::ltl::{Format, Ltl, translate};
use spin_dsl::prelude::*;

use crate::support::seeds;

const VALUES: usize = 4;
const SETTINGS: [Fairness; 3] = [Fairness::None, Fairness::Weak, Fairness::Strong];

/// Subformulas, operands first. An atom is the set of values in which it is true.
struct Formula(Vec<Node>);

#[derive(Clone, Copy)]
enum Node {
    Atom(u8),
    Apply(&'static str, usize, usize),
}

impl Formula {
    fn random(rng: &mut Rng) -> Self {
        let mut this = Self(Vec::new());
        let size = rng.usize(1..=5);
        this.grow(size, rng);
        this
    }

    fn grow(&mut self, size: usize, rng: &mut Rng) -> usize {
        let operator = rng.choice(["[]", "<>", "[]", "<>", "<>", "X", "!", "&&", "||", "->", "<->", "U", "W", "V"]);
        let node = match operator.unwrap() {
            _ if size == 0 => Node::Atom(rng.u8(1..15)),
            operator @ ("[]" | "<>" | "X" | "!") => {
                let operand = self.grow(size - 1, rng);
                Node::Apply(operator, operand, operand)
            }
            operator => {
                let left = rng.usize(..size);
                Node::Apply(operator, self.grow(left, rng), self.grow(size - 1 - left, rng))
            }
        };
        self.0.push(node);
        self.0.len() - 1
    }

    fn text(&self, index: usize) -> String {
        match self.0[index] {
            Node::Atom(set) => format!("((({set} >> x) & 1) == 1)"),
            Node::Apply(operator, a, b) if a == b => format!("({operator} {})", self.text(a)),
            Node::Apply(operator, a, b) => format!("({} {operator} {})", self.text(a), self.text(b)),
        }
    }

    /// The truth of each subformula, as bits, where the variable is `x` and those of the next state are `later`.
    fn truths(&self, x: usize, later: u32) -> u32 {
        self.0.iter().enumerate().fold(0, |now, (index, &node)| {
            let value = match node {
                Node::Atom(set) => set >> x & 1 == 1,
                Node::Apply(operator, left, right) => {
                    let (a, b, again) = (bit(now, left), bit(now, right), bit(later, index));
                    match operator {
                        "!" => !a,
                        "X" => bit(later, left),
                        "&&" => a && b,
                        "||" => a || b,
                        "->" => !a || b,
                        "<->" => a == b,
                        "[]" => a && again,
                        "<>" => a || again,
                        "V" => b && (a || again),
                        _ => b || a && again,
                    }
                }
            };
            now | u32::from(value) << index
        })
    }

    /// Whether a cycle through states with these truths keeps every promise that they make.
    fn is_fulfilled_by(&self, cycle: &[u32]) -> bool {
        self.0.iter().enumerate().all(|(index, &node)| {
            cycle.iter().any(|&now| match node {
                Node::Apply("<>" | "U", _, b) => !bit(now, index) || bit(now, b),
                Node::Apply("[]" | "V", _, b) => bit(now, index) || !bit(now, b),
                Node::Apply("W", a, b) => bit(now, index) || !bit(now, a) && !bit(now, b),
                _ => true,
            })
        })
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(self.0.len() - 1))
    }
}

fn bit(bits: u32, index: usize) -> bool {
    bits >> index & 1 == 1
}

/// In the states of the set `guard`, `process` can set the variable to `value`.
#[derive(Clone, Copy)]
struct Choice {
    process: usize,
    guard: u32,
    value: usize,
}

/// A fairness constraint: some choices, as bits, and how fair a run must be to them.
type Constraint = (u32, Fairness);

/// A value, the choice that leaves it unless the run has stopped, and the next value.
type Step = (usize, Option<usize>, usize);

struct System {
    processes: usize,
    choices: Vec<Choice>,
}

impl System {
    fn random(rng: &mut Rng) -> Self {
        let (processes, mut choices) = (rng.usize(2..=3), Vec::new());
        for process in 0..processes {
            for _ in 0..rng.usize(1..=2) {
                choices.push(Choice { process, guard: rng.u32(1..16), value: rng.usize(..VALUES) });
            }
        }
        Self { processes, choices }
    }

    /// The choice with index `i` is on line `i + 2`.
    fn text(&self) -> String {
        let mut text = "byte x;".to_owned();
        for (index, &Choice { process, guard, value }) in self.choices.iter().enumerate() {
            if index == 0 || self.choices[index - 1].process != process {
                write!(text, "{} active proctype p{process}() {{ do", if index == 0 { "" } else { " od }" }).unwrap();
            }
            write!(text, "\n:: o{index}: atomic {{ ({guard} >> x) & 1 -> x = {value} }}").unwrap();
        }
        text + " od }\n"
    }

    fn choices(&self, wanted: impl Fn(&Choice) -> bool) -> u32 {
        self.choices.iter().enumerate().map(|(index, choice)| u32::from(wanted(choice)) << index).sum()
    }

    fn steps(&self, x: usize) -> Vec<Step> {
        let enabled = self.choices.iter().enumerate().filter(|(_, choice)| bit(choice.guard, x));
        let steps: Vec<_> = enabled.map(|(index, choice)| (x, Some(index), choice.value)).collect();
        if steps.is_empty() { vec![(x, None, x)] } else { steps }
    }

    fn is_fair(&self, cycle: &[Step], constraints: &[Constraint]) -> bool {
        constraints.iter().all(|&(choices, fairness)| {
            let is_enabled = |&(x, ..): &Step| self.choices(|choice| bit(choice.guard, x)) & choices != 0;
            let is_owed = match fairness {
                Fairness::None => false,
                Fairness::Weak => cycle.iter().all(is_enabled),
                Fairness::Strong => cycle.iter().any(is_enabled),
            };
            !is_owed || cycle.iter().any(|&(_, choice, _)| choice.is_some_and(|index| bit(choices, index)))
        })
    }
}

/// Whether some fair run from position 0 violates `formula`. A position has a value, and steps to other positions.
fn has_bad_run(formula: &Formula, positions: &[Vec<(Step, usize)>], is_fair: impl Fn(&[Step]) -> bool) -> bool {
    let value = |position: usize| positions[position][0].0.0;
    let mut nodes = Vec::new();
    for position in 0..positions.len() {
        nodes.extend((0..1 << formula.0.len()).map(|later| (position, formula.truths(value(position), later))));
        nodes.sort_unstable();
        nodes.dedup();
    }
    let edges_of = |&(position, now): &(usize, u32)| {
        let fits = |&(_, &(_, later)): &(usize, &(usize, u32))| formula.truths(value(position), later) == now;
        let targets: Vec<_> = nodes.iter().enumerate().filter(fits).collect();
        let pairs = positions[position].iter().flat_map(|step| targets.iter().map(move |target| (step, target)));
        pairs.filter(|((_, next), (_, node))| node.0 == *next).map(|(step, target)| (step.0, target.0)).collect()
    };
    let edges: Vec<Vec<(Step, usize)>> = nodes.iter().map(edges_of).collect();
    // The nodes that one or more steps among the `allowed` values lead to.
    let reach = |mut pending: Vec<usize>, allowed: u32| {
        let mut reached = vec![false; nodes.len()];
        while let Some(node) = pending.pop() {
            let inside = edges[node].iter().filter(|((from, _, to), _)| bit(allowed, *from) && bit(allowed, *to));
            pending.extend(inside.map(|&(_, to)| to).filter(|&to| !std::mem::replace(&mut reached[to], true)));
        }
        reached
    };

    let all = 0..nodes.len();
    let starts = all.clone().filter(|&it| nodes[it].0 == 0 && !bit(nodes[it].1, formula.0.len() - 1));
    let reachable = reach(starts.collect(), !0);
    (1..1 << VALUES).any(|allowed| {
        let leads: Vec<_> = all.clone().map(|node| reach(vec![node], allowed)).collect();
        all.clone().filter(|&node| reachable[node] && leads[node][node]).any(|node| {
            let members: Vec<_> = all.clone().filter(|&it| leads[node][it] && leads[it][node]).collect();
            let inside = members.iter().flat_map(|&it| &edges[it]).filter(|(_, to)| members.contains(to));
            formula.is_fulfilled_by(&members.iter().map(|&it| nodes[it].1).collect::<Vec<_>>())
                && is_fair(&inside.map(|&(step, _)| step).collect::<Vec<_>>())
        })
    })
}

/// A counterexample must be a run of the system that violates the formula, and be fair if it is infinite.
fn check_trace(trace: &Trace, system: &System, formula: &Formula, constraints: &[Constraint]) -> bool {
    let values: Vec<_> = trace.states().map(|state| state.int("x") as usize).collect();
    let choices = trace.steps().iter().map(|step| Some(step.lines[0].position.line as usize - 2));
    let mut steps: Vec<Step> = values.windows(2).zip(choices).map(|(x, choice)| (x[0], choice, x[1])).collect();
    let (start, last) = (trace.cycle_start().unwrap_or(trace.len()), values[trace.len()]);
    if trace.cycle_start() == Some(trace.len()) {
        steps.push((last, None, last));
    }
    let is_run = values[0] == 0 && values[start] == last && steps.iter().all(|it| system.steps(it.0).contains(it));
    if trace.cycle_start().is_none() {
        steps.push((last, None, last));
    }
    let next = (1..steps.len()).chain([start]);
    let positions: Vec<_> = steps.iter().zip(next).map(|(&step, next)| vec![(step, next)]).collect();
    is_run
        && has_bad_run(formula, &positions, |_| true)
        && (trace.cycle_start().is_none() || system.is_fair(&steps[start..], constraints))
}

#[test]
fn verdicts_and_counterexamples_agree_with_a_naive_checker() {
    // How often the verdict was each one, and how often weak and then strong fairness changed it.
    let (mut verdicts, mut decisive) = ([0; 2], [0; 2]);
    for seed in seeds(200) {
        let rng = &mut Rng::with_seed(seed);
        let (system, formula) = (System::random(rng), Formula::random(rng));
        let claim = translate(&format!("!{formula}"), Format::Never).unwrap();
        let mut model = Model::from_promela(&(system.text() + &claim)).unwrap();
        model.ltl("formula", Ltl::from_promela(&formula.to_string()));
        let positions: Vec<Vec<_>> =
            (0..VALUES).map(|x| system.steps(x).into_iter().map(|step| (step, step.2)).collect()).collect();

        // The last round has a setting for each process and each option.
        let violated = [0, 1, 2, 3].map(|round| {
            let mut checker = model.checker().audit().only(["formula", "never_0"]);
            let mut constraints = Vec::new();
            for process in 0..system.processes {
                let fairness = SETTINGS[if round < 3 { round } else { rng.usize(..3) }];
                constraints.push((system.choices(|choice| choice.process == process), fairness));
                checker = match round {
                    3 => checker.process_fairness(format!("p{process}"), fairness),
                    _ => checker.fairness(fairness),
                };
            }
            for index in (0..system.choices.len()).filter(|_| round == 3) {
                constraints.push((1 << index, SETTINGS[rng.usize(..3)]));
                checker = checker.option_fairness(format!("o{index}"), constraints[constraints.len() - 1].1);
            }

            let report = checker.run();
            let case = || format!("seed {seed}, {constraints:?}\n{formula}\n{}{report}", system.text());
            let violated = has_bad_run(&formula, &positions, |cycle| system.is_fair(cycle, &constraints));
            for property in report.properties() {
                assert_eq!(property.verdict(), if violated { Verdict::Violated } else { Verdict::Holds }, "{}", case());
                assert!(
                    property.trace().is_none_or(|it| check_trace(it, &system, &formula, &constraints)),
                    "{}",
                    case()
                );
            }
            verdicts[usize::from(violated)] += 1;
            violated
        });
        (0..2).for_each(|round| decisive[round] += usize::from(violated[round] != violated[round + 1]));
    }
    assert!(verdicts.iter().chain(&decisive).all(|&count| count > 0), "too tame: {verdicts:?}, {decisive:?}");
}
