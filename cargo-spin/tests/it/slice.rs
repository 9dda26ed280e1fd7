//! `cargo spin slice`

use serde_json::json;

use crate::run;

#[test]
fn the_report_is_text() {
    let run = run("slice tally.pml");
    assert_eq!((run.status, &*run.stderr), (0, ""));
    assert_eq!(
        run.stdout,
        "irrelevant variables:
  tally.pml:5  visits (4 bytes)
irrelevant statements:
  tally.pml:10  guest: visits = (visits + 1) % 2
types that could be narrower:
  tally.pml:5  inside stays within 0..3: `byte` for `int` saves 3 bytes
"
    );
}

#[test]
fn or_json() {
    let variable = |name| json!({ "proctype": null, "name": name, "file": "tally.pml", "line": 5, "bytes": 4 });
    let text = "visits = (visits + 1) % 2";
    assert_eq!(
        run("slice tally.pml -D N=1 --json").json(),
        json!({
            "variables": [variable("visits")],
            "statements": [{ "proctype": "guest", "file": "tally.pml", "line": 10, "text": text, "may_fault": false }],
            "narrowings": [{
                "variable": variable("inside"), "declared": "int", "narrower": "bit", "min": 0, "max": 1, "saved_bytes": 3,
            }],
        })
    );
}

#[test]
fn a_formula_makes_its_variables_relevant() {
    let slice = run("slice tally.pml --check none --ltl [](visits<2) --json").json();
    assert_eq!((&slice["variables"], &slice["narrowings"][1]["narrower"]), (&json!([]), &json!("bit")));
}

#[test]
fn bad_input_has_status_2() {
    for (arguments, message) in [("tally.pml --check absent", "absent"), ("includes.pml", "five.h")] {
        let run = run(&format!("slice {arguments}"));
        assert!(run.status == 2 && run.stdout.is_empty() && run.stderr.contains(message), "{}", run.stderr);
    }
    assert_eq!(run("slice includes.pml -I include").status, 0);
}
