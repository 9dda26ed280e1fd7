//! Whole designs, written as a user would write them. Each has a bug that must be found, and a repair that must hold.

mod connection_pool;
mod sliding_window;
mod work_stealing;
