use spin_dsl::prelude::*;

const LIMIT: u8 = 3;

fn main() {
    let _types = module! {
        input tick: bool;
        output n: 0..=#LIMIT = 0;
        output mode: {Up, Down} = Upp;
        define sum = n + tick;
        transition {
            n => { next(n) = Down }
            n < LIMIT => { next(tick) = true }
        }
    };
    let _syntax = module! {
        inptu tick: bool;
        output n: 0..=3 = 0;
        transition { true => { n = 1 } }
    };
    let _cycle = module! {
        output a, b: bool;
        transition { true => { next(a) = next(b); next(b) = next(a) } }
    };
    let name = "three";
    let _splice = module! { output n: 0..=#name; };
}
