//! Random programs, whose logs are also listed by brute force, by an interpreter that shares nothing with the checker.

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;
use spin_dsl::Events;
use spin_dsl::prelude::*;

use super::emitted;

const EVENTS: u8 = 3;

/// The longest log that is tried.
const LENGTH: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Instruction {
    Emit(u8),
    /// Reads the variable, and then emits what it has read.
    Report,
    Set(u8),
    Await(u8),
    /// Goes on, or to this address.
    Branch(usize),
    /// In one step, emits the variable, sets it to this, and emits one of two events.
    Swap(u8, [u8; 2]),
}
use Instruction::*;

#[derive(Debug)]
struct Program {
    initial: Vec<u8>,
    processes: Vec<Vec<Instruction>>,
}

#[proctype]
fn interpret(code: Vec<Instruction>, variable: Shared<u8>, events: Events<u8>) {
    let mut address = 0;
    while address < code.len() {
        let instruction = code[address];
        address += 1;
        match instruction {
            Emit(event) => events.emit(event),
            Report => {
                let seen = *variable;
                events.emit(seen);
            }
            Set(value) => *variable = value,
            Await(value) => wait!(*variable == value),
            Branch(target) => address = choose!([address, target]),
            Swap(value, options) => atomic! {
                events.emit(*variable);
                *variable = value;
                events.emit(choose!(options));
            },
        }
    }
}

/// The variable, each process's address and what it has read, and what the running step has yet to emit.
type Configuration = (u8, Vec<(usize, Option<u8>)>, Option<u8>);

impl Program {
    fn random(random: &mut Rng) -> Self {
        let process = |random: &mut Rng| {
            let len = random.usize(2..6);
            let instruction = |_| match (random.u8(..9), random.u8(..EVENTS)) {
                (0 | 1, value) => Emit(value),
                (2, _) => Report,
                (3, value) => Set(value),
                (4 | 5, value) => Await(value),
                (6, value) => Swap(value, [random.u8(..EVENTS), random.u8(..EVENTS)]),
                _ => Branch(random.usize(..=len)),
            };
            (0..len).map(instruction).collect()
        };
        Self { initial: Vec::from_iter(0..random.u8(1..3)), processes: vec![process(random), process(random)] }
    }

    fn model(&self) -> (Model, Events<u8>) {
        let mut model = Model::new();
        let (variable, events) = (model.shared_any("variable", self.initial.clone()), model.events("log"));
        self.processes.iter().for_each(|code| _ = model.spawn(interpret(code.clone(), variable, events)));
        (model, events)
    }

    fn moves(&self, (variable, processes, pending): &Configuration) -> Vec<(Option<u8>, Configuration)> {
        if pending.is_some() {
            return vec![(*pending, (*variable, processes.clone(), None))];
        }
        let mut moves = Vec::new();
        for (pid, &(address, seen)) in processes.iter().enumerate() {
            let mut add = |event, variable, process, pending| {
                let mut processes = processes.clone();
                processes[pid] = process;
                moves.push((event, (variable, processes, pending)));
            };
            let next = (address + 1, None);
            match self.processes[pid].get(address).copied() {
                Some(Emit(event)) => add(Some(event), *variable, next, None),
                Some(Report) if seen.is_none() => add(None, *variable, (address, Some(*variable)), None),
                Some(Report) => add(seen, *variable, next, None),
                Some(Set(value)) => add(None, value, next, None),
                Some(Await(value)) if value == *variable => add(None, value, next, None),
                Some(Branch(target)) => {
                    [next, (target, None)].into_iter().for_each(|it| add(None, *variable, it, None))
                }
                Some(Swap(value, last)) => last.into_iter().for_each(|it| add(Some(*variable), value, next, Some(it))),
                Some(Await(_)) | None => {}
            }
        }
        moves
    }

    /// All that some run has emitted at some point, as far as `keep` leaves it. Where that gives `None`, a run is dropped.
    fn words(&self, keep: impl Fn(Vec<u8>) -> Option<Vec<u8>>) -> BTreeSet<Vec<u8>> {
        let start = |&value| ((value, vec![(0, None); self.processes.len()], None), Vec::new());
        let mut open = Vec::from_iter(self.initial.iter().map(start));
        let mut seen: HashSet<_> = open.iter().cloned().collect();
        while let Some((configuration, word)) = open.pop() {
            for (event, next) in self.moves(&configuration) {
                let reached = keep(word.iter().copied().chain(event).collect()).map(|word| (next, word));
                open.extend(reached.filter(|it| seen.insert(it.clone())));
            }
        }
        seen.into_iter().map(|(_, word)| word).collect()
    }
}

