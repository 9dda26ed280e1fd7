//! Effects as data, and the sequence charts that are drawn from them.

use insta::assert_snapshot;
use spin_dsl::prelude::*;
use spin_dsl::sync::mpsc;
use spin_dsl::{Effect, Trace};

#[track_caller]
fn trace(property: &str, text: &str) -> Trace {
    Model::from_promela(text).unwrap().checker().reduce(false).run().assert_violated(property).clone()
}

/// Each delivery in the chart, as `sender -> receiver: label`.
fn deliveries(trace: &Trace) -> Vec<String> {
    let chart = trace.chart().mermaid();
    let name = |id: &str| chart.lines().find_map(|it| it.strip_prefix(&format!("  participant {id} as "))).unwrap();
    let delivery = |line: &str| {
        let (from, rest) = line.trim().split_once("--)")?;
        let (to, label) = rest.split_once(": ")?;
        Some(format!("{} -> {}: {}", name(from), name(to), label.split_once(". ")?.1))
    };
    chart.lines().filter_map(delivery).collect()
}

const SHOP: &str = r#"mtype = { Order, Bill };
    chan desk = [0] of { mtype, byte };
    chan post = [2] of { mtype, byte };
    byte stock = 3;
    proctype clerk() { byte n; desk?Order, n; stock = stock - n; printf("sold %d\n", n); post!Bill, 2 * n }
    init { byte due; run clerk(); desk!Order, 2; post?Bill, due; _nr_pr == 1; assert(due == 2) }"#;

#[test]
fn effects_name_their_channel_values_and_scope() {
    let trace = trace("assertions", SHOP);
    let [offer, acceptance] = &trace.steps()[1].lines[..] else { panic!("{trace}") };
    let [Effect::Sent(sent)] = &offer.effects[..] else { panic!("{trace}") };
    assert_eq!((&*sent.channel, sent.number, sent.is_rendezvous), ("desk", Some(1), true));
    assert_eq!(sent.fields, ["Order", "2"]);

    let changed = |pid, name: &str, value: &str| Effect::Changed { pid, name: name.into(), value: value.into() };
    assert_eq!(acceptance.effects, [Effect::Received(sent.clone()), changed(Some(1), "n", "2")]);
    assert_eq!(trace.steps()[2].lines[0].effects, [changed(None, "stock", "1")]);
    assert_eq!(trace.steps()[3].lines[0].effects, [Effect::Printed("sold 2\n".into())]);
}

#[test]
fn a_chart_in_the_terminal() {
    assert_snapshot!(trace("assertions", SHOP).chart());
}

#[test]
fn a_chart_in_mermaid() {
    assert_snapshot!(trace("assertions", SHOP).chart().mermaid());
}

#[test]
fn a_cycle_is_marked_and_a_process_that_never_moves_has_a_lane() {
    let text = "chan ball = [0] of { bit };
        bool served, done;
        active proctype ping() { served = true; do :: ball!0; ball?1 od }
        active proctype umpire() { done = true }
        active proctype pong() { do :: ball?0; ball!1 od }
        ltl ends { <> done }";
    let chart = trace("ends", text).chart();
    assert_snapshot!(format!("{chart}\n{}", chart.mermaid()));
}

#[test]
fn equal_messages_arrive_in_the_order_of_their_sends() {
    let text = "chan c = [2] of { bit };
        active proctype a() { c!1 }
        active proctype b() { len(c) == 1; c!1 }
        active proctype z() { full(c); c?_; c?_; assert(false) }";
    assert_eq!(
        deliveries(&trace("assertions", text)),
        ["a[0] -> z[2]: c?1 from step 1", "b[1] -> z[2]: c?1 from step 3"]
    );
}

#[test]
fn sorted_sends_random_receives_and_copies_are_paired() {
    let text = "chan c = [3] of { byte };
        byte x;
        active proctype a() { c!!9; c!!5; c!!7 }
        active proctype z() { full(c); c??9; c?<x>; c?x; c?x; assert(false) }";
    let expected = [(9, 1), (5, 2), (5, 2), (7, 3)].map(|(it, step)| format!("a[0] -> z[1]: c?{it} from step {step}"));
    assert_eq!(deliveries(&trace("assertions", text)), expected);
}

#[test]
fn a_message_dies_with_its_channel() {
    let text = "chan box;
        proctype owner(bit reads) { chan own = [1] of { bit }; box = own; full(own); if :: reads -> own?_; assert(false) :: else fi }
        init { run owner(0); box != 0; box!1; _nr_pr == 1; box = 0; run owner(1); box != 0; box!1 }";
    let trace = trace("assertions", text);
    let sends = |step: &spin_dsl::Step| matches!(step.lines[0].effects[..], [Effect::Sent(_)]);
    let second = trace.steps().iter().rposition(sends).unwrap() + 1;
    assert_eq!(deliveries(&trace), [format!("init[0] -> owner[1]: own?1 from step {second}")]);
}

#[test]
fn rust_channels_of_both_kinds_are_charted() {
    #[proctype]
    async fn client(wire: Chan<u8>, log: mpsc::Sender<&'static str>) {
        wire.send(1).await;
        log.send("sent").await.unwrap();
    }

    #[proctype]
    async fn auditor(wire: Chan<u8>, log: mpsc::Receiver<&'static str>) {
        log.recv().await;
        assert!(!wire.is_empty(), "nothing came");
    }

    let mut model = Model::new();
    let (wire, (sender, receiver)) = (model.faulty_chan("wire", 1, Faults::new().lose()), model.mpsc("log", 1));
    model.spawn(client(wire, sender));
    model.spawn(auditor(wire, receiver));
    let chart = model.checker().reduce(false).run().assert_violated("assertions").chart().to_string();
    let (drawing, _caption) = chart.split_once(file!()).unwrap();
    assert_snapshot!(drawing);
}

#[test]
fn text_from_the_model_stays_text() {
    let text = r#"init { printf("<b>%c[2J; %%%%{init} #1\nend", 27); assert(false) }"#;
    let chart = trace("assertions", text).chart();
    assert!(!chart.to_string().contains('\u{1b}'));
    let expected = "1. #34;#60;b#62;#92;u#123;1b#125;[2J#59; #37;#37;#123;init#125; #35;1#92;nend#34;";
    assert_eq!(chart.mermaid().lines().nth(2), Some(&*format!("  Note over p0: {expected}")));
}
