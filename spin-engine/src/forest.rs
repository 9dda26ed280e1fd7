//! Acyclic graphs that share their nodes: the one structure behind decision diagrams and the minimised automaton.
//!
//! Nodes are interned and never change or move, so two that mean the same are one, and an old root still stands for what it
//! did. What no root reaches is collected, and new nodes fill the holes.

use std::ops::Range;

use crate::hash::{MIX, fold};
use crate::memory::{Account, Holding, OutOfMemory};
use crate::store::words::Rows;

pub(crate) type Symbol = u32;

/// The index of a node's first cell. Its top bit is clear.
pub(crate) type Node = u32;

/// The two nodes without edges. One accepts nothing, and the other whatever gets to it.
pub(crate) const EMPTY: Node = 0;
pub(crate) const FULL: Node = 1;

/// A symbol and its target. Those of a node are sorted.
pub(crate) type Edge = [u32; 2];

pub(crate) struct Forest<'a> {
    /// Each node is a header, `[edges, tag]`, and then its edges.
    cells: Rows<2>,
    /// Each node with its hash, by linear probing. PERF: growing and missing it touch no node.
    index: Rows<2>,
    nodes: usize,
    /// The cells that nodes take, garbage included.
    used: usize,
    /// The free cells that are being filled, and the others by the logarithm of their number.
    hole: Range<u32>,
    holes: [Vec<Range<u32>>; Node::BITS as usize],
    memory: Holding<'a>,
    paid: usize,
}

/// A bit for each cell of the nodes that some roots reach.
pub(crate) struct Live(Vec<u64>);

impl<'a> Forest<'a> {
    pub(crate) fn new(account: &'a Account) -> Result<Self, OutOfMemory> {
        Ok(Self {
            cells: Rows::zeroed(2)?,
            index: Rows::zeroed(1 << 9)?,
            nodes: 0,
            used: 0,
            hole: 0..0,
            holes: Default::default(),
            memory: account.holding(),
            paid: 0,
        })
    }

    /// How many nodes it has, garbage included.
    pub(crate) fn len(&self) -> usize {
        self.nodes
    }

    /// The bytes that its nodes take.
    pub(crate) fn bytes(&self) -> usize {
        self.used * size_of::<Edge>() + 2 * self.nodes * size_of::<u64>()
    }

    /// The number that `node` was made with.
    #[inline(always)]
    pub(crate) fn tag(&self, node: Node) -> u32 {
        self.cells[node as usize][1]
    }

    #[inline(always)]
    pub(crate) fn edges(&self, node: Node) -> &[Edge] {
        &self.cells[self.places(node)]
    }

    /// Where its edges are, for reading them [one by one](Self::edge) while nodes are added.
    #[inline(always)]
    pub(crate) fn places(&self, node: Node) -> Range<usize> {
        let first = node as usize + 1;
        first..first + self.cells[node as usize][0] as usize
    }

    #[inline(always)]
    pub(crate) fn edge(&self, place: usize) -> Edge {
        self.cells[place]
    }

    #[inline]
    pub(crate) fn target(&self, node: Node, symbol: Symbol) -> Option<Node> {
        let edges = self.edges(node);
        Some(edges[edges.binary_search_by_key(&symbol, |edge| edge[0]).ok()?][1])
    }

    /// The one node with this `tag` and these `edges`.
    #[inline]
    pub(crate) fn intern(&mut self, tag: u32, edges: &[Edge]) -> Result<Node, OutOfMemory> {
        if edges.is_empty() {
            return Ok(EMPTY);
        }
        let mix = |hash, &[symbol, target]: &Edge| fold(hash ^ (u64::from(symbol) << 32 | u64::from(target)), MIX);
        let hash = edges.iter().fold(MIX ^ u64::from(tag) << 48, mix) as u32;
        let mut slot = hash as usize & (self.index.len() - 1);
        while let [node @ (1..), known] = self.index[slot] {
            if known == hash && self.tag(node) == tag && self.edges(node).iter().eq(edges) {
                return Ok(node);
            }
            slot = (slot + 1) & (self.index.len() - 1);
        }
        let node = self.allocate(1 + edges.len())?;
        self.cells[node as usize] = [edges.len() as u32, tag];
        self.cells[node as usize + 1..][..edges.len()].copy_from_slice(edges);
        self.index[slot] = [node, hash];
        self.nodes += 1;
        self.used += 1 + edges.len();
        if self.nodes * 8 > self.index.len() * 5 {
            self.reindex(2 * self.index.len(), |_| true)?;
        }
        Ok(node)
    }

    #[inline]
    fn allocate(&mut self, size: usize) -> Result<Node, OutOfMemory> {
        if self.hole.len() < size {
            self.find_hole(size)?;
        }
        self.hole.start += size as u32;
        Ok(self.hole.start - size as u32)
    }

