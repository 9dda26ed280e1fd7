//! Sets of strings as minimal acyclic automata in a [`Forest`]. The tag of a node is the number of its strings, which stops
//! at `u32::MAX`.
//!
//! Strings are added a sorted batch at a time (after Daciuk, Mihov, Watson and Watson, 2000), so a node is rebuilt once for
//! the batch and not once for each string. Nothing recurses, since a string can be long.

use std::ops::Range;

use crate::forest::{EMPTY, Edge, Forest, Node, Symbol};
use crate::memory::{Account, OutOfMemory};

/// The last symbol of every string, and no other. Its edge leads to [`EMPTY`].
pub(super) const END: Symbol = 0;

pub(super) struct Dfa<'a> {
    forest: Forest<'a>,
    /// The bytes at which garbage is next collected.
    next_collection: usize,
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
    pub(super) fn new(account: &'a Account) -> Result<Self, OutOfMemory> {
        Ok(Self { forest: Forest::new(account)?, next_collection: 0 })
    }

    pub(super) fn bytes(&self) -> usize {
        self.forest.bytes()
    }

    /// How many strings `node` accepts, or `None` if that is too many to count.
    pub(super) fn count(&self, node: Node) -> Option<usize> {
        Some(self.forest.tag(node)).filter(|&count| count < u32::MAX).map(|count| count as usize)
    }

    pub(super) fn accepts(&self, root: Node, string: &[Symbol]) -> bool {
        string.iter().try_fold(root, |node, &symbol| self.forest.target(node, symbol)).is_some()
    }

    /// Visits the strings of `root` that have these `ranks` in sorted order, each without its [`END`].
    pub(super) fn for_each(&self, root: Node, ranks: Range<usize>, mut visit: impl FnMut(&[Symbol])) {
        let (mut skip, mut left) = (ranks.start, ranks.len());
        let (mut path, mut string) = (vec![self.forest.edges(root).iter()], Vec::new());
        while let Some(rest) = path.last_mut().filter(|_| left > 0) {
            let Some(&[symbol, target]) = rest.next() else {
                path.pop();
                string.pop();
                continue;
            };
            let below = if symbol == END { 1 } else { self.forest.tag(target) as usize };
            if below <= skip {
                skip -= below;
            } else if symbol == END {
                visit(&string);
                left -= 1;
            } else {
                string.push(symbol);
                path.push(self.forest.edges(target).iter());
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
                let (old, mut target) = (&mut path.last_mut().expect("the root is open").old, EMPTY);
                while let Some(edge) = old.clone().next().map(|it| self.forest.edge(it)).filter(|it| it[0] <= symbol) {
                    if edge[0] < symbol {
                        edges.push(edge)
                    } else {
                        target = edge[1]
                    }
                    old.start += 1;
                }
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
        Open { old: self.forest.places(node), first_edge, strings: i64::from(self.forest.tag(node)) - done as i64 }
    }

    /// Finishes all but the first `keep` nodes of `path`, after `done` strings.
    fn close(
        &mut self,
        path: &mut Vec<Open>,
        keep: usize,
        edges: &mut Vec<Edge>,
        done: usize,
    ) -> Result<(), OutOfMemory> {
        for Open { old, first_edge, strings } in path.drain(keep..).rev() {
            edges.extend(old.map(|place| self.forest.edge(place)));
            let strings = u32::try_from(strings + done as i64).unwrap_or(u32::MAX);
            edges[first_edge - 1][1] = self.forest.intern(strings, &edges[first_edge..])?;
            edges.truncate(first_edge);
        }
        Ok(())
    }

    /// If there may be many, drops the nodes that `roots` do not reach.
    pub(super) fn collect_garbage(&mut self, roots: impl Iterator<Item = Node>) {
        // With no memory for it, the garbage stays.
        if self.bytes() >= self.next_collection && self.forest.collect_garbage(roots.collect()).is_ok() {
            self.next_collection = self.bytes() + self.bytes() / 2 + (1 << 20);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_automaton_is_minimal_however_its_strings_are_batched() {
        let strings: Vec<_> = (0..1000).map(|n| [1 + n / 100, 1 + n / 10 % 10, 1 + n % 10, END]).collect();
        let account = Account::default();
        let (mut dfa, mut root) = (Dfa::new(&account).unwrap(), EMPTY);
        for remainder in 0..7 {
            let batch: Vec<_> = strings.iter().skip(remainder).step_by(7).map(|string| &string[..]).collect();
            assert!(!batch.iter().any(|string| dfa.accepts(root, string)));
            root = dfa.with(root, &batch).unwrap();
        }
        dfa.collect_garbage([root].into_iter());
        // One node for each digit, and one for the end.
        assert_eq!((dfa.forest.len(), dfa.count(root)), (4, Some(1000)));
        let mut read = Vec::new();
        dfa.for_each(root, 398..401, |string| read.push(string.to_vec()));
        assert_eq!(read, [[4, 10, 9], [4, 10, 10], [5, 1, 1]]);
    }
}
