//! Channels that close, channels with faults, and links.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use spin_dsl::prelude::*;
use spin_dsl::sync::mpsc::{self, Sender};

use super::verdict;

#[proctype]
async fn produce(wire: Chan<u8>, count: u8, closes: bool) {
    for item in 1..=count {
        wire.send(item).await;
    }
    if closes {
        wire.close();
    }
}

#[proctype]
async fn consume(wire: Chan<u8>, seen: Shared<Vec<u8>>) {
    while let Some(item) = wire.recv_or_closed().await {
        seen.push(item);
    }
}

/// A model in which the numbers from 1 to `count` are sent over `wire`, and what arrives.
fn transfer(count: u8, closes: bool, wire: impl FnOnce(&mut Model) -> Chan<u8>) -> (Model, Shared<Vec<u8>>) {
    let mut model = Model::new();
    let (wire, seen) = (wire(&mut model), model.shared("seen", Vec::new()));
    model.spawn(produce(wire, count, closes));
    model.spawn(consume(wire, seen));
    (model, seen)
}

/// Every sequence that can arrive, as digits in alphabetical order.
fn arrivals(count: u8, faults: impl FnOnce(&mut Model) -> Faults) -> Vec<String> {
    let (mut model, seen) = transfer(count, true, |model| {
        let faults = faults(model);
        model.faulty_chan("wire", 3, faults)
    });
    let all = Arc::new(Mutex::new(BTreeSet::new()));
    let sink = all.clone();
    model.at_end("collect", move |s| {
        sink.lock().unwrap().insert(s[seen].iter().map(u8::to_string).collect());
        true
    });
    model.checker().audit().run().assert_holds();
    all.lock().unwrap().iter().cloned().collect()
}

#[test]
fn a_consumer_ends_only_if_the_channel_is_closed_and_misses_nothing() {
    for capacity in [0, 2] {
        transfer(2, false, |model| model.chan("wire", capacity))
            .0
            .checker()
            .audit()
            .run()
            .assert_violated("end-states");
        let (mut model, seen) = transfer(2, true, |model| model.chan("wire", capacity));
        model.at_end("all arrive", move |s| s[seen] == [1, 2]);
        model.checker().audit().run().assert_holds();
    }
}

#[test]
fn closing_under_another_sender_is_found() {
    let mut model = Model::new();
    let wire = model.chan("wire", 2);
    model.spawn(produce(wire, 1, true));
    model.spawn(produce(wire, 1, false));
    assert!(model.checker().audit().run().assert_violated("assertions").summary().contains("`wire` is closed"));
}

#[test]
fn each_fault_gives_the_sequences_that_it_should() {
    let none = Faults::new();
    assert_eq!(arrivals(3, |_| none), ["123"]);
    assert_eq!(arrivals(2, |_| none.lose()), ["", "1", "12", "2"]);
    assert_eq!(arrivals(3, |_| none.lose().budget(1)), ["12", "123", "13", "23"]);
    assert_eq!(arrivals(2, |_| none.duplicate().budget(1)), ["112", "12", "122"]);
    assert_eq!(arrivals(3, |_| none.reorder()), ["123", "132", "213", "231", "312", "321"]);
    assert_eq!(arrivals(3, |_| none.reorder().budget(1)), ["123", "132", "213", "312"]);
    assert_eq!(arrivals(2, |_| none.duplicate().reorder().budget(1)), ["112", "12", "121", "122", "21"]);
}

#[test]
fn one_outage_loses_one_run_of_messages() {
    assert_eq!(arrivals(3, |model| Faults::new().over(model.link("link", 1))), ["", "1", "12", "123", "13", "23", "3"]);
}

#[test]
fn a_process_can_partition_and_heal_a_link() {
    #[proctype]
    async fn sender(wire: Chan<u8>, link: Link) {
        wire.send(1).await;
        link.partition();
        wire.send(2).await;
        link.heal();
        wire.send(3).await;
    }
    let mut model = Model::new();
    let link = model.link("link", 0);
    let wire = model.faulty_chan("wire", 3, Faults::new().over(link));
    model.spawn(sender(wire, link));
    model.at_end("the second is lost", move |s| s[wire] == [1, 3] && s[link]);
    model.reachable("down", move |s| !s[link]);
    model.checker().audit().run().assert_holds();
}

