//! The HTML report, as far as it can be judged without a browser. `tests/browser` drives the pages that these leave.

use std::path::Path;

use serde_json::{Value, json};
use spin_dsl::prelude::*;

/// Writes the page of `report`, and gives the data in it.
fn page(name: &str, report: &Report) -> Value {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("reports");
    std::fs::create_dir_all(&directory).unwrap();
    let path = directory.join(name).with_extension("html");
    report.write_html(&path).unwrap();

    let page = std::fs::read_to_string(path).unwrap();
    assert_eq!([page.matches("<script").count(), page.matches("</script").count()], [2, 2]);
    assert!(!page.contains("<!--") && !page.contains(" src=") && !page.contains(" href="));
    let (_, island) = page.split_once(r#"id="report">"#).unwrap();
    serde_json::from_str(island.split_once("</script>").unwrap().0).unwrap()
}

fn trace<'a>(page: &'a Value, property: &str) -> &'a Value {
    &page["properties"].as_array().unwrap().iter().find(|it| it["name"] == property).unwrap()["trace"]
}

fn series<'a>(trace: &'a Value, name: &str) -> &'a Value {
    &trace["variables"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["values"]
}

/// Checks that the text of every statement in `trace` is on the line that it cites.
#[track_caller]
fn assert_source_is_in_step(page: &Value, trace: &Value) {
    let number = |value: &Value| value["line"].as_u64().unwrap() as usize;
    // What is in parentheses is no statement, but a remark in the place of one.
    for statement in
        trace["statements"].as_array().unwrap().iter().filter(|it| !it["text"].as_str().unwrap().starts_with('('))
    {
        let line = page["excerpts"].as_array().unwrap().iter().find_map(|excerpt| {
            excerpt["text"].as_str().unwrap().lines().nth(number(statement).checked_sub(number(excerpt))?)
        });
        assert!(line.unwrap().contains(statement["text"].as_str().unwrap()), "{statement} is not in {line:?}");
    }
}

#[test]
fn a_page_has_the_verdicts_the_source_and_what_is_unreached() {
    let page =
        page("payment", &include_promela!("it/fixtures/payment.pml").checker().reduce(false).keep_going(true).run());
    assert_eq!([&page["title"], &page["verdict"]], ["it/fixtures/payment.pml", "violated"]);
    assert_eq!(page["excerpts"][0]["text"], include_str!("fixtures/payment.pml"));
    let refund = json!({ "file": page["title"], "line": 37, "text": "cash = cash + sum", "proctype": "ledger" });
    assert!(page["unreached"].as_array().unwrap().contains(&refund), "{}", page["unreached"]);

    let balances = series(trace(&page, "assertions"), "cash").as_array().unwrap();
    assert_eq!(Vec::from_iter(balances.iter().map(|change| &change[1])), ["100", "70", "40"]);
}

#[test]
fn a_lasso_in_a_macro() {
    let model = promela! {
        bool ready, done;
        byte turn;
        active proctype spinner() {
            ready = true;
            do
            :: turn = (turn + 1) % 3
            od
        }
        active proctype finisher() { done = true }
        ltl finishes { <> done }
    };
    let page = page("lasso", &model.checker().reduce(false).run());
    let trace = trace(&page, "finishes");
    assert_eq!((&trace["cycle"], series(trace, "turn")), (&json!(1), &json!([[0, "0"], [2, "1"], [3, "2"], [4, "0"]])));
    assert_source_is_in_step(&page, trace);
}

#[test]
fn a_rust_model_brings_its_source_and_its_locals() {
    #[proctype]
    async fn producer(jobs: Chan<&'static str>) {
        // The comment is part of the source.
        jobs.send("</script>").await;
    }

    #[rustfmt::skip]
    #[proctype]
    async fn consumer(
        jobs: Chan<&'static str>,
    )
    {
        let job = jobs.recv().await;
        assert!(job.is_empty(), "<!--<script>");
    }

    let mut model = Model::new();
    let jobs = model.chan("<i>jobs</i>", 1);
    model.spawn(producer(jobs));
    model.spawn(consumer(jobs));
    let page = page("rust", &model.checker().reduce(false).run());
    let trace = trace(&page, "assertions");
    assert_eq!(series(trace, "job")[0], json!([2, "\"</script>\""]));
    assert!(page["excerpts"][0]["text"].as_str().unwrap().contains("// The comment is part of the source."));
    assert_source_is_in_step(&page, trace);
}

#[test]
fn text_from_the_model_cannot_end_the_script() {
    let text = r#"/* <img src =x onerror="document.title = 'taken'"> */
        init { printf("</script><script>document.title = 'taken'</script><!--"); skip }"#;
    let mut model = Model::from_promela(text).unwrap();
    model.at_end("</script><b>bold</b>", |_| false);
    let page = page("markup", &model.checker().reduce(false).run());
    assert_eq!(page["excerpts"][0]["text"], text);
}

