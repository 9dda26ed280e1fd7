//! Sets of strings as minimal acyclic automata, which share their nodes.
//!
//! Nodes are interned and never change, so two that accept the same strings are one, and an old root still stands for
//! the set that it did. Strings are added a sorted batch at a time (after Daciuk, Mihov, Watson and Watson, 2000), so a
//! node is rebuilt once for the batch and not once for each string. Nothing recurses, since a string can be long.

use std::ops::Range;

use hashbrown::HashTable;

use crate::hash::{MIX, fold};
use crate::memory::{Account, Holding, OutOfMemory};

pub(super) type Symbol = u32;

/// The last symbol of every string, and no other.
pub(super) const END: Symbol = 0;

/// The index of a node's first cell.
pub(super) type Node = u32;

/// It accepts nothing. An [`END`] edge leads here too.
pub(super) const EMPTY: Node = 0;

/// What the index may need for a node, at the moment when it grows.
const INDEX_BYTES: usize = 18;

/// A node's header, `[edges, strings]`, or one of the edges after it, `[symbol, target]`, in the order of their symbols.
/// The number of strings stops at `u32::MAX`.
type Cell = [u32; 2];

pub(super) struct Dfa<'a> {
    /// A node comes after all its targets.
    cells: Vec<Cell>,
    index: HashTable<Node>,
    /// The number of cells at which garbage is next collected.
    next_collection: usize,
    memory: Holding<'a>,
    paid: usize,
}

/// A node on the path of the latest string of a batch, which later ones may still add edges to.
struct Open {
    /// The edges of the node that it replaces, as far as they are not yet copied.
    old: Range<usize>,
    /// Where its own start.
    first_edge: usize,
    /// The strings of the old node, less those of the batch that came before this one was opened.
    strings: i64,
}

impl<'a> Dfa<'a> {
    pub(super) fn new(account: &'a Account) -> Self {
        Self { cells: vec![[0, 0]], index: HashTable::new(), next_collection: 0, memory: account.holding(), paid: 0 }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.cells[..]) + self.index.len() * INDEX_BYTES
    }

    /// How many strings `node` accepts, or `None` if that is too many to count.
    pub(super) fn count(&self, node: Node) -> Option<usize> {
        Some(self.cells[node as usize][1]).filter(|&count| count < u32::MAX).map(|count| count as usize)
    }

    pub(super) fn accepts(&self, root: Node, string: &[Symbol]) -> bool {
        let step = |node, symbol: &Symbol| {
            let edges = edges(&self.cells, node);
            Some(edges[edges.binary_search_by_key(symbol, |edge| edge[0]).ok()?][1])
        };
        string.iter().try_fold(root, step).is_some()
    }

    /// Visits the strings of `root` that have these `ranks` in sorted order, each without its [`END`].
    pub(super) fn for_each(&self, root: Node, ranks: Range<usize>, mut visit: impl FnMut(&[Symbol])) {
        let (mut skip, mut left) = (ranks.start, ranks.len());
        let (mut path, mut string) = (vec![edges(&self.cells, root).iter()], Vec::new());
        while let Some(rest) = path.last_mut().filter(|_| left > 0) {
            let Some(&[symbol, target]) = rest.next() else {
                path.pop();
                string.pop();
                continue;
            };
            let below = if symbol == END { 1 } else { self.cells[target as usize][1] as usize };
            if below <= skip {
                skip -= below;
            } else if symbol == END {
                visit(&string);
                left -= 1;
            } else {
                string.push(symbol);
                path.push(edges(&self.cells, target).iter());
            }
        }
    }

    /// The node that accepts the strings of `root` and also `strings`, which are sorted, distinct and not among them.
    pub(super) fn with(&mut self, root: Node, strings: &[&[Symbol]]) -> Result<Node, OutOfMemory> {
        // The edges of each open node in turn. The last of each leads to the next.
        let (mut edges, mut path) = (vec![[END, root]], vec![self.open(root, 1, 0)]);
        let mut previous: &[Symbol] = &[];
        for (done, &string) in strings.iter().enumerate() {
            let shared = previous.iter().zip(string).take_while(|(a, b)| a == b).count();
            self.close(&mut path, shared + 1, &mut edges, done)?;
            for &symbol in &string[shared..] {
                let old = &mut path.last_mut().expect("the root is open").old;
                let before = self.cells[old.clone()].iter().take_while(|edge| edge[0] < symbol).count();
                edges.extend_from_slice(&self.cells[old.start..][..before]);
                old.start += before;
                let same = self.cells[old.clone()].first().filter(|edge| edge[0] == symbol);
                old.start += usize::from(same.is_some());
                let target = same.map_or(EMPTY, |edge| edge[1]);
                edges.push([symbol, target]);
                if symbol != END {
                    path.push(self.open(target, edges.len(), done));
                }
            }
            previous = string;
        }
        self.close(&mut path, 0, &mut edges, strings.len())?;
        Ok(edges[0][1])
    }

    fn open(&self, node: Node, first_edge: usize, done: usize) -> Open {
        let ([edges, strings], first) = (self.cells[node as usize], node as usize + 1);
        Open { old: first..first + edges as usize, first_edge, strings: i64::from(strings) - done as i64 }
    }

    /// Finishes all but the first `keep` nodes of `path`, after `done` strings.
    fn close(
        &mut self,
        path: &mut Vec<Open>,
        keep: usize,
        edges: &mut Vec<Cell>,
        done: usize,
    ) -> Result<(), OutOfMemory> {
        for Open { old, first_edge, strings } in path.drain(keep..).rev() {
            edges.extend_from_slice(&self.cells[old]);
            let strings = u32::try_from(strings + done as i64).unwrap_or(u32::MAX);
            edges[first_edge - 1][1] = self.intern(&edges[first_edge..], strings)?;
            edges.truncate(first_edge);
        }
        Ok(())
    }

    fn intern(&mut self, wanted: &[Cell], strings: u32) -> Result<Node, OutOfMemory> {
        let key = hash(wanted);
        if let Some(&node) = self.index.find(key, |&node| edges(&self.cells, node) == wanted) {
            return Ok(node);
        }
        let (node, size) = (self.cells.len() as Node, self.bytes() + size_of_val(wanted));
        Node::try_from(self.cells.len() + 1 + wanted.len()).map_err(|_| OutOfMemory)?;
        self.memory.cover(&mut self.paid, size)?;
        self.cells.push([wanted.len() as u32, strings]);
        self.cells.extend_from_slice(wanted);
        self.index.insert_unique(key, node, |&node| hash(edges(&self.cells, node)));
        Ok(node)
    }

    /// If there may be many, drops the nodes that `roots` do not reach, and renumbers the rest.
    pub(super) fn collect_garbage<'r>(&mut self, roots: impl Iterator<Item = &'r mut Node>) {
        if self.cells.len() < self.next_collection {
            return;
        }
        let roots: Vec<_> = roots.collect();
        let live = Live::of(&self.cells, roots.iter().map(|root| **root).chain([EMPTY]).collect());
        roots.into_iter().for_each(|root| *root = live.rank(*root));
        self.index.clear();
        let (mut old, mut new) = (1, 1);
        while let Some(&[count, _]) = self.cells.get(old) {
            let size = 1 + count as usize;
            if live.contains(old as Node) {
                self.cells.copy_within(old..old + size, new);
                self.cells[new + 1..new + size].iter_mut().for_each(|edge| edge[1] = live.rank(edge[1]));
                let key = |&node: &Node| hash(edges(&self.cells, node));
                self.index.insert_unique(key(&(new as Node)), new as Node, key);
                new += size;
            }
            old += size;
        }
        self.cells.truncate(new);
        self.next_collection = new + new / 2 + (1 << 16);
    }
}

