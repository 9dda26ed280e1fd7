//! Ready-made observers.

mod attach;
