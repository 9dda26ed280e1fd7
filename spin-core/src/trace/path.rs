//! Replays a path of the plain model that may take the same few steps millions of times. Each is taken again only once.

use hashbrown::HashMap;
use spin_engine::search::{NotRepeatable, pace};

use super::Trace;
use super::script::{Script, window_after};
use crate::machine::scheduler::Scheduler;
use crate::machine::scheduler::log::Expansion;
use crate::machine::step::Step;
use crate::property::ending::Ending;

/// The trace from `initial` by `steps`, each of which is an index among the successors and the state that it leads to.
/// `reset` clears what a successor holds only to tell of its step.
pub(crate) fn replay<'s>(
    scheduler: &Scheduler,
    initial: &'s [u8],
    steps: impl Iterator<Item = (u32, &'s [u8])>,
    reset: impl Fn(&mut [u8]),
    ending: Ending,
) -> Result<Trace, NotRepeatable> {
    let mut script = Script::new(scheduler);
    script.states.push(initial);
    let (mut expansion, mut taken) = (Expansion::new(scheduler), HashMap::new());
    let (mut source, mut told, mut lines) = (initial, Vec::new(), 0_usize);
    for (index, target) in steps {
        pace(script.states.bytes())?;
        let window = window_after(lines);
        let mark = match taken.get(&(source, index)) {
            Some(&mark) if window.is_empty() => mark,
            _ => {
                expansion.expand(source, window);
                let &mark = expansion.log().arrivals.get(index as usize).ok_or(NotRepeatable)?;
                let mut successor = expansion.batch.state(index as usize).to_vec();
                reset(&mut successor);
                if successor != target {
                    return Err(NotRepeatable);
                }
                if !window.is_empty() {
                    told.push(Step { lines: expansion.log().lines(&scheduler.state(source), mark, None) });
                }
                taken.insert((source, index), mark);
                mark
            }
        };
        script.add_step(index as usize, mark);
        script.states.push(target);
        (source, lines) = (target, lines + mark.lines());
    }
    Ok(scheduler.with_final_state(script.into_trace(told, lines, ending).ok_or(NotRepeatable)?))
}
