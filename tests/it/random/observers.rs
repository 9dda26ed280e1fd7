//! An observer and the formula that says the same agree on random programs, as do an assumption and an antecedent.

use fastrand::Rng;
use spin_dsl::PropertyReport;
use spin_dsl::ltl::{self, Ltl, always, eventually, next};
use spin_dsl::observer::{self, Sequence};
use spin_dsl::prelude::*;

use super::generate;
use crate::support::load;

/// A condition on the globals of a random program.
#[derive(Clone, Copy, Debug)]
struct Condition(&'static str, i32, bool);

impl Condition {
    fn random(rng: &mut Rng) -> Self {
        Self(["a", "b"][rng.usize(..2)], rng.i32(0..3), rng.bool())
    }

    fn holds(self, state: &State) -> bool {
        (state.int(self.0) == self.1) == self.2
    }

    fn observer(self) -> Observer {
        Observer::from(move |state: &State| self.holds(state))
    }

    /// As a module writes it.
    fn text(self) -> String {
        format!("{} {} {}", self.0, if self.2 { "==" } else { "!=" }, self.1)
    }

    fn formula(self) -> Ltl {
        Ltl::proposition("p", move |state| self.holds(state))
    }
}

/// Small programs, each with three conditions.
fn cases(seeds: std::ops::Range<u64>) -> impl Iterator<Item = (String, Model, [Condition; 3])> {
    seeds.filter_map(|seed| {
        let (text, mut rng) = (generate::program(seed), Rng::with_seed(seed));
        let mut model = load(&text);
        model.invariant("keeps every variable", |_| true);
        let states = model.checker().only([""; 0]).keep_going(true).max_states(300).run().states();
        (5..300).contains(&states).then(|| (text, model, [(); 3].map(|()| Condition::random(&mut rng))))
    })
}

/// A small system of modules. It may stop. If `b` is wide, it is folded until a property reads it.
fn modules(rng: &mut Rng, top: u8) -> (String, Model) {
    let guards = ["go", "!go", "a == 0", "a != c", "c < 2", "b > 1", "b == 1", "next(go)"];
    let values = ["= 0", "= (a + 1) % 3", "= c", "in 1..=2", "= b % 3"];
    let mut text = format!("input go: bool; input b: 0..={top}; output a: 0..=2 = 0; local c: 0..=2; transition {{");
    for _ in 0..rng.usize(2..6) {
        let ([p, q], [x, y]) = ([(); 2].map(|()| guards[rng.usize(..8)]), [(); 2].map(|()| values[rng.usize(..5)]));
        text += &format!(" {p} && {q} => {{ next(a) {x}; next(c) {y} }}");
    }
    text += if rng.bool() { " else => {} }" } else { " }" };
    let model = Model::from_modules([Module::parse(&text).unwrap()]);
    (text, model)
}

/// The first four of [`equivalents`], as modules.
fn module_equivalents([p, q, _]: [Condition; 3]) -> [Module; 4] {
    let bodies = [
        "define ok = p || q;",
        "local age: 0..=2 = 0; define waits = (p || age > 0) && !q; define alarm = waits && age == 2;
         transition { true => { next(age) = if waits { age + 1 } else { 0 } } }",
        "output ok: bool = !p || q; transition { true => { next(ok) = !p && !next(p) || next(q) } }",
        "local seen: bool = p; define ok = seen || !q; transition { next(p) => { next(seen) = true } }",
    ];
    let inputs = if p.0 == q.0 { format!("input {}: nat;", p.0) } else { "input a: int; input b: int;".to_owned() };
    bodies.map(|body| {
        Module::parse(&format!("{inputs} define p = {}; define q = {}; {body}", p.text(), q.text())).unwrap()
    })
}

/// Observers, each with a safety formula that has the same bad prefixes.
fn equivalents([p, q, r]: [Condition; 3]) -> [(Observer, Ltl); 7] {
    let whenever = |p: Ltl, q| always(ltl::implies(p, q));
    let (p_then_q, r_until_p) = (Sequence::of(p.observer()).then(q.observer()), Sequence::of(r.observer()).repeat(..));
    [
        (p.observer() | q.observer(), always(p.formula() | q.formula())),
        (
            observer::within(2, p.observer(), q.observer()),
            whenever(p.formula(), q.formula() | next(q.formula() | next(q.formula()))),
        ),
        (observer::lasts(1, p.observer(), q.observer()), whenever(p.formula(), q.formula() & next(q.formula()))),
        (observer::precedes(p.observer(), q.observer()), ltl::weak_until(!q.formula(), p.formula())),
        (observer::stable(p.observer()), whenever(p.formula(), always(p.formula()))),
        (
            observer::implies(observer::since(p.observer(), q.observer()), r.observer()),
            whenever(q.formula(), r.formula() & next(ltl::weak_until(r.formula(), !p.formula()))),
        ),
        (
            p_then_q.implies_next(r_until_p.then(p.observer())),
            whenever(p.formula() & next(q.formula()), next(next(ltl::weak_until(r.formula(), p.formula())))),
        ),
    ]
}

fn check(model: &Model, name: &str, fairness: Fairness) -> PropertyReport {
    model.checker().audit().only([name]).fairness(fairness).keep_going(true).run().property(name).clone()
}

#[test]
fn an_observer_and_its_safety_formula_have_the_same_counterexample() {
    let mut verdicts = Vec::new();
    for (text, model, conditions) in cases(0..120) {
        for (index, (observer, formula)) in equivalents(conditions).into_iter().enumerate() {
            let mut model = model.clone();
            model.observe("observer", observer);
            model.ltl("formula", formula);
            let [observed, stated] = ["observer", "formula"].map(|name| {
                let property = check(&model, name, Fairness::None);
                (property.verdict(), property.trace().map(|it| format!("{:?}", Vec::from_iter(it.states()))))
            });
            assert_eq!(observed, stated, "pattern {index} of {conditions:?} in\n{text}");
            verdicts.push(observed.0);
        }
    }
    assert!(
        [Verdict::Holds, Verdict::Violated]
            .iter()
            .all(|wanted| verdicts.iter().filter(|&it| it == wanted).count() > 50)
    );
}

#[test]
fn a_module_and_its_safety_formula_agree_on_promela_and_on_modules() {
    let systems = (0..30).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let (text, model) = modules(&mut rng, if seed == 0 { 33 } else { 2 });
        (text, model, [(); 3].map(|()| Condition::random(&mut rng)))
    });
    let mut violated = [0, 0];
    for (text, model, conditions) in cases(400..460).chain(systems) {
        for (module, (_, formula)) in module_equivalents(conditions).into_iter().zip(equivalents(conditions)) {
            let mut model = model.clone();
            model.observe("module", module);
            model.ltl("formula", formula);
            let [observed, stated] = ["module", "formula"].map(|name| {
                let property = check(&model, name, Fairness::None);
                (property.verdict(), property.trace().map(|trace| trace.len()))
            });
            assert_eq!(observed, stated, "{conditions:?} in\n{text}");
            violated[usize::from(observed.0 == Verdict::Violated)] += 1;
        }
    }
    assert!(violated.iter().all(|&count| count > 20), "{violated:?}");
}

