//! Peterson's filter lock for four processes, in stateright. Its steps are cut so that the state graph is that of BEEM's
//! peterson.4. A state is 20 bytes and owns no heap memory.

use stateright::{Checker, Model, Property};

const PROCESSES: usize = 4;
const N: u8 = PROCESSES as u8;

struct FilterLock;

#[derive(Clone, Copy, Debug, Default, Hash, PartialEq)]
struct State {
    /// The level that each process has announced.
    announced: [u8; PROCESSES],
    /// The process that came last to each level.
    victim: [u8; PROCESSES],
    processes: [Process; PROCESSES],
}

#[derive(Clone, Copy, Debug, Default, Hash, PartialEq)]
struct Process {
    location: Location,
    level: u8,
    /// The next process to look at.
    rival: u8,
}

#[derive(Clone, Copy, Debug, Default, Hash, PartialEq)]
#[repr(u8)]
enum Location {
    #[default]
    Idle,
    Climbing,
    Announced,
    Scanning,
    Critical,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Request,
    Announce,
    GiveWay,
    PassRival,
    Climb,
    Enter,
    Leave,
}

impl Model for FilterLock {
    type State = State;
    type Action = (u8, Action);

    fn init_states(&self) -> Vec<State> {
        vec![State::default()]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Self::Action>) {
        for id in 0..N {
            let Process { location, level, rival } = state.processes[id as usize];
            match location {
                Location::Idle => actions.push((id, Action::Request)),
                Location::Climbing => actions.push((id, if level < N { Action::Announce } else { Action::Enter })),
                Location::Announced => actions.push((id, Action::GiveWay)),
                Location::Scanning => {
                    if rival < N && (rival == id || state.announced[rival as usize] < level) {
                        actions.push((id, Action::PassRival));
                    }
                    if rival == N || state.victim[level as usize - 1] != id {
                        actions.push((id, Action::Climb));
                    }
                }
                Location::Critical => actions.push((id, Action::Leave)),
            }
        }
    }

    fn next_state(&self, state: &State, (id, action): Self::Action) -> Option<State> {
        let mut next = *state;
        let me = &mut next.processes[id as usize];
        match action {
            Action::Request => (me.location, me.level) = (Location::Climbing, 1),
            Action::Announce => (me.location, next.announced[id as usize]) = (Location::Announced, me.level),
            Action::GiveWay => {
                (me.location, me.rival, next.victim[me.level as usize - 1]) = (Location::Scanning, 0, id)
            }
            Action::PassRival => me.rival += 1,
            Action::Climb => (me.location, me.level) = (Location::Climbing, me.level + 1),
            Action::Enter => me.location = Location::Critical,
            Action::Leave => (me.location, next.announced[id as usize]) = (Location::Idle, 0),
        }
        Some(next)
    }

    /// stateright stops when it has no property left to decide, so it gets the cheapest one there is.
    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("explored", |_, _| true)]
    }
}

fn main() {
    let checker = FilterLock.checker().threads(1).spawn_bfs().join();
    println!("{{\"states\": {}}}", checker.unique_state_count());
}
