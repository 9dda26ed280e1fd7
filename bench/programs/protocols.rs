//! The examples `paxos` and `abd`, with so many servers and clients. Each client writes and then reads.

#[expect(dead_code, reason = "it has a `main` of its own")]
#[path = "../../examples/abd/main.rs"]
mod abd;
#[expect(dead_code, reason = "it has a `main` of its own")]
#[path = "../../examples/paxos/main.rs"]
mod paxos;

use abd::{Op, Setup};

fn main() {
    let [_, protocol, counts @ ..] = &Vec::from_iter(std::env::args())[..] else { panic!("give a protocol") };
    let counts = counts.iter().map(|count| count.parse::<u8>().expect("a count is a number"));
    let [servers, clients] = Vec::from_iter(counts)[..] else { panic!("count the servers and the clients") };
    let model = if protocol == "paxos" {
        assert_eq!(servers, 3, "the example has three servers");
        paxos::system(clients.into(), true)
    } else {
        let clients = Vec::from_iter((1..=clients).map(|value| vec![Op::Write(value), Op::Read]));
        abd::system(spin_dsl::Model::new(), Setup { replicas: servers.into(), writes_back: true }, &clients, None)
    };
    let report = model.check();
    report.assert_holds();
    println!("{{\"states\": {}}}", report.states());
}
