//! Every store against a hash set, on states that keep surprising it.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::*;
use crate::hash::{scale, scramble};
use crate::threads;

const LOSSLESS: [Store; 4] = [Store::Auto, Store::Exact, Store::Tree, Store::Automaton];

/// Level after level of states. Each flips a bit of an earlier one, within a width that grows, and many repeat.
fn walk(seed: u64, levels: usize, states: usize, words_per_level: usize) -> Vec<Vec<Vec<u8>>> {
    let (mut draws, mut known) = (0.., vec![vec![0xa5; 2 * WORD]]);
    let mut random = |bound| scale(scramble(draws.next().unwrap(), seed), bound);
    Vec::from_iter((1..=levels).map(|level| {
        let bits = if words_per_level == 0 { 5 * level } else { 64 * words_per_level * level };
        Vec::from_iter((0..states).map(|_| {
            let (mut state, bit) = (known[random(known.len())].clone(), random(bits));
            if random(4) > 0 {
                state.resize(state.len().max((bit / 64 + 1) * WORD), 0);
                state[bit / 8] ^= 1 << (bit % 8);
            }
            if random(50) == 0 {
                state.truncate(WORD);
            }
            known.push(unpadded(&state));
            unpadded(&state)
        }))
    }))
}

fn unpadded(state: &[u8]) -> Vec<u8> {
    state[..state.iter().rposition(|&byte| byte != 0).map_or(0, |last| (last + 1).next_multiple_of(WORD))].to_vec()
}

/// Gives the states that were new.
fn insert(store: &dyn Visited, lane: usize, states: &[Vec<u8>]) -> Result<Vec<Vec<u8>>, OutOfMemory> {
    let (mut writer, mut fresh) = (Writer::new(lane), Vec::new());
    for states in states.chunks(CHUNK + 30) {
        let mut batch = Batch::default();
        states.iter().for_each(|state| batch.push(state));
        store.insert(&mut writer, &batch)?;
        fresh.extend(writer.fresh.iter().map(|&index| states[index as usize].clone()));
    }
    Ok(fresh)
}

fn read(levels: &Levels<'_>, depth: usize) -> Vec<Vec<u8>> {
    let (mut states, mut words) = (Vec::new(), Vec::new());
    for share in shares(levels.get(depth)) {
        levels.store().read(share.clone(), &mut words);
        states.extend(split(&words, share).map(|(_, state)| unpadded(state)));
    }
    states.sort();
    states
}

/// The states of each level that are in none before it, sorted.
fn new_by_level(walk: &[Vec<Vec<u8>>]) -> Vec<Vec<Vec<u8>>> {
    let mut seen = BTreeSet::new();
    let new =
        |level: &'_ Vec<Vec<u8>>| BTreeSet::from_iter(level.iter().filter(|&it| seen.insert(it.clone())).cloned());
    walk.iter().map(new).map(Vec::from_iter).collect()
}

#[test]
fn lossless_stores_give_back_each_level_whatever_the_threads_do() {
    for walk in [walk(1, 16, 1500, 0), walk(2, 10, 1200, 1), walk(3, 5, 700, 40)] {
        let expected = new_by_level(&walk);
        for kind in LOSSLESS {
            let account = Account::default();
            let mut levels = Levels::new(kind, false, &account).unwrap();
            for (states, expected) in walk.iter().zip(&expected) {
                let (store, fresh) = (levels.store(), Mutex::new(Vec::new()));
                threads::together([(0, &states[..]), (1, &states[states.len() / 2..])], |(lane, states)| {
                    let own = insert(store, lane, states).unwrap();
                    fresh.lock().unwrap().extend(own);
                });
                let mut fresh = fresh.into_inner().unwrap();
                fresh.sort();
                assert!(fresh == *expected, "{kind}");
                assert!(levels.close().unwrap());
            }
            assert_eq!(levels.store().len(), expected.iter().map(Vec::len).sum::<usize>(), "{kind}");
            assert!((0..walk.len()).all(|depth| read(&levels, depth) == expected[depth]), "{kind}");
            assert!(!levels.close().unwrap());
        }
    }
}

#[test]
fn a_store_that_runs_out_of_memory_can_still_be_read() {
    let walk = walk(4, 30, 600, 1);
    let expected = new_by_level(&walk);
    for (kind, limit) in LOSSLESS.into_iter().flat_map(|kind| [300 << 10, 500 << 10, 900 << 10].map(|it| (kind, it))) {
        let account = Account::new(crate::memory::Budget::new(Some(limit), Default::default()));
        let mut levels = Levels::new(kind, false, &account).unwrap();
        let filled =
            walk.iter().try_for_each(|it| insert(levels.store(), 0, it).and_then(|_| levels.close().map(drop)));
        assert_eq!(filled, Err(OutOfMemory), "{kind}");
        assert!(levels.len() > 0 && account.peak() <= limit, "{kind}");
        assert!((0..levels.len()).all(|depth| read(&levels, depth) == expected[depth]), "{kind}");
    }
}

#[test]
fn a_lossy_store_knows_about_how_many_states_it_has_missed() {
    let states = Vec::from_iter((1..=60_000u64).map(|n| n.to_le_bytes().to_vec()));
    let account = Account::default();
    let (compact, bits) = (Lossy::new(Store::HashCompact, 0, &account), Lossy::bits(16 << 10, 0, &account));
    for (store, loses) in [(compact.unwrap(), false), (bits.unwrap(), true)] {
        let missed = states.len() - insert(&store, 0, &states).unwrap().len();
        assert_eq!(missed > 1000, loses);
        assert!(store.missed().abs_diff(missed) <= missed / 10, "{} is not about {missed}", store.missed());
        assert_eq!(insert(&store, 0, &states).unwrap().len(), 0);
    }
}
