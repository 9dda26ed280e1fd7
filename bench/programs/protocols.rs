//! The examples `paxos` and `abd`, with the servers and clients of stateright's tests. Each client writes and then reads.

#[expect(dead_code, reason = "it has a `main` of its own")]
#[path = "../../examples/abd/main.rs"]
mod abd;
#[expect(dead_code, reason = "it has a `main` of its own")]
#[path = "../../examples/paxos/main.rs"]
mod paxos;

use abd::{Op, Setup};

fn main() {
    let [_, protocol, clients] = &Vec::from_iter(std::env::args())[..] else { panic!("give a protocol and a count") };
    let clients: u8 = clients.parse().expect("the second argument counts the clients");
    let model = if protocol == "paxos" {
        paxos::system(clients.into(), true)
    } else {
        let clients = Vec::from_iter((1..=clients).map(|value| vec![Op::Write(value), Op::Read]));
        abd::system(spin_dsl::Model::new(), Setup { replicas: 2, writes_back: true }, &clients, None)
    };
    let report = model.check();
    report.assert_holds();
    println!("{{\"states\": {}}}", report.states());
}
