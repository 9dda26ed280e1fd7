use spin_dsl::prelude::*;

fn main() {
    let model = promela! {
        #define LIMIT (ceiling + 1)
        byte counter;
        chan link = [1] of { byte, byte };
        init {
            countr++;
            counter < LIMIT;
            link!1, 2, 3;
            goto nowhere
        }
    };
    model.check().assert_holds();
}
