//! Wrappers that are called from another file, on lines whose numbers lie inside them.

macro_rules! sized {
    ($n:literal, $ty:ident) => {
        promela! {
            #define N $n // The line ends after this comment.
            #define TWICE (2 * N)
            $ty x = TWICE;
            init {
                x++
                assert(x == 2 * N + 1)
                false
            }
        }
    };
}
pub(super) use sized;
