//! Pictures for Graphviz.

use insta::assert_snapshot;
use spin_dsl::Graph;
use spin_dsl::prelude::*;

/// Each edge, as `from -> to label`.
fn edges(graph: &Graph) -> Vec<String> {
    let edge = |line: &str| {
        let (ends, label) = line.trim().split_once(" [label=\"").filter(|(ends, _)| ends.contains("->"))?;
        Some(format!("{ends} {}", label.rsplit_once('"')?.0))
    };
    graph.to_string().lines().filter_map(edge).collect()
}

const LOCK: &str = "bool held;
    active proctype user() {
    end: do
        :: atomic { !held -> held = true };
    progress: held = false
        :: break
        od
    }
    never stuck { do :: true :: held -> break od; accept: do :: held od }
    ltl frees { [] <> !held }";

#[test]
fn a_proctype_shows_its_labels_and_atomic_runs() {
    let [user] = &Model::from_promela(LOCK).unwrap().proctype_graphs().unwrap()[..] else { panic!() };
    assert_snapshot!(user);
}

#[test]
fn every_kind_of_claim_has_a_picture() {
    let mut model = Model::from_promela(LOCK).unwrap();
    model.ltl("in rust", ltl!(|s| always(s.int("held") == 0)));
    let graphs = model.claim_graphs().unwrap();
    assert_eq!(Vec::from_iter(graphs.iter().map(Graph::name)), ["stuck", "frees", "in rust"]);
    assert_eq!(edges(&graphs[0]), ["0 -> 0 true", "0 -> 1 held", "1 -> 1 held"]);
    assert_snapshot!(graphs[1]);
}

#[test]
fn a_rust_proctype_shows_its_branches_and_its_helpers() {
    #[proctype]
    async fn reply(answers: Chan<u8>) {
        answers.send(1).await;
    }

    #[proctype]
    async fn server(open: Shared<bool>, answers: Chan<u8>) {
        while *open {
            reply(answers).await;
        }
        *open = true;
    }

    let mut model = Model::new();
    let (open, answers) = (model.shared("open", true), model.chan("answers", 1));
    model.spawn(server(open, answers));
    model.spawn(server(open, answers));
    let [server] = &model.proctype_graphs().unwrap()[..] else { panic!("two copies are one picture") };
    let expected = [
        r"0 -> 1 while *open\n[true]",
        r"0 -> 2 while *open\n[otherwise]",
        "1 -> 3 reply(answers).await",
        "2 -> 4 *open = true",
        "3 -> 0 answers.send(1).await",
    ];
    assert_eq!(edges(server), expected);
}

#[test]
fn text_from_the_model_stays_text() {
    let model = Model::from_promela(r#"init { printf("\"]; &lt;b> \\N") }"#).unwrap();
    assert_eq!(edges(&model.proctype_graphs().unwrap()[0]), [r#"0 -> 1 printf(\"\\\"]; &amp;lt;b> \\\\N\")"#]);
}

#[test]
fn a_state_graph_marks_ends_deadlocks_and_failures() {
    let text = "byte n;
        init {
            if
            :: n = 1; false
            :: assert(n == 1)
            :: n = 1 / n
            fi
        }";
    assert_snapshot!(Model::from_promela(text).unwrap().state_graph().unwrap());
}

#[test]
fn a_state_graph_has_every_interleaving() {
    #[proctype]
    fn raise(flag: Shared<bool>) {
        *flag = true;
    }

    let mut model = Model::new();
    for name in ["a", "b", "c"] {
        let flag = model.shared(name, false);
        model.spawn(raise(flag));
    }
    // It is a cube.
    let graph = model.state_graph().unwrap();
    assert_eq!((graph.to_string().matches("[label=\"a = ").count(), edges(&graph).len()), (8, 12));
}

#[test]
fn a_large_state_graph_is_refused() {
    let ring = |size| Model::from_promela(&format!("int n; init {{ do :: n = (n + 1) % {size} od }}")).unwrap();
    assert_eq!(edges(&ring(Graph::MAX_STATES).state_graph().unwrap()).len(), Graph::MAX_STATES);
    assert!(ring(Graph::MAX_STATES + 1).state_graph().unwrap_err().to_string().contains("more than 500 states"));
}

#[test]
fn modules_have_a_state_graph() {
    let latch = module! { input set: bool; output on: bool = false; transition { true => { next(on) = on || set } } };
    let graph = Model::from_modules([latch]).state_graph().unwrap();
    // All four states are reached, and in each the input is free to go either way.
    assert_eq!((graph.to_string().matches("start -> ").count(), edges(&graph).len()), (2, 8));
    assert!(graph.to_string().contains(r#"[label="on = true\nset = false"]"#), "{graph}");
}