#[test]
fn a_trace_shows_the_faults() {
    let faults = Faults::new().lose().duplicate().reorder().budget(3);
    let (mut model, seen) = transfer(3, true, |model| model.faulty_chan("wire", 3, faults));
    model.at_end("not garbled", move |s| s[seen] != [3, 2, 2]);
    let trace = model.checker().audit().run().assert_violated("not garbled").to_string();
    for fault in ["wire loses 1", "wire lets it overtake 1", "wire duplicates it"] {
        assert!(trace.contains(fault), "{trace}");
    }
}

#[test]
fn a_fault_hides_no_deadlock() {
    #[proctype]
    async fn picky(wire: Chan<u8>) {
        select! { 2 = wire.recv() => {} }
    }
    for capacity in [1, 2] {
        let mut model = Model::new();
        let faults = Faults::new().lose().duplicate();
        let wire = model.faulty_chan("wire", capacity, if capacity > 1 { faults.reorder() } else { faults });
        model.spawn(produce(wire, 2, false));
        model.spawn(picky(wire));
        model.at_end("no jam", move |s| s[wire] != [1, 2][..capacity]);
        model.checker().audit().only(["no jam"]).run().assert_violated("no jam");
    }
}

#[test]
fn retrying_gets_through_a_budget_of_losses_only() {
    #[proctype]
    async fn retry(wire: Chan<u8>, got: Shared<bool>) {
        while !*got {
            _ = wire.try_send(1);
        }
    }
    #[proctype]
    async fn listen(wire: Chan<u8>, got: Shared<bool>) {
        wire.recv().await;
        *got = true;
    }
    let check = |faults| {
        let mut model = Model::new();
        let (wire, got) = (model.faulty_chan("wire", 1, faults), model.shared("got", false));
        model.spawn(retry(wire, got));
        model.spawn(listen(wire, got));
        model.ltl("arrives", ltl!(|s| eventually(s[got])));
        verdict(&model, "arrives", Fairness::Strong)
    };
    assert_eq!(check(Faults::new().lose()), Verdict::Violated);
    assert_eq!(check(Faults::new().lose().budget(2)), Verdict::Holds);
}

#[test]
fn a_channel_end_in_a_message_is_dropped_by_a_loss_and_counted_by_a_duplication() {
    #[proctype]
    async fn ask(wire: Chan<Sender<()>>, answers: Shared<u8>) {
        let (reply, replies) = mpsc::channel(2);
        wire.send(reply).await;
        while replies.recv().await.is_some() {
            *answers += 1;
        }
    }
    #[proctype]
    async fn answer(wire: Chan<Sender<()>>) {
        loop {
            end!();
            let reply = wire.recv().await;
            reply.send(()).await.unwrap();
        }
    }
    let mut model = Model::new();
    let wire = model.faulty_chan("wire", 1, Faults::new().lose().duplicate().budget(1));
    let answers = model.shared("answers", 0);
    let asker = model.spawn(ask(wire, answers));
    model.spawn(answer(wire));
    for count in 0..=2 {
        model.reachable(format!("{count} answers"), move |s| s.finished(asker) && s[answers] == count);
    }
    model.checker().audit().run().assert_holds();
}

#[test]
fn a_faulty_channel_needs_a_buffer() {
    let (model, _) = transfer(1, true, |model| model.faulty_chan("wire", 0, Faults::new().lose()));
    assert!(model.checker().audit().try_run().unwrap_err().to_string().contains("needs a buffer"));
}

#[test]
fn a_duplicate_cannot_be_what_enables_an_arm() {
    #[proctype]
    async fn echo(wire: Chan<u8>, in_condition: bool) {
        wire.send(1).await;
        select! { item = wire.recv(), if item == 1 && !(in_condition && wire.is_empty()) => assert!(wire.len() < 2) }
    }
    let check = |in_condition| {
        let mut model = Model::new();
        let wire = model.faulty_chan("wire", 1, Faults::new().duplicate());
        model.spawn(echo(wire, in_condition));
        model.checker().audit().run()
    };
    assert_fault_decides(&check(true));
    check(false).assert_holds();
}

