//! An actor that should stop when its last handle is dropped, and never does.
//!
//! This is the usual tokio actor: it serves its mailbox until `recv` gives `None`. It hands slow work to a task,
//! which reports back by message, and so the actor keeps a sender to its own mailbox. That sender keeps the mailbox
//! open for ever. The repair is that a request brings along the sender that its task will need.

use spin_dsl::prelude::*;
use spin_dsl::sync::mpsc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Message {
    /// Start a job, which reports to this address.
    Start(Option<Address>),
    Finished,
}

type Address = mpsc::Sender<Message>;

#[proctype]
async fn actor(mailbox: mpsc::Receiver<Message>, own_address: Option<Address>, saved: Shared<Option<u8>>) {
    let mut finished = 0;
    while let Some(message) = mailbox.recv().await {
        match message {
            Message::Start(address) => {
                spawn!(job(address.or(own_address.clone()).unwrap()));
            }
            Message::Finished => finished += 1,
        }
    }
    *saved = Some(finished);
}

#[proctype]
async fn job(actor: Address) {
    actor.send(Message::Finished).await.unwrap();
}

#[proctype]
async fn client(actor: Address, lends_address: bool) {
    let address = lends_address.then(|| actor.clone());
    actor.send(Message::Start(address)).await.unwrap();
}

const CLIENTS: u8 = 2;

fn system(actor_keeps_its_address: bool) -> Model {
    let mut model = Model::new();
    let (address, mailbox) = model.mpsc("mailbox", 2);
    let saved = model.shared("saved", None);
    model.spawn(actor(mailbox, actor_keeps_its_address.then(|| address.clone()), saved));
    for _ in 0..CLIENTS {
        model.spawn(client(address.clone(), !actor_keeps_its_address));
    }
    model.at_end("every job is saved", move |s| s[saved] == Some(CLIENTS));
    model
}

fn main() {
    println!("{}\n{}", system(true).check(), system(false).check());
}

#[test]
fn an_actor_that_keeps_its_own_address_never_stops() {
    let report = system(true).check();
    let stuck = report.assert_violated("end-states").to_string();
    assert!(stuck.contains("a message on `mailbox`, which still has a sender"), "{stuck}");
    report.assert_violated("every job is saved");
}

#[test]
fn it_stops_after_the_last_job_if_requests_bring_the_address() {
    system(false).check().assert_holds();
}
