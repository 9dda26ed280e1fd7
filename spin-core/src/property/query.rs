//! Properties of single states. They add nothing to a state, so any number of them share one search.

use spin_engine::system::Finding;

use super::ending::Ending;
use super::reader::Reader;
use super::{Move, Negation, NoMove, PropertyAutomaton};
use crate::machine::fault::Fault;
use crate::machine::state::Predicate;
use crate::reduce::cache::answers::AnswerCache;

/// Looks for some states. The query with index `i` gives [`Finding::Sought`] and [`Finding::Undefined`] of `i`.
#[derive(Clone, Copy)]
pub(crate) enum StateQuery<'a> {
    /// Those in the `scope` where `predicate` has the `sought` value, which a report calls `meaning`.
    Value { predicate: &'a Predicate, sought: bool, scope: Scope, meaning: &'static str },
    /// Those that violate a formula which [is an invariant](Negation::is_invariant).
    Formula(&'a Negation),
}

/// The states that a [`StateQuery`] looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Everywhere,
    /// Those in which nothing can move.
    Ends,
}

impl StateQuery<'_> {
    pub(crate) fn is_about_ends(&self) -> bool {
        matches!(self, Self::Value { scope: Scope::Ends, .. })
    }

    /// How a run to the reader's state ends, if that is sought or cannot be judged. `moves` is scratch space.
    #[inline]
    pub(crate) fn ask(&self, reader: &mut Reader<'_>, moves: &mut Vec<Move>) -> Option<Box<Ending>> {
        match self {
            Self::Value { predicate, .. } => self.judge(reader.ask(predicate)),
            Self::Formula(negation) => {
                moves.clear();
                if let Err(NoMove::Violation(ending)) = negation.read(0, reader, moves) { Some(ending) } else { None }
            }
        }
    }

    /// Like [`Self::ask`] for a closure, and tells `cache` what that has read if it finds nothing.
    #[cold]
    pub(super) fn ask_and_cache(&self, reader: &Reader<'_>, cache: &mut AnswerCache) -> Option<Box<Ending>> {
        let Self::Value { predicate, .. } = self else { unreachable!("only a closure has a cache") };
        let (answer, reads) = reader.state().trace(|copy| reader.ask_of(copy, predicate));
        self.judge(answer).or_else(|| {
            cache.insert(reader.state().bytes(), reads);
            None
        })
    }

    #[inline]
    fn judge(&self, answer: Result<bool, Fault>) -> Option<Box<Ending>> {
        let &Self::Value { sought, scope, meaning, .. } = self else { unreachable!("only a closure answers") };
        Some(Box::new(match answer {
            Ok(value) if value != sought => return None,
            Ok(_) if scope == Scope::Ends => Ending::Stopped(meaning.to_owned()),
            Ok(_) => Ending::Reached(meaning.to_owned()),
            Err(fault) => Ending::Undefined(fault),
        }))
    }
}

impl Ending {
    /// What a search notes of it, where it is the answer of the property with this `index`.
    pub(super) fn finding(&self, index: u32) -> Finding {
        match self {
            Self::Undefined(fault) => fault.limit().map_or(Finding::Undefined(index), Finding::Limit),
            _ => Finding::Sought(index),
        }
    }
}
