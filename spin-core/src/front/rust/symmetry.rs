//! Exchanges the processes of a [`Group`], and sorts them.
//!
//! Each copy has locations of its own, in the same order, and the same layout. So an exchange moves the locals, maps the
//! location, and renames every [`Owner`](super::Owner) in the state.
//!
//! Codes depend on the timing of threads, so processes are sorted by a *signature* made from the hashes of values: those
//! in its own locals, and every other that mentions a process, as it looks when all the copies but this one are alike.
//! Two copies with one signature can be exchanged with no effect, unless one holds the other's guard or a `Hash` is
//! weak. Then a few more states are stored.

use std::ops::Range;

use hashbrown::HashMap;
use spin_engine::hash::{MIX, fold};

use super::World;
use super::census::{Census, Content, Spot};
use super::group::{Birth, Group};
use super::owner::Renaming;
use crate::machine::symmetry::{Canonicaliser, Exchangeable, Twins};
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;
use crate::machine::{Machine, TypeIndex};

/// The pid that a process has in its own signature. No process has it.
const ONESELF: u8 = u8::MAX;

/// The most digests that one thread keeps.
const CAPACITY: usize = 1 << 16;

/// The processes of a machine that are in some group.
pub(crate) struct Copies {
    /// Each group, as indices into `members`.
    groups: Vec<Range<usize>>,
    members: Vec<Member>,
    /// For each location, its index among those of its proctype.
    ranks: Vec<usize>,
    census: Census,
}

struct Member {
    pid: usize,
    proctype: usize,
    locations: Vec<i32>,
    locals: Range<usize>,
    globals: Range<usize>,
}

/// For each member of the [`Copies`], the member whose state it takes over.
#[derive(Clone, Default)]
pub(crate) struct Permutation(Vec<usize>);

impl Copies {
    /// `births` are by pid.
    pub(super) fn new(machine: &Machine, groups: &[Group], births: &[Birth]) -> Self {
        let (mut locations, mut ranks) = (vec![Vec::new(); machine.proctypes.len()], vec![0]);
        for (number, location) in (1..).zip(&machine.locations[1..]) {
            ranks.push(locations[location.proctype].len());
            locations[location.proctype].push(number);
        }
        let mut end = machine.globals.image.len();
        let mut locals = Vec::new();
        for birth in births {
            let start = end + machine.location_width as usize;
            end = start + machine.proctypes[birth.proctype].locals.image.len();
            locals.push(start..end);
        }
        let mut copies = Self { groups: Vec::new(), members: Vec::new(), ranks, census: Census::new(machine) };
        for group in groups {
            copies.groups.push(copies.members.len()..copies.members.len() + group.count);
            copies.members.extend(group.pids().map(|pid| {
                let (Birth { proctype, globals }, locals) = (&births[pid], locals[pid].clone());
                Member {
                    pid,
                    proctype: *proctype,
                    locations: locations[*proctype].clone(),
                    locals,
                    globals: globals.clone(),
                }
            }));
        }
        copies
    }
}

impl Exchangeable for Copies {
    fn canonicaliser<'m>(&'m self, machine: &'m Machine) -> Canonicaliser<'m> {
        let mut permuter = Permuter::new(machine, self);
        Box::new(move |state| _ = permuter.sort(state))
    }

    /// An exchange renames the peers in the state after a step, and not those that an observer has seen before it.
    fn obstacle(&self, machine: &Machine, visibility: &Visibility) -> Option<Obstacle> {
        (visibility.has_memory && machine.world().has_peers()).then_some(Obstacle::Peers)
    }

    fn twins(&self) -> Vec<Twins> {
        let locations = |member: &Member| member.locations.iter().map(|&it| it as usize).collect();
        self.groups.iter().map(|group| self.members[group.clone()].iter().map(locations).collect()).collect()
    }

    fn exchanges(&self, proctype: usize) -> bool {
        self.members.iter().any(|member| member.proctype == proctype)
    }
}

impl Permutation {
    /// The order that undoes `sorting`, and then does what this one does. The default order does nothing.
    pub(crate) fn after_undoing(&self, sorting: &Self) -> Self {
        let mut undoing = vec![0; sorting.0.len()];
        sorting.0.iter().enumerate().for_each(|(to, &from)| undoing[from] = to);
        Self(if self.0.is_empty() { undoing } else { self.0.iter().map(|&from| undoing[from]).collect() })
    }
}

/// One thread's means of exchanging processes.
pub(crate) struct Permuter<'m> {
    machine: &'m Machine,
    copies: &'m Copies,
    digests: Digests<'m>,
    /// The rank of the location of each member, and its signature.
    keys: Vec<(usize, u64)>,
    order: Permutation,
    spots: Vec<Spot<'m>>,
    before: Vec<u8>,
}

impl<'m> Permuter<'m> {
    pub(crate) fn new(machine: &'m Machine, copies: &'m Copies) -> Self {
        let mut alike = Renaming::identity();
        for peers in copies.groups.iter().map(|group| &copies.members[group.clone()]) {
            peers.iter().for_each(|member| alike.pids[member.pid] = peers[0].pid as u8);
        }
        let (known, keys, order, spots, before) = Default::default();
        Self { machine, copies, digests: Digests { world: machine.world(), alike, known }, keys, order, spots, before }
    }

