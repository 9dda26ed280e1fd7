//! The cluster's interface in a build without the feature `cluster`. Its types have no values, so none of this runs.

use crate::cutoff::Cutoff;
use crate::search::{Exploration, Goal, Limits};
use crate::system::TransitionSystem;

#[derive(Clone)]
pub enum Cluster {}

pub enum Transport {}

pub struct Lost(pub Cutoff);

pub fn connect<U>(cluster: &Cluster, _: (u64, u64), _: &dyn Fn() -> bool, _: U) -> Result<Transport, String> {
    match *cluster {}
}

impl Transport {
    pub fn ranks(&self) -> usize {
        match *self {}
    }

    pub fn check(&self) -> Result<(), Lost> {
        match *self {}
    }

    pub fn gather<T>(&self, _: &str, _: &T) -> Result<Vec<T>, Lost> {
        match *self {}
    }

    pub fn close(&self) -> Result<(), Lost> {
        match *self {}
    }
}

pub(crate) fn explore(link: &Transport, _: &dyn TransitionSystem, _: &[Goal], _: &Limits<'_>) -> Exploration {
    match *link {}
}

pub(crate) fn replicate(link: &Transport, _: &dyn TransitionSystem, _: &[Goal], _: Exploration) -> Exploration {
    match *link {}
}
