use fastrand::Rng;
use spin_dsl::prelude::*;
use spin_dsl::{History, Invocation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Op {
    Push(u8),
    Pop,
}

fn queue(items: &mut Vec<u8>, op: &Op) -> u8 {
    match *op {
        Op::Push(item) => {
            items.push(item);
            0
        }
        Op::Pop if items.is_empty() => 0,
        Op::Pop => items.remove(0),
    }
}

/// A process, and the operation that it invokes or else the result that it gets.
type Event = (usize, Result<Op, u8>);

#[proctype]
fn actor(me: usize, events: Vec<Event>, turn: Shared<usize>, history: History<Op, u8>) {
    let mut call: Option<Invocation<Op, u8>> = None;
    for index in 0..events.len() {
        if events[index].0 == me {
            wait!(*turn == index);
            match events[index].1 {
                Ok(op) => call = Some(history.invoke(op)),
                Err(result) => call.take().unwrap().respond(result),
            }
            *turn += 1;
        }
    }
}

struct Operation {
    process: usize,
    op: Op,
    start: usize,
    response: Option<(usize, u8)>,
}

/// Tries every order of the operations that are `left`, of which the pending ones may be left out.
fn has_order(items: &[u8], left: &[&Operation], in_real_time: bool) -> bool {
    let precedes = |a: &Operation, b: &Operation| {
        a.response.is_some_and(|(end, _)| end < b.start) && (in_real_time || a.process == b.process)
    };
    left.iter().all(|it| it.response.is_none())
        || (0..left.len()).any(|index| {
            let (mut rest, mut items) = (left.to_vec(), items.to_vec());
            let next = rest.remove(index);
            let result = queue(&mut items, &next.op);
            !rest.iter().any(|it| precedes(it, next))
                && next.response.is_none_or(|(_, seen)| seen == result)
                && has_order(&items, &rest, in_real_time)
        })
}

fn is_allowed(events: &[Event], in_real_time: bool) -> bool {
    let mut operations = Vec::<Operation>::new();
    events.iter().enumerate().all(|(time, &(process, event))| {
        match event {
            Ok(op) => operations.push(Operation { process, op, start: time, response: None }),
            Err(result) => {
                operations.iter_mut().rfind(|it| it.process == process).unwrap().response = Some((time, result))
            }
        }
        has_order(&[], &Vec::from_iter(&operations), in_real_time)
    })
}

#[test]
fn both_checkers_agree_with_brute_force_on_random_histories() {
    let mut verdicts = std::collections::BTreeMap::<_, u32>::new();
    for seed in 0..150 {
        let (mut rng, mut pending) = (Rng::with_seed(seed), [None; 3]);
        let events = Vec::from_iter((0..11).map(|_| {
            let process = rng.usize(..3);
            let event = match pending[process].take() {
                None => Ok(*pending[process].insert(if rng.bool() { Op::Push(rng.u8(1..=2)) } else { Op::Pop })),
                Some(Op::Push(_)) => Err(0),
                Some(Op::Pop) => Err(rng.u8(..=2)),
            };
            (process, event)
        }));
        let mut model = Model::new();
        let histories =
            [model.linearizable("real", vec![], queue), model.sequentially_consistent("own", vec![], queue)];
        let turn = model.shared("turn", 0);
        let holds = [(0, "real"), (1, "own")].map(|(index, name)| {
            let mut model = model.clone();
            (0..3).for_each(|me| _ = model.spawn(actor(me, events.clone(), turn, histories[index])));
            model.checker().only([name]).reduce(false).threads(1).run().verdict() == Verdict::Holds
        });
        assert_eq!(holds, [true, false].map(|in_real_time| is_allowed(&events, in_real_time)), "{events:?}");
        *verdicts.entry(holds).or_default() += 1;
    }
    assert!(verdicts.len() == 3 && verdicts.values().all(|&count| count >= 5), "{verdicts:?}");
}

#[test]
fn a_violation_draws_the_operations() {
    let events = vec![(0, Ok(Op::Push(1))), (1, Ok(Op::Push(2))), (0, Err(0)), (0, Ok(Op::Pop)), (0, Err(0))];
    let mut model = Model::new();
    let (history, turn) = (model.linearizable("queue", vec![], queue), model.shared("turn", 0));
    (0..2).for_each(|me| _ = model.spawn(actor(me, events.clone(), turn, history)));
    let trace = model.check().assert_violated("queue").to_string();
    let drawing = "\
operations on `queue`:
  actor[0]  Push(1) → 0  ├─────┤
  actor[1]  Push(2)         ├────────╌ pending
  actor[0]  Pop → 0               ├──┤ ✗ cannot be placed
";
    assert!(trace.contains(drawing), "{trace}");
}

#[test]
fn the_drawing_has_the_operations_of_steps_that_are_left_out() {
    #[proctype]
    fn dawdler(clock: Shared<u16>, history: History<Op, u8>) {
        for result in [0, 9] {
            let call = history.invoke(Op::Pop);
            for _ in 0..200 {
                *clock += 1;
            }
            call.respond(result);
        }
    }
    let mut model = Model::new();
    let (history, clock) = (model.linearizable("queue", vec![], queue), model.shared("clock", 0));
    model.spawn(dawdler(clock, history));
    let trace = model.check().assert_violated("queue").to_string();
    let drawing = "\
  dawdler[0]  Pop → 0  ├──┤
  dawdler[0]  Pop → 9        ├──┤ ✗ cannot be placed
";
    assert!(trace.contains("lines left out") && trace.contains(drawing), "{trace}");
}

#[test]
fn an_operation_that_a_crash_cuts_off_may_take_effect() {
    #[proctype]
    fn user(op: Op, items: Shared<Vec<u8>>, history: History<Op, u8>) {
        let call = history.invoke(op);
        let result = queue(&mut items, &op);
        call.respond(result);
    }
    let mut model = Model::new();
    let (history, items) = (model.linearizable("queue", vec![], queue), model.shared("items", vec![]));
    model.spawn_symmetric(2, user(Op::Push(1), items, history).crashes());
    model.spawn(user(Op::Pop, items, history));
    model.checker().audit().run().assert_holds();
}
