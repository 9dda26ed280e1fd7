use spin_dsl::prelude::*;

fn main() {
    let _ = ltl!([] (stop -> <> ));
    let _ = ltl!(|s| until(s.int("n") > 0));
    let _ = ltl!(|s| always(s.int("n") > 0) == true);
    let _ = ltl!(|s| all(0..3));
    let _ = ltl!(|s| eventually(s.int("n")));
}
