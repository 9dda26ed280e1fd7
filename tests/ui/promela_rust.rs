use spin_dsl::prelude::*;

fn main() {
    let model = promela! {
        byte n;
        init {
            n = rust { "text" };
            assert(rust { n.is_prime() })
        }
    };
    model.check().assert_holds();
}
