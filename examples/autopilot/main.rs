//! An autopilot, known only by relations between its mode, its pitch and its altitude.
//!
//! There are no equations of flight here. The altitude may do anything, and observers then assume away what no aircraft
//! does. What is proved holds for every aircraft and control law that keeps those relations, and the report says which
//! of them the proof needs. After John Rushby's talk "The Versatile Synchronous Observer".

use spin_dsl::prelude::*;

const RELATIONS: [(&str, &str); 7] = [
    ("descend pitches down", "mode == Descend => pitch <= 0"),
    ("climb pitches up", "mode == Climb => pitch >= 0"),
    ("a falling path pitches down", "mode == Path && path_angle <= 0 => pitch <= 0"),
    ("a rising path pitches up", "mode == Path && path_angle >= 0 => pitch >= 0"),
    ("nose up does not sink", "pitch > 0 => next(altitude) >= altitude"),
    ("nose down does not rise", "pitch < 0 => next(altitude) <= altitude"),
    ("level stays level", "pitch == 0 => next(altitude) == altitude"),
];

/// An observer that objects to the first step that breaks `relation`.
fn each_step(relation: &str) -> Module {
    let observer = Module::parse(&format!(
        "input mode: {{Descend, Climb, Path}};
         input path_angle, pitch, altitude: real;
         output ok: bool = true;
         transition {{ true => {{ next(ok) = {relation} }} }}"
    ));
    observer.expect("the relation is well formed")
}

fn aircraft(relations: &[(&str, &str)]) -> Model {
    let mut model = Model::from_modules([module! {
        input mode: {Descend, Climb, Path};
        input path_angle, pitch: real;
        output altitude: real = 3000;
        transition { true => { next(altitude) in any } }
    }]);
    for (name, relation) in relations {
        model.assume(*name, each_step(relation));
    }
    let never_above_the_start = module! {
        input mode: {Descend, Climb, Path};
        input altitude: real;
        local top: real = 3000;
        define ok = altitude <= top;
        transition { mode != Descend => { next(top) = next(altitude) } }
    };
    model.observe("a descent never climbs", never_above_the_start);
    model
}

/// This sounds as if it follows, but the relations allow level flight with the nose up.
fn with_a_hasty_claim() -> Model {
    let mut model = aircraft(&RELATIONS);
    model.observe("nose up climbs", each_step("pitch > 0 => next(altitude) > altitude"));
    model
}

fn main() {
    println!("With no relations:\n{}\n", aircraft(&[]).check());
    println!("With all seven:\n{}", with_a_hasty_claim().check());
}

#[test]
fn three_of_the_relations_keep_a_descent_down() {
    assert_eq!(aircraft(&[]).check().assert_violated("a descent never climbs").len(), 1);
    let report = aircraft(&RELATIONS).check();
    report.assert_holds();
    let needed = report.property("a descent never climbs").needed_assumptions().unwrap();
    assert_eq!(needed, ["descend pitches down", "nose down does not rise", "level stays level"]);
}

#[test]
fn the_relations_allow_level_flight_with_the_nose_up() {
    let report = with_a_hasty_claim().check();
    assert_eq!(report.assert_violated("nose up climbs").last().get("altitude").to_string(), "3000");
}