#[test]
fn an_assumption_is_an_antecedent() {
    let mut differences = 0;
    for (text, plain, conditions @ [p, q, _]) in cases(120..300) {
        // A formula would meet the run-time errors that lie beyond the assumption.
        if plain.checker().only([""; 0]).run().verdict() != Verdict::Holds {
            continue;
        }
        let mut rng = Rng::with_seed(text.len() as u64);
        let (assumption, kept) = equivalents([(); 3].map(|()| Condition::random(&mut rng)))[rng.usize(..7)].clone();
        let fairness = [Fairness::None, Fairness::Weak, Fairness::Strong][rng.usize(..3)];
        for goal in [eventually(always(p.formula())), ltl::leads_to(p.formula(), q.formula())] {
            let (mut plain, mut assuming) = (plain.clone(), plain.clone());
            plain.ltl("goal", goal.clone());
            plain.ltl("conditional", ltl::implies(kept.clone(), goal.clone()));
            assuming.assume("kept", assumption.clone());
            assuming.ltl("goal", goal);
            let verdict = check(&assuming, "goal", fairness).verdict();
            assert_eq!(verdict, check(&plain, "conditional", fairness).verdict(), "{conditions:?} in\n{text}");
            differences += usize::from(verdict != check(&plain, "goal", fairness).verdict());
        }
    }
    assert!(differences > 10, "{differences}");
}
