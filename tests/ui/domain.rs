use spin_dsl::prelude::*;

#[derive(Clone, Debug)]
enum Gear {
    Low,
}

#[derive(Domain)]
struct Unbounded {
    pressure: u16,
    gears: [Option<Gear>; 2],
}

#[derive(Domain)]
struct Mistyped {
    #[domain("low", "high")]
    level: u8,
}

#[derive(Domain)]
struct Unlisted {
    #[domain()]
    level: u8,
}

#[derive(Domain)]
struct Open {
    #[domain(0..)]
    level: u8,
}

#[derive(Domain)]
#[domain(0..=9)]
struct OnTheType(u8);

#[derive(Domain)]
enum OnTheVariant {
    #[domain(0..=9)]
    Digit(u8),
}

#[derive(Domain)]
enum Nothing {}

#[derive(Domain)]
union Either {
    flag: bool,
}

fn main() {}
