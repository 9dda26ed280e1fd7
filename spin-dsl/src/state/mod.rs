//! Stand-ins for the standard types that cannot be part of a model's state, since they lack `Eq` or `Hash`.
//!
//! ```
//! use spin_dsl::state::{F64, Map};
//!
//! #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
//! struct Prices {
//!     by_name: Map<String, F64>,
//! }
//!
//! let mut prices = Prices::default();
//! *prices.by_name.entry("tea".to_owned()).or_default() += 1.5;
//! assert_eq!(prices.by_name["tea"].0, 1.5);
//! ```

mod float;
mod order;
mod table;

pub use self::float::{F32, F64};
pub use self::table::{Map, Set};
