//! The plain semantics of LTL on an ultimately periodic word.
//!
//! It validates counterexamples and tests the translation, so it must share nothing with the translation.

use spin_lang::ltl::{Formula, Infix, Layer, Prefix};

/// Whether `formula` holds on the word that reads `valuations`, then repeats `valuations[cycle_start..]` for ever.
/// It takes time in proportion to the length of the lasso times the size of the formula.
///
/// ```
/// use spin_core::automata::holds_on_lasso;
/// use spin_lang::ltl::{Formula, Prefix};
///
/// let settles = Formula::prefix(Prefix::Eventually, Formula::prefix(Prefix::Always, Formula::Proposition(0)));
/// assert!(holds_on_lasso(&settles, &[0, 1], 1));
/// assert!(!holds_on_lasso(&settles, &[0, 1], 0));
/// ```
///
/// # Panics
///
/// If the cycle is empty, or a proposition has an index of 64 or more.
pub fn holds_on_lasso(formula: &Formula<usize>, valuations: &[u64], cycle_start: usize) -> bool {
    assert!(cycle_start < valuations.len(), "a lasso has a cycle");
    let length = valuations.len();
    let pointwise = |holds_at: &dyn Fn(usize) -> bool| (0..length).map(holds_at).collect();

    // Solves `value[i] = step(i, value[i + 1])`: the least solution from a guess of `false`, the greatest from `true`.
    // One lap sees the whole future of the cycle's first position, so the second lap starts from the right value.
    let fixpoint = |guess: bool, step: &dyn Fn(usize, bool) -> bool| {
        let mut values = vec![guess; length];
        let mut later = guess;
        for i in (cycle_start..length).rev().chain((0..length).rev()) {
            later = step(i, later);
            values[i] = later;
        }
        values
    };

    let values = formula.fold(|layer: Layer<'_, usize, Vec<bool>>| match layer {
        Layer::Constant(value) => vec![value; length],
        Layer::Proposition(&index) => {
            assert!(index < u64::BITS as usize, "a valuation has no bit for proposition {index}");
            pointwise(&|i| valuations[i] >> index & 1 == 1)
        }
        Layer::Prefix(connective, a) => match connective {
            Prefix::Not => pointwise(&|i| !a[i]),
            Prefix::Next => pointwise(&|i| a[if i + 1 < length { i + 1 } else { cycle_start }]),
            Prefix::Always => fixpoint(true, &|i, later| a[i] && later),
            Prefix::Eventually => fixpoint(false, &|i, later| a[i] || later),
        },
        Layer::Infix(connective, a, b) => match connective {
            Infix::And => pointwise(&|i| a[i] && b[i]),
            Infix::Or => pointwise(&|i| a[i] || b[i]),
            Infix::Implies => pointwise(&|i| !a[i] || b[i]),
            Infix::Iff => pointwise(&|i| a[i] == b[i]),
            Infix::Until => fixpoint(false, &|i, later| b[i] || (a[i] && later)),
            Infix::WeakUntil => fixpoint(true, &|i, later| b[i] || (a[i] && later)),
            Infix::Release => fixpoint(true, &|i, later| b[i] && (a[i] || later)),
        },
    });
    values[0]
}
