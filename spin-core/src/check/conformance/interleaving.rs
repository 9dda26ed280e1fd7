//! Looks for an order of several logs that the model can emit, by depth-first search over their *cuts*.
//!
//! A cut is a position in each log. Every step of the search takes an event, so it cannot come round, and need remember
//! only the cuts and subsets from which it has failed. With one log it is a plain walk.

use hashbrown::HashSet;

use super::Stop;
use super::determinized::{Determinized, SubsetId};
use super::graph::EventId;
use crate::front::rust::Value;

/// `None` if the model can emit some interleaving of `logs`. Otherwise a longest start of one that it can emit, as the index
/// of the log that each event comes from.
pub(super) fn longest_if_stuck<E: Value>(
    automaton: &mut Determinized<'_, '_, E>,
    logs: &[Vec<EventId>],
) -> Result<Option<Vec<usize>>, Stop> {
    let total: usize = logs.iter().map(Vec::len).sum();
    let (mut cut, mut subset, mut tried) = (vec![0; logs.len()], SubsetId::INITIAL, None);
    // For each event that is taken, its log and the subset before it.
    let mut stack = Vec::<(usize, SubsetId)>::new();
    // The longest stack so far, and how much of it the present one still has.
    let (mut longest, mut common) = (Vec::new(), 0);
    let mut failed = HashSet::<(Vec<usize>, SubsetId)>::new();
    while stack.len() < total {
        automaton.poll(failed.len(), failed.len() * (size_of_val(&cut[..]) + size_of::<[usize; 8]>()))?;
        if let Some(log) = next_log(logs, &cut, tried) {
            tried = Some(log);
            let Some(next) = automaton.next(subset, logs[log][cut[log]])? else { continue };
            cut[log] += 1;
            if !failed.is_empty() && failed.contains(&(cut.clone(), next)) {
                cut[log] -= 1;
            } else {
                stack.push((log, subset));
                (subset, tried) = (next, None);
            }
            continue;
        }
        if stack.len() > longest.len() {
            longest.splice(common.., stack[common..].iter().map(|&(log, _)| log));
            common = stack.len();
        }
        let Some((log, before)) = stack.pop().filter(|_| logs.len() > 1) else { return Ok(Some(longest)) };
        failed.insert((cut.clone(), subset));
        cut[log] -= 1;
        (subset, tried, common) = (before, Some(log), common.min(stack.len()));
    }
    Ok(None)
}

/// The log to try at `cut` after the one that was `tried` last. Those that are furthest behind, for their length, come
/// first, since the nodes have most likely written them side by side.
fn next_log(logs: &[Vec<EventId>], cut: &[usize], tried: Option<usize>) -> Option<usize> {
    let rank = |log: usize| (((cut[log] as u128) << 64) / logs[log].len() as u128, log);
    let (last, open) = (tried.map(rank), (0..logs.len()).filter(|&log| cut[log] < logs[log].len()));
    open.map(rank).filter(|&rank| Some(rank) > last).min().map(|(_, log)| log)
}