#[test]
fn no_fault_can_be_what_ends_a_wait() {
    #[proctype]
    async fn probe(wire: Chan<u8>, fault: &'static str) {
        wire.send(1).await;
        wait!(match fault {
            "duplicate" => wire.try_recv().is_some() && !wire.is_empty(),
            "reorder" => wire.try_send(2).is_ok() && wire.try_recv() == Some(2),
            "lose" | "link" => wire.is_empty() || wire.try_send(2).is_ok() && wire.len() == 1,
            _ => wire.try_send(2).is_ok() && wire.try_recv().is_some(),
        });
    }
    for fault in ["duplicate", "reorder", "lose", "link", "any"] {
        let (mut model, none) = (Model::new(), Faults::new());
        let faults = match fault {
            "duplicate" => none.duplicate(),
            "reorder" => none.reorder(),
            "lose" => none.lose(),
            "link" => none.over(model.link("link", 1)),
            _ => none.duplicate().reorder(),
        };
        let wire = model.faulty_chan("wire", 2, faults);
        model.spawn(probe(wire, fault));
        match model.checker().audit().run() {
            report if fault == "any" => report.assert_holds(),
            report => assert!(
                report.assert_violated("assertions").to_string().contains("a fault of a channel decides"),
                "{fault}"
            ),
        }
    }
}

#[test]
fn a_fault_cannot_be_what_makes_a_rendezvous() {
    #[proctype]
    async fn tell(wire: Chan<u8>, line: Chan<()>) {
        wire.send(1).await;
        select! { () = line.send(()), if wire.try_recv().is_some() => {} }
    }
    #[proctype]
    async fn hear(wire: Chan<u8>, line: Chan<()>, needs_copy: bool) {
        select! { () = line.recv(), if !needs_copy || !wire.is_empty() => {} }
    }
    let check = |needs_copy| {
        let mut model = Model::new();
        let (wire, line) = (model.faulty_chan("wire", 1, Faults::new().duplicate()), model.chan("line", 0));
        model.spawn(tell(wire, line));
        model.spawn(hear(wire, line, needs_copy));
        model.checker().audit().run()
    };
    assert_fault_decides(&check(true));
    check(false).assert_holds();
}

#[test]
fn a_step_cannot_rule_out_a_fault() {
    #[proctype]
    async fn last(wire: Chan<u8>) {
        wire.send(1).await;
        select! { message = wire.recv(), if message == 1 && wire.is_empty() => {} }
    }
    let mut model = Model::new();
    let wire = model.faulty_chan("wire", 1, Faults::new().duplicate());
    model.spawn(last(wire));
    assert_fault_decides(&model.checker().audit().run());
}

#[test]
fn a_step_may_need_a_fault_for_only_some_of_its_choices() {
    #[proctype]
    async fn either(wire: Chan<u8>, first: bool) {
        wire.send(1).await;
        wait!(choose!([first, !first]) || wire.try_recv().is_some() && !wire.is_empty());
    }
    for first in [false, true] {
        let mut model = Model::new();
        let wire = model.faulty_chan("wire", 1, Faults::new().duplicate());
        model.spawn(either(wire, first));
        model.checker().audit().run().assert_holds();
    }
}

#[test]
fn a_step_cannot_rule_out_some_of_its_faults() {
    #[proctype]
    async fn take_two(wire: Chan<u8>, in_order: bool) {
        wait!(wire.len() == 2);
        // A copy of the second message lets this through, and a copy of the first does not.
        wait!(wire.try_recv().is_some() && wire.try_recv().is_some_and(|second| second == 2 || !in_order));
    }
    let check = |in_order| {
        let mut model = Model::new();
        let wire = model.faulty_chan("wire", 3, Faults::new().duplicate());
        model.spawn(produce(wire, 2, false));
        model.spawn(take_two(wire, in_order));
        model.checker().audit().run()
    };
    assert_fault_decides(&check(true));
    check(false).assert_holds();
}

#[test]
fn a_step_cannot_rule_out_one_way_of_overtaking() {
    #[proctype]
    fn third(wire: Chan<u8>) {
        wait!(wire.len() == 2);
        wait!(wire.try_send(3).is_ok() && wire.try_recv() != Some(3));
    }
    let mut model = Model::new();
    let wire = model.faulty_chan("wire", 3, Faults::new().reorder());
    model.spawn(produce(wire, 2, false));
    model.spawn(third(wire));
    assert_fault_decides(&model.checker().audit().run());
}

