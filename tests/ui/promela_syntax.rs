use spin_dsl::prelude::*;

fn main() {
    let model = promela! {
        byte n;
        active proctype first() { n = n + ; n++ }
        active proctype second() {
            if
            :: n > 0 -> n--
            od
        }
    };
    model.check().assert_holds();
}
