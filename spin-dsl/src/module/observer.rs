//! The [ready-made observers](crate::observer) as modules, which every engine can take.
//!
//! Each says what its namesake does. An operand is the name of a `bool`, such as `"request"` or `"grants[2]"`. To use one
//! as an operand of another, add an [instance](Module::instance) of it to the system, and name its `ok`.
//!
//! ```
//! # use spin_dsl::prelude::*;
//! use spin_dsl::module::observer::{rose, within};
//!
//! let delay = module! { input a: bool; output b: bool = false; transition { true => { next(b) = a } } };
//! let mut model = Model::from_modules([delay, rose("a").instance("edge")]);
//! model.observe("follows", within(1, "edge.ok", "b"));
//! model.check().assert_holds();
//! ```

use super::Module;

/// The module of `text`, in which `$0`, `$1` and so on are the `operands`. Their names never become part of any text.
fn over(operands: &[&str], text: &str) -> Module {
    let first = |name: &&str| operands.iter().position(|it| it == name).unwrap_or(0);
    let inputs = Vec::from_iter(operands.iter().enumerate().filter(|(at, name)| first(name) == *at));
    let mut text = (operands.iter().enumerate())
        .fold(text.to_owned(), |text, (at, name)| text.replace(&format!("${at}"), &format!("_{}", first(name))));
    text.extend(inputs.iter().map(|(at, _)| format!("\ninput _{at}: bool;")));
    let mut module = Module::parse(&text).expect("the text has no mistake");
    // Renaming would refuse an operand that is called as one of its own variables is, though those are private.
    for (at, name) in inputs {
        let input = module.0.find(&format!("_{at}")).expect("it was declared above");
        std::sync::Arc::make_mut(&mut module.0).variables[input.0].name = (*name).into();
    }
    module
}

/// `p` held one step ago. This is false in state 0.
pub fn previous(p: &str) -> Module {
    over(&[p], "define ok = false -> pre($0);")
}

/// `p` holds now, or did in some earlier state.
pub fn once(p: &str) -> Module {
    over(&[p], "define ok: bool = $0 || (false -> pre(ok));")
}

/// `p` holds now, and did in every earlier state.
pub fn historically(p: &str) -> Module {
    over(&[p], "define ok: bool = $0 && (true -> pre(ok));")
}

/// `q` holds now or did in some earlier state, and `p` has held in every state after that one.
pub fn since(p: &str, q: &str) -> Module {
    over(&[p, q], "define ok: bool = $1 || $0 && (false -> pre(ok));")
}

/// `p` holds now, and did not one step ago. In state 0 this is `p`.
pub fn rose(p: &str) -> Module {
    over(&[p], "define ok = $0 && (true -> !pre($0));")
}

/// `p` held one step ago, and does not now. This is false in state 0.
pub fn fell(p: &str) -> Module {
    over(&[p], "define ok = !$0 && (false -> pre($0));")
}

/// If `p` holds now, so does `q`.
pub fn implies(p: &str, q: &str) -> Module {
    over(&[p, q], "define ok = $0 => $1;")
}

/// Bounded response: whenever `trigger` holds, `response` does in that state or in one of the next `steps`.
pub fn within(steps: u32, trigger: &str, response: &str) -> Module {
    over(&[trigger, response], &responds(steps, "true"))
}

/// Like [`within`], counting only the steps to a state in which `tick` holds. The state of the last tick is in time.
pub fn within_ticks(ticks: u32, tick: &str, trigger: &str, response: &str) -> Module {
    over(&[trigger, response, tick], &responds(ticks, "$2"))
}

/// `left` is -1 while no response is due.
fn responds(ticks: u32, tick: &str) -> String {
    format!(
        "local was_left: -1..={ticks} = -1;
        define left = if $1 {{ -1 }} else if was_left >= 0 {{ max(was_left - int({tick}), 0) }} else if $0 {{ {ticks} }} else {{ -1 }};
        define ok = left != 0;
        transition {{ true => {{ next(was_left) = left }} }}"
    )
}

/// Bounded invariance: whenever `trigger` holds, `condition` does in that state and in each of the next `steps`.
pub fn lasts(steps: u32, trigger: &str, condition: &str) -> Module {
    over(&[trigger, condition], &endures(steps, "true"))
}

/// Like [`lasts`], counting only the steps to a state in which `tick` holds. The state of the last tick is included.
pub fn lasts_ticks(ticks: u32, tick: &str, trigger: &str, condition: &str) -> Module {
    over(&[trigger, condition, tick], &endures(ticks, "$2"))
}

fn endures(ticks: u32, tick: &str) -> String {
    format!(
        "local left: 0..={ticks} = 0;
        define ok = $0 || left > 0 => $1;
        transition {{ true => {{ next(left) = if $0 {{ {ticks} }} else {{ max(left - int({tick}), 0) }} }} }}"
    )
}

/// Precedence: `effect` holds only if `cause` does in that state, or did in an earlier one.
pub fn precedes(cause: &str, effect: &str) -> Module {
    over(&[cause, effect], "define is_caused: bool = $0 || (false -> pre(is_caused)); define ok = $1 => is_caused;")
}

/// Stability: once `p` holds, it goes on holding.
pub fn stable(p: &str) -> Module {
    over(&[p], "define ok = $0 || (true -> !pre($0));")
}

/// Once `p` holds, it goes on holding up to a state in which `release` does. It may end in that state or in the next.
pub fn stable_until(p: &str, release: &str) -> Module {
    over(&[p, release], "define ok = $0 || $1 || (true -> !pre($0 && !$1));")
}
