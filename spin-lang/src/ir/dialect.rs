//! The departures from Promela's usual rules that SPIN's flags can ask for.

use crate::Preprocessor;

/// The rules that a model runs by. Each is chosen by defining a reserved macro, so it goes wherever `-D` does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    /// Whether a send to a full channel does nothing instead of blocking, as with `spin -m`.
    pub loses_messages: bool,
    /// Whether every channel must be empty in a valid end state, as with `pan -q`.
    pub ends_empty: bool,
    /// Whether `xr` and `xs` mean nothing, as with `-DXUSAFE`.
    pub(crate) ignores_reservations: bool,
}

impl Dialect {
    /// The macro for [`Self::loses_messages`].
    pub const LOSE_MESSAGES: &str = "__SPIN_LOSE_MESSAGES";
    /// The macro for [`Self::ends_empty`].
    pub const END_EMPTY: &str = "__SPIN_END_EMPTY";
    /// The macro that makes `xr` and `xs` mean nothing.
    pub const IGNORE_RESERVATIONS: &str = "__SPIN_IGNORE_XR_XS";

    pub(crate) fn of(preprocessor: &Preprocessor) -> Self {
        let defines = |name| preprocessor.definitions.iter().any(|(it, _)| it == name);
        Self {
            loses_messages: defines(Self::LOSE_MESSAGES),
            ends_empty: defines(Self::END_EMPTY),
            ignores_reservations: defines(Self::IGNORE_RESERVATIONS),
        }
    }
}
