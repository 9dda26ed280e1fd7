//! When a receiver may get ready early, although a sender within `atomic` then no longer loses its turn.

use super::cases::is_found;
use crate::support::load;

/// `p` has this `body`, beside a receiver that takes a step to get ready, and lowers `g` when it has received.
fn beside_receiver(body: &str, watcher: &str) -> String {
    format!(
        "chan c = [0] of {{ bit }}, d = [0] of {{ bit }}; bit g;
        active proctype p() {{ bit x; {body} }}
        active proctype watcher() {{ {watcher} }}
        active proctype receiver() {{ bit x; x = 1; end: atomic {{ c?x; g = 0 }} }}"
    )
}

#[test]
fn it_may_if_the_send_follows_a_private_statement() {
    let pairs = (0..4).map(|it| {
        format!(
            "chan c{it} = [0] of {{ byte }};
            active proctype receiver{it}() {{ byte n; end: do :: c{it}?n; n++; assert(n == 1) od }}"
        )
    });
    let sends = String::from_iter((0..4).map(|it| format!(":: atomic {{ next == {it}; c{it}!0 }}; next++ ")));
    let states = |atomic| {
        let sender = format!("active proctype sender() {{ byte next; do {sends} :: next == 4 -> next = 0 od }}");
        let report = load(&(String::from_iter(pairs.clone()) + &sender.replace("atomic", atomic))).check();
        report.assert_holds();
        report.states()
    };
    assert!(states("atomic") <= states(""), "{} and {}", states("atomic"), states(""));
}

#[test]
fn not_if_an_earlier_statement_of_the_step_is_seen() {
    is_found("assertions", &beside_receiver("atomic { g = 1; x = 1; c!0 }", "assert(!g)"));
}

#[test]
fn nor_if_the_statement_gives_way_to_another() {
    // `p` can take `else` only before the watcher sends, and must still be waiting afterwards.
    is_found(
        "assertions",
        "chan c = [0] of { bit }, box = [1] of { bit }; bit g, done;
        active proctype p() { if :: box?_ :: atomic { else; c!0 } fi }
        active proctype watcher() { if :: atomic { !g; box!0; done = 1 } :: g fi }
        active proctype receiver() { bit x; x = 1; end: atomic { c?x; g = 1; assert(!done) } }",
    );
}

#[test]
fn nor_if_the_sender_could_receive_instead() {
    let body = "atomic { x = 1; if :: c!0 :: d?_ -> assert(false) fi }";
    is_found("assertions", &beside_receiver(body, "if :: skip :: skip fi; end: d!0"));
}

#[test]
fn nor_if_two_senders_can_each_stop_listening_to_the_other() {
    // They both wait for ever only if one offers before the other is ready.
    is_found(
        "end-states",
        "chan c = [0] of { bit }, d = [0] of { bit };
        active proctype p() { bit x; x = 1; if :: d?_ :: atomic { x; c!0 } fi }
        active proctype q() { bit x; x = 1; if :: c?_ :: atomic { x; d!0 } fi }",
    );
}
