//! Tests of the README and the manual. They have a package of their own so that editing a page rebuilds nothing else.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/doctests.rs"));

#[cfg(test)]
mod links;
#[cfg(test)]
mod pages;