fn edges(cells: &[Cell], node: Node) -> &[Cell] {
    &cells[node as usize + 1..][..cells[node as usize][0] as usize]
}

fn hash(edges: &[Cell]) -> u64 {
    edges.iter().fold(MIX, |hash, &[symbol, target]| fold(hash ^ (u64::from(symbol) << 32 | u64::from(target)), MIX))
}

/// A bit for each cell of the nodes that are reached, and for every 64 the number of bits that are set before them.
struct Live(Vec<(u64, u32)>);

impl Live {
    fn of(cells: &[Cell], mut pending: Vec<Node>) -> Self {
        let mut live = Self(vec![(0, 0); cells.len().div_ceil(64)]);
        while let Some(node) = pending.pop() {
            if !live.contains(node) {
                let (first, edges) = (node as usize, edges(cells, node));
                (first..=first + edges.len()).for_each(|cell| live.0[cell / 64].0 |= 1 << (cell % 64));
                pending.extend(edges.iter().map(|edge| edge[1]).filter(|&target| !live.contains(target)));
            }
        }
        let mut total = 0;
        for (bits, before) in &mut live.0 {
            *before = total;
            total += bits.count_ones();
        }
        live
    }

    fn contains(&self, node: Node) -> bool {
        self.0[node as usize / 64].0 >> (node % 64) & 1 != 0
    }

    /// Where `node` will be, once the cells that are not live have gone.
    fn rank(&self, node: Node) -> Node {
        let (bits, before) = self.0[node as usize / 64];
        before + (bits & !(u64::MAX << (node % 64))).count_ones()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_automaton_is_minimal_however_its_strings_are_batched() {
        let strings: Vec<_> = (0..1000).map(|n| [1 + n / 100, 1 + n / 10 % 10, 1 + n % 10, END]).collect();
        let account = Account::default();
        let (mut dfa, mut root) = (Dfa::new(&account), EMPTY);
        for remainder in 0..7 {
            let batch: Vec<_> = strings.iter().skip(remainder).step_by(7).map(|string| &string[..]).collect();
            assert!(!batch.iter().any(|string| dfa.accepts(root, string)));
            root = dfa.with(root, &batch).unwrap();
        }
        dfa.collect_garbage([&mut root].into_iter());
        // One node for each digit, and one for the end.
        assert_eq!((dfa.index.len(), dfa.count(root)), (4, Some(1000)));
        let mut read = Vec::new();
        dfa.for_each(root, 398..401, |string| read.push(string.to_vec()));
        assert_eq!(read, [[4, 10, 9], [4, 10, 10], [5, 1, 1]]);
    }
}
