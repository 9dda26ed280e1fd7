//! Small random Rust models. Each process interprets a script.

use fastrand::Rng;
use spin_dsl::prelude::*;
use spin_dsl::sync::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Op {
    Rest,
    Think,
    Set(Shared<u8>, u8),
    Get(Shared<u8>),
    Put(Shared<u8>),
    Wait(Shared<u8>, u8),
    Deny(u8),
    Send(Chan<u8>),
    Receive(Chan<u8>),
    TryReceive(Chan<u8>),
    Prefer(Shared<u8>, Chan<u8>),
    SetAndSend(Shared<u8>, Chan<u8>),
    Bump(Mutex<u8>),
    Start(Shared<u8>, Ending),
    Progress,
    Arm(Timer, u32),
    Sleep(Timer),
    ReceiveWithin(Chan<u8>, Timer),
    ReceiveEither(Chan<u8>, Chan<u8>),
    Count(Chan<u8>),
    SetAndReceive(Shared<u8>, Chan<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Ending {
    Join,
    Abort,
    Peek,
}

#[proctype]
fn child(cell: Shared<u8>) {
    let seen = *cell;
    *cell = (seen + 1) % 3;
}

#[proctype]
async fn perform(op: Op, mut x: u8) -> u8 {
    match op {
        Op::Rest => {}
        Op::Think => x = choose!(0..2),
        Op::Set(cell, value) => cell.set(value),
        Op::Get(cell) => x = cell.get(),
        Op::Put(cell) => cell.set((x + 1) % 3),
        Op::Wait(cell, value) => wait!(cell.get() != value),
        Op::Deny(value) => assert_ne!(x, value),
        Op::Send(channel) => channel.send(x).await,
        Op::Receive(channel) => x = (channel.recv().await + 1) % 3,
        Op::TryReceive(channel) => select! {
            message = channel.recv() => x = message,
            else => x = 2,
        },
        Op::Prefer(cell, channel) => select! {
            biased;
            if cell.get() == 0 => x = 1,
            _ = channel.recv() => x = 2,
        },
        Op::SetAndSend(cell, channel) => atomic! {
            cell.set(1);
            channel.send(0).await;
            cell.set(2);
        },
        Op::Bump(mutex) => {
            let mut count = mutex.lock().await;
            x = *count;
            *count = (x + 1) % 3;
        }
        Op::Start(cell, ending) => {
            let handle = spawn!(child(cell));
            if ending == Ending::Abort {
                handle.abort();
            } else if ending == Ending::Peek {
                x = u8::from(handle.is_finished());
            }
            x += u8::from(handle.await.is_err());
            x %= 3;
        }
        Op::Arm(timer, ticks) => timer.set(ticks),
        Op::Sleep(timer) => timer.expired().await,
        Op::ReceiveWithin(channel, timer) => select! {
            message = channel.recv() => x = message,
            () = timer.expired() => x = 2,
        },
        Op::ReceiveEither(first, second) => select! {
            message = first.recv() => x = message,
            _ = second.recv() => x = 2,
        },
        Op::Count(channel) => x = channel.len() as u8,
        Op::SetAndReceive(cell, channel) => atomic! {
            cell.set(1);
            x = channel.recv().await;
            cell.set(2);
        },
        Op::Progress => {
            progress!();
            label!(busy);
            x = 0;
        }
    }
    x
}

/// Each call has locations of its own, so that what a process can still do shrinks as it goes.
#[proctype]
async fn interpreter(script: [Op; 3], repeats: bool, result: Shared<u8>) {
    let mut x = 0;
    loop {
        x = perform(script[0], x).await;
        x = perform(script[1], x).await;
        x = perform(script[2], x).await;
        if !repeats {
            break;
        }
    }
    *result = x;
}

/// A model with some properties, the same with an assumption, and a way to tell their states apart.
pub(crate) fn model(seed: u64) -> (Model, Model, impl Fn(&State) -> String + Clone + Send + Sync + 'static) {
    let (mut rng, mut model) = (Rng::with_seed(seed), Model::new());
    let mut cells: Vec<_> = (0..3).map(|index| model.shared(format!("cell{index}"), 0u8)).collect();
    let has_environment = seed % 2 == 1;
    let timers = has_environment.then(|| ["a", "b"].map(|it| model.timer(it)));
    let mut channel = |name: String| match rng.usize(..if has_environment { 7 } else { 2 }) {
        capacity @ ..3 => model.chan::<u8>(name, capacity),
        3 | 4 => model.faulty_chan(name, 3, Faults::new().reorder()),
        5 => model.faulty_chan(name, 2, Faults::new().reorder().duplicate().budget(1)),
        _ => {
            let link = model.link(format!("{name}'s link"), 1);
            model.faulty_chan(name, 2, Faults::new().over(link))
        }
    };
    let channels: Vec<_> = (0..2).map(|index| channel(format!("chan{index}"))).collect();
    let mutex = model.mutex("count", 0u8);
    let mut pids = Vec::new();
    for index in 0..rng.usize(2..=3) {
        let script = (0..rng.usize(1..=3)).map(|_| {
            let (cell, channel, value) = (cells[rng.usize(..3)], channels[rng.usize(..4) / 3], rng.u8(1..3));
            let ending = [Ending::Join, Ending::Abort, Ending::Peek][rng.usize(..3)];
            let ops = [
                Op::Think,
                Op::Set(cell, value),
                Op::Get(cell),
                Op::Put(cell),
                Op::Wait(cell, value - 1),
                Op::Deny(value),
                Op::Send(channel),
                Op::Send(channel),
                Op::Receive(channel),
                Op::TryReceive(channel),
                Op::Prefer(cell, channel),
                Op::SetAndSend(cell, channel),
                Op::Bump(mutex),
                Op::Start(cell, ending),
                Op::Progress,
            ];
            let Some(timer) = timers.map(|timers| timers[rng.usize(..2)]).filter(|_| rng.u8(..3) > 0) else {
                return ops[rng.usize(..ops.len())];
            };
            let ops = [
                Op::Arm(timer, rng.u32(1..3)),
                Op::Arm(timer, 2),
                Op::Sleep(timer),
                Op::ReceiveWithin(channel, timer),
                Op::ReceiveEither(channels[0], channels[1]),
                Op::Count(channel),
                Op::SetAndReceive(cell, channel),
                Op::Send(channel),
                Op::Send(channel),
                Op::Receive(channel),
                Op::Think,
            ];
            ops[rng.usize(..ops.len())]
        });
        let mut script = Vec::from_iter(script).into_iter();
        let script = [(); 3].map(|()| script.next().unwrap_or(Op::Rest));
        cells.push(model.shared(format!("result{index}"), 3u8));
        let process = interpreter(script, rng.usize(..5) == 0, cells[3 + index]);
        let crashes = has_environment && rng.u8(..4) == 0;
        pids.push(model.spawn(if crashes { process.restarts(rng.u8(..2)) } else { process }));
    }
    let mut condition = || {
        let (kind, cell, channel, pid) =
            (rng.usize(..7), cells[rng.usize(..cells.len())], channels[0], pids[rng.usize(..2)]);
        move |s: &State| match kind {
            0 => s.finished(pid),
            1 => s.at(pid, "busy"),
            2 => !s[channel].is_empty(),
            3 => s[mutex] == 1,
            _ => s[cell] == 1,
        }
    };
    let [p, q, r] = [(); 3].map(|()| condition());
    model.reachable("both", move |s| p(s) && !q(s) && r(s));
    model.ltl("order", ltl!(|s| until(!p(s), q(s))));
    model.ltl("response", ltl!(|s| always(!q(s) || eventually(r(s)))));
    // One is idle while nothing changes, and one counts steps.
    model.observe(
        "edges",
        Observer::new(0, move |rises: &mut u8, before, after| {
            *rises += u8::from(!p(before) && p(after) && !q(after) || r(before) && !r(after));
            *rises < 2 - u8::from(seed % 4 < 2)
        }),
    );
    if seed.is_multiple_of(5) {
        model.observe(
            "deadline",
            Observer::new(0, move |waited: &mut u8, _, after| {
                *waited = if p(after) && !q(after) { *waited + 1 } else { 0 };
                *waited < 4
            }),
        );
    }
    model.expose("p", p);
    model.expose("q", q);
    model.observe(
        "module",
        module! {
            input p: bool;
            input q: bool;
            output ok: bool = true;
            transition { p && !next(p) && q || q && !next(q) && !p => { next(ok) = false } }
        },
    );
    let ([u, v], mut assuming) = ([(); 2].map(|()| condition()), model.clone());
    assuming.expose("u", u);
    assuming.expose("v", v);
    match seed / 2 % 4 {
        0 => assuming.assume("state", move |s: &State| !u(s) || v(s)),
        1 => assuming.assume("step", Observer::new((), move |(), before, after| u(before) == u(after) || !v(before))),
        2 => assuming.assume("circuit", module! { input u: bool; input v: bool; define ok = !(u && v); }),
        _ => assuming.assume(
            "haste",
            Observer::new(0, move |waited: &mut u8, _, after| {
                *waited = if u(after) { *waited + 1 } else { 0 };
                *waited < 3
            }),
        ),
    }
    (model, assuming, move |state: &State| cells.iter().map(|&cell| state[cell].to_string()).collect())
}