    fn find_hole(&mut self, size: usize) -> Result<(), OutOfMemory> {
        let rest = std::mem::take(&mut self.hole);
        self.add_hole(rest);
        if let Some(hole) = self.holes[size.next_power_of_two().ilog2() as usize..].iter_mut().find_map(Vec::pop) {
            self.hole = hole;
            return Ok(());
        }
        let (start, end) = (self.cells.len(), self.cells.len() + size + (1 << 10));
        i32::try_from(end).map_err(|_| OutOfMemory)?;
        self.memory.cover(&mut self.paid, (end + self.index.len()) * size_of::<Edge>())?;
        self.cells.grow(end, self.memory.account())?;
        self.hole = start as u32..end as u32;
        Ok(())
    }

    fn add_hole(&mut self, hole: Range<u32>) {
        if hole.len() > 1 {
            self.holes[hole.len().ilog2() as usize].push(hole);
        }
    }

    /// Moves the nodes that are to `stay` to an index of so many `slots`.
    fn reindex(&mut self, slots: usize, stay: impl Fn(Node) -> bool) -> Result<(), OutOfMemory> {
        self.memory.cover(&mut self.paid, (self.cells.len() + slots) * size_of::<Edge>())?;
        let old = self.memory.account().holding();
        old.charge(size_of_val(&self.index[..]))?;
        let entries = std::mem::replace(&mut self.index, Rows::zeroed(slots)?);
        self.nodes = 0;
        for &[node, hash] in entries.iter().filter(|&&[node, _]| node != EMPTY && stay(node)) {
            let mut slot = hash as usize & (slots - 1);
            while self.index[slot][0] != EMPTY {
                slot = (slot + 1) & (slots - 1);
            }
            self.index[slot] = [node, hash];
            self.nodes += 1;
        }
        Ok(())
    }

    /// Frees the nodes that `roots` do not reach, and tells which are left.
    pub(crate) fn collect_garbage(&mut self, mut roots: Vec<Node>) -> Result<Live, OutOfMemory> {
        let mut live = Live(vec![0; self.cells.len().div_ceil(64)]);
        live.add(0..2);
        while let Some(node) = roots.pop() {
            if !live.contains(node) {
                live.add(node as usize..self.places(node).end);
                roots.extend(self.edges(node).iter().map(|edge| edge[1]).filter(|&target| !live.contains(target)));
            }
        }
        self.reindex(self.index.len(), |node| live.contains(node))?;
        (self.hole, self.holes) = Default::default();
        self.used = live.0.iter().map(|bits| bits.count_ones() as usize).sum();
        let (mut start, len) = (0, self.cells.len());
        while let Some(first) = live.next(start, false).filter(|&first| first < len) {
            start = live.next(first, true).unwrap_or(len);
            self.add_hole(first as u32..start as u32);
        }
        Ok(live)
    }
}

impl Live {
    #[inline]
    pub(crate) fn contains(&self, node: Node) -> bool {
        self.0[node as usize / 64] >> (node % 64) & 1 != 0
    }

    fn add(&mut self, cells: Range<usize>) {
        cells.for_each(|cell| self.0[cell / 64] |= 1 << (cell % 64));
    }

    /// The first cell from `start` on that `is_live` or is not.
    fn next(&self, start: usize, is_live: bool) -> Option<usize> {
        (start / 64..self.0.len()).find_map(|word| {
            let bits = if is_live { self.0[word] } else { !self.0[word] };
            let bits = if word == start / 64 { bits & u64::MAX << (start % 64) } else { bits };
            (bits != 0).then(|| word * 64 + bits.trailing_zeros() as usize)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn garbage_makes_room_for_nodes_of_any_size_and_the_rest_stay_where_they_are() {
        let account = Account::default();
        let (mut forest, mut kept) = (Forest::new(&account).unwrap(), Vec::new());
        let edges = |size: u32, first: u32| Vec::from_iter((first..first + size).map(|symbol| [symbol, FULL]));
        for round in 0..200 {
            let nodes = Vec::from_iter((1..=100).map(|size| forest.intern(round, &edges(size, round)).unwrap()));
            kept.push(nodes[round as usize % 3]);
            forest.collect_garbage(kept.clone()).unwrap();
        }
        assert_eq!(forest.len(), 200);
        // A round takes 5,150 cells.
        assert!(forest.cells.len() < 5 * 5_150, "{} cells", forest.cells.len());
        for (round, &node) in (0..).zip(&kept) {
            assert_eq!(forest.intern(round, &edges(1 + round % 3, round)), Ok(node));
        }
    }
}
