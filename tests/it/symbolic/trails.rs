//! Trails of the runs that a solver finds.

use spin_dsl::prelude::*;
use spin_dsl::{Error, Trail};

use super::{each_state, induction, parse};

fn tank(gain: &str, limit: &str) -> Model {
    let mut model = Model::from_modules([parse(&format!(
        "sort Id; function weight(Id) -> real; axiom forall id: Id => weight(id) == 1 / 3;
         input id: Id; output level: real = 0.0; transition {{ true => {{ next(level) = level + {gain} * weight(id) }} }}"
    ))]);
    model.observe("p", each_state("input level: real;", &format!("level < {limit}")));
    model
}

#[test]
fn a_trail_has_fractions_sorts_and_functions_and_notices_an_edit() {
    let text = induction(&tank("1", "1")).run().property("p").trail().unwrap().to_json();
    let trail = Trail::from_json(&text).unwrap();
    assert_eq!((trail.len(), tank("1", "1").replay(&trail).unwrap().len()), (3, 3));

    let misfit = |model: Model, trail: &Trail| match model.replay(trail) {
        Err(Error::Misfit(misfit)) => misfit.to_string(),
        other => panic!("{other:?}"),
    };
    assert!(misfit(tank("2", "1"), &trail).starts_with("step 1 of the trail"));
    assert!(misfit(tank("1", "2"), &trail).contains("no longer decides `p`"));
    for damage in ["\"2/0\"", "\"many\"", "\"2/3\", \"1\""] {
        let damaged = Trail::from_json(&text.replace("\"2/3\"", damage)).unwrap();
        assert!(misfit(tank("1", "1"), &damaged).starts_with("step 2 of the trail"), "{damage}");
    }
}
