use spin_dsl::prelude::*;

fn main() {
    include_promela!(counter).check().assert_holds();
    include_promela!("counter.pml", 4).check().assert_holds();
}