/// Every start of an interleaving of `logs`, with how much of each it takes.
fn interleavings(logs: &[Vec<u8>], cut: Vec<usize>, word: Vec<u8>) -> Vec<(Vec<usize>, Vec<u8>)> {
    let mut all = Vec::new();
    for log in (0..logs.len()).filter(|&log| cut[log] < logs[log].len()) {
        let (mut cut, mut word) = (cut.clone(), word.clone());
        word.push(logs[log][cut[log]]);
        cut[log] += 1;
        all.extend(interleavings(logs, cut, word));
    }
    all.push((cut, word));
    all
}

#[test]
fn verdicts_and_mismatches_are_those_of_brute_force() {
    // How often each verdict comes, for one log and for several.
    let mut counts = [[0; 2]; 2];
    for seed in 0..50 {
        let random = &mut Rng::with_seed(seed);
        let program = Program::random(random);
        let ((model, events), language) = (program.model(), program.words(|it| (it.len() <= LENGTH).then_some(it)));
        for nodes in [1, 1, 2, 3] {
            let longest = language.iter().map(Vec::len).max().unwrap();
            let mut word =
                random.choice(Vec::from_iter(language.iter().filter(|it| it.len() == longest))).unwrap().clone();
            if word.is_empty() || random.u8(..4) > 0 {
                word.insert(random.usize(..=word.len()), random.u8(..EVENTS));
                word.truncate(LENGTH);
            }
            let mut logs = vec![Vec::new(); nodes];
            word.iter().for_each(|&event| logs[random.usize(..nodes)].push(event));

            let result = model.conformance_by_node(events, logs.clone());
            let context = format!("seed {seed}: {program:?} on {logs:?}\n{result}");
            let mut matches = interleavings(&logs, vec![0; nodes], Vec::new());
            matches.retain(|(_, word)| language.contains(word));
            let matched = matches.iter().map(|(_, word)| word.len()).max().unwrap();
            let holds = matched == word.len();
            counts[usize::from(nodes > 1)][usize::from(holds)] += 1;
            assert_eq!(result.verdict(), if holds { Verdict::Holds } else { Verdict::Violated }, "{context}");
            let Some(mismatch) = result.mismatch() else { continue };

            assert_eq!(mismatch.index(), matched, "{context}");
            let mut prefix = Vec::from_iter(emitted(mismatch.trace()).iter().map(|it| it.parse::<u8>().unwrap()));
            assert!(language.contains(&prefix) && prefix.len() <= matched + 1, "{context}");
            prefix.truncate(matched);
            assert!(matches.contains(&(mismatch.positions().to_vec(), prefix.clone())), "{context}");
            let allowed = (0..EVENTS).filter(|&event| language.contains(&[&prefix[..], &[event]].concat()));
            assert_eq!(BTreeSet::from_iter(mismatch.allowed().to_vec()), allowed.collect(), "{context}");
        }
    }
    assert!(counts.as_flattened().iter().all(|&count| count >= 10), "{counts:?}");
}

#[test]
fn scenarios_are_runs_and_cover_what_brute_force_finds() {
    for seed in 100..160 {
        let program = Program::random(&mut Rng::with_seed(seed));
        let (model, events) = program.model();
        let latest = program.words(|word| Some(word[word.len().saturating_sub(2)..].to_vec()));
        let Ok(runs) = model.checker().try_scenarios(events) else {
            assert_eq!(latest, BTreeSet::from([vec![]]), "seed {seed}: {program:?}");
            continue;
        };
        let context = format!("seed {seed}: {program:?} gives {runs:?}");
        let pairs: BTreeSet<_> = runs.iter().flat_map(|run| run.windows(2)).map(<[u8]>::to_vec).collect();
        assert_eq!(pairs, latest.iter().filter(|it| it.len() == 2).cloned().collect(), "{context}");
        assert_eq!(BTreeSet::from_iter(runs.concat()), latest.into_iter().flatten().collect(), "{context}");
        for run in &runs {
            assert!(program.words(|word| run.starts_with(&word).then_some(word)).contains(run), "{context}");
        }
    }
}
