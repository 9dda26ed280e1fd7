//! Strongly connected components (Tarjan, 1972). The path is on the heap, since it can be millions of nodes long.

/// The rank of a node that is not being split, or whose component is complete.
const OUTSIDE: u32 = 0;
const UNVISITED: u32 = 1;

/// Splits sets of nodes, which are numbers, into their components.
pub struct Tarjan {
    /// For each node on `open`, the order in which it was entered.
    ranks: Vec<u32>,
    /// The nodes that are entered, and not yet in a component.
    open: Vec<u32>,
}

impl Tarjan {
    /// For nodes below `limit`. An edge may lead to a higher one, and is then ignored.
    pub fn new(limit: usize) -> Self {
        Self { ranks: vec![OUTSIDE; limit], open: Vec::new() }
    }

    /// Shows `found` each component of the graph on `nodes`, after all those that it leads to. Searches start from the
    /// last node. `targets` is asked once for each, and ends the work if it fails.
    #[inline]
    pub fn split<I: Iterator<Item = u32>, E>(
        &mut self,
        nodes: &[u32],
        targets: impl FnMut(u32) -> Result<I, E>,
        found: impl FnMut(&[u32], &Self),
    ) -> Result<(), E> {
        self.admit(nodes);
        self.search(nodes, |_| false, targets, found)
    }

    /// Makes `nodes` those of the graph that is to be split.
    pub(crate) fn admit(&mut self, nodes: &[u32]) {
        nodes.iter().for_each(|&node| self.ranks[node as usize] = UNVISITED);
    }

    /// Like [`Self::split`], for the components that `roots` lead to. It leaves out each node that `is_taken` when it is met.
    #[inline]
    pub(crate) fn search<I: Iterator<Item = u32>, E>(
        &mut self,
        roots: &[u32],
        is_taken: impl Fn(u32) -> bool,
        mut targets: impl FnMut(u32) -> Result<I, E>,
        mut found: impl FnMut(&[u32], &Self),
    ) -> Result<(), E> {
        let (mut path, mut rank) = (Vec::new(), UNVISITED);
        // A visit is a node, the least rank that it is known to reach, and its other edges.
        let mut enter = |this: &mut Self, node: u32| {
            rank += 1;
            this.ranks[node as usize] = rank;
            this.open.push(node);
            targets(node).map(|targets| (node, rank, targets))
        };
        // PERF: most edges of a search lead to later states. Going backwards, they are complete, and memory is read in order.
        for &root in roots.iter().rev() {
            if self.rank(root) != UNVISITED || is_taken(root) {
                continue;
            }
            let mut visit = enter(self, root)?;
            loop {
                if let Some(target) = visit.2.next() {
                    match self.rank(target) {
                        OUTSIDE => {}
                        UNVISITED if is_taken(target) => self.ranks[target as usize] = OUTSIDE,
                        UNVISITED => path.push(std::mem::replace(&mut visit, enter(self, target)?)),
                        open => visit.1 = visit.1.min(open),
                    }
                    continue;
                }
                let (node, low, _) = visit;
                if low == self.rank(node) {
                    let start = self.open.iter().rposition(|&it| it == node).expect("the root is open");
                    found(&self.open[start..], self);
                    self.open.drain(start..).for_each(|it| self.ranks[it as usize] = OUTSIDE);
                }
                let Some((parent, its_low, rest)) = path.pop() else { break };
                visit = (parent, its_low.min(low), rest);
            }
        }
        Ok(())
    }

    /// Whether an edge from the component that has just been found to `target` stays within it. An edge to any other open
    /// node would have made the component larger.
    #[inline]
    pub(crate) fn stays(&self, target: u32) -> bool {
        self.rank(target) != OUTSIDE
    }

    #[inline]
    fn rank(&self, node: u32) -> u32 {
        self.ranks.get(node as usize).copied().unwrap_or(OUTSIDE)
    }
}
