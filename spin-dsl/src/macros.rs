//! The macros that make a [`Model`](crate::Model) from Promela.

/// A [`Model`](crate::Model) written in Promela, compiled to native code. A mistake in it is a compile error.
///
/// ```
/// # use spin_dsl::prelude::*;
/// let model = promela! {
///     #define TURNS 3
///     chan ball = [0] of { byte };
///     active proctype server() { byte n; for (n : 1 .. TURNS) { ball!n } }
///     active proctype receiver() { byte n; end: do :: ball?n -> assert(n <= TURNS) od }
/// };
/// model.check().assert_holds();
/// ```
///
/// # Rust inside Promela
/// `rust { .. }` is an expression. It can read the model's variables by name and call any deterministic function. Its
/// value is a `bool`, `()`, or an integer that fits an `i32`. A panic in it is a violation of `assertions`.
///
/// ```
/// # use spin_dsl::prelude::*;
/// fn is_sorted(values: &[u8]) -> bool {
///     values.is_sorted()
/// }
/// let model = promela! {
///     byte a[3] = { 1, 2, 3 };
///     active proctype grow() { a[2]++; assert(rust { is_sorted(&a) }) }
/// };
/// model.check().assert_holds();
/// ```
///
/// # Inside `macro_rules!`
/// The model means what it would with each `$name` replaced by its text, line ends included. An `$e:expr` stays one
/// operand, as in Rust.
///
/// # What Rust's lexer refuses
/// The body must be made of Rust tokens, so these need a file and [`include_promela!`](crate::include_promela):
/// - a `\` that continues a line, and `##` directly after a name;
/// - an apostrophe or bracket with no partner, even in an `#if 0` region;
/// - string escapes that Rust does not have, and `/*` inside a comment.
#[macro_export]
macro_rules! promela {
    ($($model:tt)*) => {
        $crate::__private::promela! { $crate $($model)* }
    };
}

/// A [`Model`](crate::Model) from a Promela file, compiled to native code. Changing the file triggers a rebuild.
///
/// The path is relative to the crate's `Cargo.toml`. Definitions may follow, as `-D` would give them:
/// `include_promela!("models/ring.pml", N = 4, LOSSY)`.
#[macro_export]
macro_rules! include_promela {
    ($($arguments:tt)*) => {
        $crate::__private::include_promela! { $crate $($arguments)* }
    };
}