#[test]
fn a_fault_that_is_tried_under_one_choice_does_not_excuse_another() {
    #[proctype]
    async fn either(wires: [Chan<u8>; 2], is_picky: bool) {
        wires[0].send(1).await;
        wires[1].send(1).await;
        wait!(match choose!(0..3) {
            0 => wires[0].try_recv().is_some(),
            1 => wires[1].try_recv().is_some() && (wires[1].is_empty() || !is_picky),
            // It blocks with a fault or without, which hides nothing.
            _ => wires[1].try_recv() == Some(2),
        });
    }
    let check = |is_picky| {
        let mut model = Model::new();
        let wires = ["a", "b"].map(|name| model.faulty_chan(name, 1, Faults::new().duplicate()));
        model.spawn(either(wires, is_picky));
        model.checker().audit().only(["assertions"]).run()
    };
    assert_fault_decides(&check(true));
    check(false).assert_holds();
}

#[test]
fn a_fault_that_can_never_strike_is_refused() {
    let refusal = |capacity, faults: fn(Link) -> Faults| {
        let (model, _) = transfer(1, true, |model| {
            let faults = faults(model.link("link", 1));
            model.faulty_chan("wire", capacity, faults)
        });
        model.checker().audit().try_run().unwrap_err().to_string()
    };
    for (refusal, advice) in [
        (refusal(1, |_| Faults::new().reorder()), "a capacity of 2 or more"),
        (refusal(1, |_| Faults::new().lose().duplicate().reorder()), "a capacity of 2 or more"),
        (refusal(2, |_| Faults::new().lose().budget(0)), "a budget of 1 or more"),
        (refusal(2, |_| Faults::new().budget(1)), "has no fault to count"),
        (refusal(2, |link| Faults::new().over(link).budget(1)), "has no fault to count"),
    ] {
        assert!(refusal.contains("`wire` has a fault that can never strike") && refusal.contains(advice), "{refusal}");
    }
}

/// A model with a link over which nothing is sent, and a process that finishes unless it `blocks`.
fn idle_link(outages: u8, blocks: bool) -> (Model, Link) {
    #[proctype]
    fn bystander(blocks: bool) {
        wait!(!blocks);
    }
    let mut model = Model::new();
    let link = model.link("link", outages);
    model.faulty_chan::<u8>("wire", 1, Faults::new().over(link));
    model.spawn(bystander(blocks));
    (model, link)
}

#[test]
fn an_idle_link_can_fail() {
    let build = |outages| {
        let (mut model, link) = idle_link(outages, false);
        model.invariant("up", move |s| s[link]);
        model
    };
    assert!(build(0).checker().try_run().is_err());
    let (model, report) = (build(1), build(1).checker().audit().run());
    let [step] = report.assert_violated("up").steps() else { panic!("the outage is all it takes: {report}") };
    assert_eq!((&*step.lines[0].process, step.lines[0].pid), ("network", None));
    assert_eq!(step.lines[0].effects[0].to_string(), "link = partitioned");
    assert_eq!(model.replay(&report.property("up").trail().unwrap()).unwrap().len(), 1);
}

#[test]
fn an_idle_link_can_heal_and_need_not() {
    let (mut model, link) = idle_link(1, false);
    model.ltl("stays down", ltl!(|s| always(implies(!s[link], always(!s[link])))));
    model.ltl("heals", ltl!(|s| always(eventually(s[link]))));
    model.ltl("fails", ltl!(|s| eventually(!s[link])));
    model.ltl("settles", ltl!(|s| eventually(always(s[link])) || eventually(always(!s[link]))));
    for property in ["stays down", "heals", "fails"] {
        assert_eq!(verdict(&model, property, Fairness::Strong), Verdict::Violated, "{property}");
    }
    assert_eq!(verdict(&model, "settles", Fairness::None), Verdict::Holds);
}

#[test]
fn an_outage_hides_no_deadlock() {
    assert!(idle_link(2, true).0.checker().audit().run().assert_violated("end-states").is_empty());
    idle_link(2, false).0.checker().audit().run().assert_holds();
}

#[test]
fn a_link_can_fail_between_two_sends_of_one_step() {
    #[proctype]
    fn burst(wire: Chan<u8>) {
        _ = (wire.try_send(1), wire.try_send(2));
    }
    let mut model = Model::new();
    let link = model.link("link", 1);
    let wire = model.faulty_chan("wire", 2, Faults::new().over(link));
    model.spawn(burst(wire));
    model.reachable("only the first arrives", move |s| s[wire] == [1]);
    model.checker().audit().run().assert_holds();
}

#[track_caller]
fn assert_fault_decides(report: &Report) {
    let text = report.assert_violated("assertions").to_string();
    assert!(text.contains("a fault of a channel decides"), "{text}");
}
