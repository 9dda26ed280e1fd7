//! What people are told about a model that parses but makes no sense, or may not mean what it seems to.

use insta::assert_snapshot;
use spin_dsl::prelude::*;

fn errors(text: &str) -> String {
    Model::from_promela(text).unwrap_err().to_string()
}

#[test]
fn undeclared_names_come_with_the_nearest() {
    assert_snapshot!(errors(
        "typedef Lock { byte owner };
Lock lock; byte counter;
proctype worker() { retry: countr++; lock.ownr = 1; goto retyr }
init { run wroker(); worker@rety; elsewhere = 1 }"
    ));
}

#[test]
fn wrong_counts_are_reported_together() {
    assert_snapshot!(errors(
        "chan link = [1] of { byte, bit };
proctype node(byte id) { link?id,_,_ }
init {
  link!1,0,2;
  link!1;
  run node()
}"
    ));
}

#[test]
fn a_jump_cannot_cross_the_edge_of_a_d_step() {
    assert_snapshot!(errors(
        "byte n;
init {
  goto inside;
  do :: d_step { n++; inside: n++; break } od
}"
    ));
}

#[test]
fn misused_names_say_what_they_are() {
    assert_snapshot!(errors(
        "mtype:colour = { red }; mtype:size = { huge };
typedef Box { byte only };
Box a, b; byte n; mtype:colour shade;
init {
  byte n;
  a = b;
  n!1;
  n[0] = 1;
  red = 1;
  shade = huge;
  break
}"
    ));
}

#[test]
fn a_mistake_points_into_its_macro_or_inline() {
    assert_snapshot!(errors(
        "#define BUMP(v) v = v + stride
inline reset(v) {
  v = zero
}
init { byte n; BUMP(n); reset(n); reset(n) }"
    ));
}

#[test]
fn what_may_surprise_is_accepted_with_a_warning() {
    let text = "mtype:colour = { red }; mtype = { go };
typedef Box { byte only };
chan c = [1] of { mtype };
byte size = 2, a[size];
init {
  Box box = 1;
  c!red;
  a = 1;
  chan late = [1] of { bit };
  again: for (size : 0 .. 1) { skip };
  d_step { size++ unless { size > 1 } };
  if :: else -> skip :: atomic { c?_ } fi;
  if :: atomic { else -> skip } :: size > 1 fi
}";
    assert_snapshot!(Model::from_promela(text).unwrap().warnings().unwrap());
}
