//! Locks for [`proctype`](crate::proctype) models, named after those of std and tokio.
//!
//! # Your own primitives
//! All of these are built on [`Blocking`](crate::Blocking) and [`Shared`](crate::Shared), and yours can be too:
//!
//! ```
//! use spin_dsl::Blocking;
//! use spin_dsl::prelude::*;
//!
//! /// Takes a ticket, once there is one.
//! struct Take(Shared<u8>);
//!
//! impl Blocking for Take {
//!     type Output = ();
//!
//!     fn attempt(self) -> Option<()> {
//!         self.0.set(self.0.get().checked_sub(1)?);
//!         Some(())
//!     }
//! }
//!
//! #[proctype]
//! async fn visitor(tickets: Shared<u8>) {
//!     Take(tickets).await;
//! }
//!
//! let mut model = Model::new();
//! let tickets = model.shared("tickets", 1);
//! model.spawn(visitor(tickets));
//! model.spawn(visitor(tickets));
//! assert_eq!(model.check().assert_violated("end-states").len(), 1);
//! ```

mod mutex;

pub use self::mutex::{Lock, Mutex, MutexGuard};
