use spin_dsl::prelude::*;

fn main() {
    wait!(true);
    choose!(0..2);
    atomic! {}
    spawn!(main());
    label!(here);
    end!();
    progress!();
}
