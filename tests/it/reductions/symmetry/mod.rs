//! Symmetry stores one state for each orbit, changes no verdict, and is not used where it would.

mod promela;
mod random;
mod rust;

/// The number of ways for `n` processes that are alike to be in `k` local states: C(n + k - 1, n).
fn multisets(n: usize, k: usize) -> usize {
    (1..=n).fold(1, |ways, i| ways * (k - 1 + i) / i)
}