#[test]
fn a_page_keeps_only_changes() {
    let model =
        Model::from_promela("short n; byte still[200];\ninit { do :: n < 5000 -> n++ od; still[still[0]]++ }").unwrap();
    let page = page("long", &model.checker().reduce(false).run());
    let trace = trace(&page, "end-states");
    assert_eq!(trace["steps"].as_array().unwrap().len(), 10_000);
    assert_eq!(series(trace, "still[199]"), &json!([[0, "0"]]));
    assert_eq!(series(trace, "n")[5000], json!([10_000, "5000"]));
}

#[test]
fn an_incomplete_search_does_not_look_like_a_proof() {
    let page =
        page("incomplete", &promela! { int n; init { do :: n++ od } }.checker().reduce(false).max_states(10).run());
    assert_eq!([&page["verdict"], &page["properties"][0]["verdict"]], ["incomplete", "incomplete"]);
    assert_eq!(page["unreached"], Value::Null);
}

#[test]
fn modules_have_waveforms() {
    let lights = module! {
        input button: bool;
        output light: {Red, Green, Amber} = Red;
        output waited: 0..=3 = 0;
        output walk: bool = false;
        transition {
            light == Red && waited == 2 => { next(light) = Green; next(waited) = 0 }
            light == Red && waited < 2 => { next(waited) = waited + 1 }
            light == Green && button => { next(light) = Amber; next(walk) = true }
            else => {}
        }
    };
    let mut model = Model::from_modules([lights]);
    model.invariant("walk on red", |s| !s.bool("walk") || s.is("light", "Red"));
    let page = page("modules", &model.checker().reduce(false).run());
    let trace = trace(&page, "walk on red");
    assert_eq!([&trace["synchronous"], &page["unreached"]], [&json!(true), &json!([])]);
    assert_eq!(series(trace, "light"), &json!([[0, "Red"], [3, "Green"], [4, "Amber"]]));
    assert_source_is_in_step(&page, trace);
}

#[test]
fn private_steps_and_ticks_are_folded_and_a_large_value_tells_its_parts() {
    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    struct Replica {
        term: u8,
        leader: &'static str,
        log: Vec<&'static str>,
    }
    #[proctype]
    async fn campaign(replica: Shared<Replica>, election: Timer) {
        let a = 1;
        let b = a + 1;
        let c = b - 1;
        replica.term += c;
        election.set(300);
        election.expired().await;
        replica.log.push("<b>won</b>");
    }
    let mut model = Model::new();
    let replica = model.shared("replica", Replica { term: 1, leader: "nobody", log: vec!["an entry"; 4] });
    let election = model.timer("election");
    model.spawn(campaign(replica, election));
    model.invariant("short log", move |s| s[replica].log.len() == 4);
    let page = page("folds", &model.checker().reduce(false).run());
    let folds = json!([
        { "first": 1, "last": 3, "label": "(3 private steps)" },
        { "first": 6, "last": 305, "label": "(300 ticks pass)" },
    ]);
    assert_eq!(trace(&page, "short log")["folds"], folds);
}

#[test]
fn a_controller_folds_its_quiet_cycles() {
    #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
    struct Kettle {
        heated_ms: u32,
    }
    let mut kettle = Controller::new(Kettle::default(), [false, true], |kettle: &mut Kettle, is_on| {
        kettle.heated_ms = if is_on { (kettle.heated_ms + 10).min(10_000) } else { 0 };
        kettle.heated_ms == 10_000
    });
    kettle.always("never boils", |c| !c.output);
    let page = page("controller", &kettle.check());
    let trace = trace(&page, "never boils");
    assert_eq!(series(trace, "input"), &json!([[0, null], [1, "true"]]));
    // Steadiness takes three columns to tell, and the last steady one is shown.
    let fold = json!({ "first": 3, "last": 998, "label": "cycles 3 to 998: only `heated_ms` changes" });
    assert_eq!(trace["folds"], json!([fold]));
}

#[test]
fn a_protocol_has_its_history_and_its_messages() {
    #[proctype]
    async fn forgetful(node: Node<&'static str>) {
        loop {
            end!();
            let (from, _) = node.recv().await;
            node.send(from, "");
        }
    }
    #[proctype]
    async fn client(node: Node<&'static str>, history: History<&'static str, &'static str>) {
        let _given_up = history.invoke("lost");
        for word in ["<b>one</b>", "two"] {
            let call = history.invoke(word);
            node.broadcast(word);
            let (_, previous) = node.recv().await;
            call.respond(previous);
        }
    }
    let mut model = Model::new();
    let network = model.network("net", 3, Faults::new());
    let history = model.linearizable("<i>swap</i>", "", |held, word| std::mem::replace(held, *word));
    model.spawn(forgetful(network.node(0)));
    model.spawn(client(network.node(1), history));
    let page = page("protocol", &model.checker().reduce(false).run());
    let history = &trace(&page, "<i>swap</i>")["histories"][0];
    let ends = history["operations"].as_array().unwrap().iter().map(|it| json!([it["start"], it["end"]]));
    assert_eq!([&Value::from_iter(ends), &history["culprit"]], [&json!([[0, null], [1, 2], [3, 4]]), &json!(2)]);
}
