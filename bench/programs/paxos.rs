//! The example of Paxos, with as many clients as its argument says.

#[expect(dead_code, reason = "it is a program of its own")]
#[path = "../../examples/paxos/main.rs"]
mod example;

fn main() {
    let clients = std::env::args().nth(1).and_then(|it| it.parse().ok()).expect("a number of clients");
    let report = example::system(clients, true).checker().threads(1).run();
    report.assert_holds();
    println!("{{\"states\": {}}}", report.states());
}
