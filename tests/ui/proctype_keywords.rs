use spin_dsl::prelude::*;

fn main() {
    wait!(true);
    choose!(0..2);
    atomic! {}
    select! { else => {} }
    spawn!(main());
    label!(here);
    end!();
    progress!();
}