    /// Sorts the processes of each group, and gives the order that does so.
    pub(crate) fn sort(&mut self, state: &mut [u8]) -> &Permutation {
        let mut order = std::mem::take(&mut self.order);
        order.0.clear();
        order.0.extend(0..self.copies.members.len());
        self.before.clear();
        let sorted = spin_engine::panic::catch(|| {
            self.sign(state);
            self.copies.groups.iter().for_each(|group| order.0[group.clone()].sort_by_key(|&it| self.keys[it]));
            self.arrange(state, &order);
        });
        // A value whose `Clone`, `Hash` or `Drop` panics is for the step that meets it to report.
        if sorted.is_err() {
            state[..self.before.len()].copy_from_slice(&self.before);
            order.0.sort_unstable();
        }
        self.order = order;
        &self.order
    }

    fn sign(&mut self, state: &[u8]) {
        let Self { machine, copies, digests, keys, spots, .. } = self;
        let (world, members) = (machine.world(), &copies.members);
        let mix = |signature: &mut u64, digest: u64| *signature = fold(*signature ^ digest, MIX).wrapping_add(MIX);
        keys.clear();
        spots.clear();
        Census::globals(machine, state, spots);
        for (pid, process) in machine.processes(state).enumerate() {
            let shared = spots.len();
            copies.census.locals(state, process, spots);
            let Some(member) = members.get(keys.len()).filter(|member| member.pid == pid) else { continue };
            let mut signature = MIX;
            state[member.globals.clone()].iter().for_each(|&byte| mix(&mut signature, byte.into()));
            for spot in spots.drain(shared..) {
                spot.visit(world, state, &mut |content| mix(&mut signature, digests.of(content, pid)));
            }
            keys.push((copies.ranks[machine.location_number(state, process)], signature));
        }
        for spot in spots {
            spot.visit(world, state, &mut |content| match content {
                Content::Value(ty, code) if digests.has_owner(ty, code) => {
                    for (member, (_, signature)) in members.iter().zip(&mut *keys) {
                        mix(signature, digests.of(Content::Value(ty, code), member.pid));
                    }
                }
                _ => {}
            });
        }
    }

    /// Exchanges processes as `order` says.
    pub(crate) fn arrange(&mut self, state: &mut [u8], order: &Permutation) {
        if order.0.is_sorted() {
            return;
        }
        let Self { machine, copies, digests, spots, before, .. } = self;
        let (world, width, mut renaming) = (machine.world(), machine.location_width, Renaming::identity());
        before.clear();
        before.extend_from_slice(state);
        for (to, from) in copies.members.iter().zip(order.0.iter().map(|&from| &copies.members[from])) {
            let rank = copies.ranks[width.load(before, from.locals.start - width as usize) as usize];
            width.store(state, to.locals.start - width as usize, to.locations[rank]);
            state[to.locals.clone()].copy_from_slice(&before[from.locals.clone()]);
            state[to.globals.clone()].copy_from_slice(&before[from.globals.clone()]);
            renaming.pids[from.pid] = to.pid as u8;
        }

        spots.clear();
        Census::globals(machine, state, spots);
        machine.processes(state).for_each(|process| copies.census.locals(state, process, spots));
        for spot in spots {
            let mut has_owner = false;
            spot.visit(world, state, &mut |content| {
                has_owner |= matches!(content, Content::Value(ty, code) if digests.has_owner(ty, code));
            });
            if has_owner {
                spot.rewrite(world, state, &mut |ty, code| renaming.apply(|| world.any_values(ty).reclone(code)).0);
            }
        }
    }
}

/// The hashes of values, as they look to each process.
struct Digests<'m> {
    world: &'m World,
    /// Gives all the processes of a group one pid.
    alike: Renaming,
    /// By type, code and point of view, a digest and whether the value has an owner in it.
    known: HashMap<(TypeIndex, i32, Option<u8>), (u64, bool)>,
}

impl Digests<'_> {
    fn has_owner(&mut self, ty: TypeIndex, code: i32) -> bool {
        self.look(ty, code, None).1
    }

    fn of(&mut self, content: Content, pid: usize) -> u64 {
        match content {
            Content::Number(number) => number as u64,
            Content::Value(ty, code) => match self.look(ty, code, None) {
                (digest, false) => digest,
                (_, true) => self.look(ty, code, Some(pid as u8)).0,
            },
        }
    }

    fn look(&mut self, ty: TypeIndex, code: i32, oneself: Option<u8>) -> (u64, bool) {
        let values = self.world.any_values(ty);
        if values.is_primitive() {
            return (code as u64, false);
        }
        if self.known.len() > CAPACITY {
            self.known.clear();
        }
        *self.known.entry((ty, code, oneself)).or_insert_with(|| {
            let mut renaming = self.alike.clone();
            if let Some(pid) = oneself {
                renaming.pids[usize::from(pid)] = ONESELF;
            }
            renaming.apply(|| values.hash_of_clone(code))
        })
    }
}
