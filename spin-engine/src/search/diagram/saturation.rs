//! Finds the reachable states by saturation (Ciardo, Lüttgen and Siminiceanu, 2001).
//!
//! A node is *saturated* if no step that is filed at its level or below leads out of it. Nodes are brought to that fixed
//! point from the bottom up, so few are made that the final set has no use for. Two things differ from the paper.
//!
//! - An image is added to its target before that is saturated, and not after. Most add nothing. PERF: this halves the work.
//! - A step that leaves a level as it is goes down with the symbol that it has tested there, and joins the *context* of the
//!   saturation below (Molnár and Majzik, 2019). PERF: this halves it again.
//!
//! A step that has a condition, or changes the layout, is taken from whole saturated sets, which are then saturated again.

use std::collections::VecDeque;

use super::algebra::{Level, changed};
use super::cache::Operation;
use super::learning::{Signal, each};
use super::space::{Interruption, Space};
use crate::forest::{EMPTY, Edge, FULL, Node, Symbol};
use crate::memory::OutOfMemory;
use crate::partition::{Condition, Flags};

/// A node that is being made.
#[derive(Default)]
pub(super) struct Open {
    /// By symbol, its target and whether that is in the queue.
    targets: Vec<(Node, bool)>,
    symbols: Vec<Symbol>,
    /// The symbols whose targets have grown since steps were last taken from them.
    queue: VecDeque<Symbol>,
}

/// Some steps from the current layout.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub(super) sources: Node,
    pub(super) relation: Node,
    pub(super) layout: usize,
}

impl Open {
    pub(super) fn roots(&self) -> impl Iterator<Item = Node> {
        self.symbols.iter().map(|&symbol| self.targets[symbol as usize].0)
    }
}

impl Space<'_> {
    /// Goes on until all reachable states are found.
    pub(super) fn reach(&mut self) -> Result<(), Interruption> {
        loop {
            let pending = || self.found.sets().filter(|&(layout, set)| set != self.closed.get(layout));
            // Layouts take turns, since those after one can be many, and may all lead back to it.
            let next = pending().find(|&(layout, _)| layout >= self.layout).or_else(|| pending().next());
            let Some((layout, seeds)) = next else { return Ok(()) };
            self.layout = layout;
            self.operands.clear();
            let saturated = self.saturate(seeds, EMPTY);
            let set = saturated.or_else(|_| self.close_all(self.height(layout)))?;
            self.found.add(layout, set, &mut self.diagrams)?;
            self.operands.push(saturated?);
            for transfer in self.transfers(set)? {
                let image = self.image(transfer)?;
                self.found.add(transfer.layout, image, &mut self.diagrams)?;
            }
            *self.closed.get_mut(layout) = set;
            self.layout += 1;
        }
    }

    /// Those steps from a `set` of whole vectors that are not filed by level. All that is filed so is known of it.
    pub(super) fn transfers(&mut self, set: Node) -> Result<Vec<Transfer>, Interruption> {
        let mut transfers = Vec::new();
        self.each_group(set, |this, index, sources| {
            let group = &this.relations[this.layout].groups[index];
            transfers.extend(group.transfers.iter().map(|(&layout, &relation)| Transfer { sources, relation, layout }));
            Ok(())
        })?;
        Ok(transfers)
    }

    /// Visits each group with the part of `set` that meets its condition, once it is known there.
    pub(super) fn each_group(
        &mut self,
        set: Node,
        mut visit: impl FnMut(&mut Self, usize, Node) -> Result<(), Interruption>,
    ) -> Result<(), Interruption> {
        let (mut latest, mut sources) = (Condition::default(), set);
        for index in 0..self.relations[self.layout].groups.len() {
            let condition = self.relations[self.layout].groups[index].condition;
            if std::mem::replace(&mut latest, condition) != condition {
                sources = self.without(set, index, condition.unless)?;
                for flag in each(condition.requires) {
                    let calm = self.without(sources, index, flag)?;
                    sources = self.diagrams.difference(sources, calm)?;
                }
                self.operands.push(sources);
            }
            if !condition.is_trivial() {
                self.learn_group(index, sources)?;
            }
            if sources != EMPTY {
                visit(self, index, sources)?;
            }
        }
        Ok(())
    }

    /// The part of `set` in which no group before `index` raises one of `flags`.
    fn without(&mut self, set: Node, index: usize, flags: Flags) -> Result<Node, OutOfMemory> {
        let signals = self.relations[self.layout].groups[..index].iter().flat_map(|group| &group.signals);
        let mut guards = signals.filter(|(signal, _)| matches!(signal, Signal::Flag(flag) if flag & flags != 0));
        guards.try_fold(set, |set, (_, &guard)| self.diagrams.difference(set, guard))
    }

    /// Where the steps lead.
    pub(super) fn image(&mut self, Transfer { sources, relation, layout }: Transfer) -> Result<Node, Interruption> {
        let height = self.height(self.layout).max(self.height(layout));
        let sources = self.diagrams.resize(sources, height)?;
        self.operands.push(sources);
        let image = self.fire(sources, relation);
        self.close_all(height)?;
        Ok(self.diagrams.resize(image?, self.height(layout))?)
    }

    /// The least superset of `set` that is saturated, and that the relation `context` does not lead out of.
    fn saturate(&mut self, set: Node, context: Node) -> Result<Node, Interruption> {
        let (operation, level) = (Operation::Saturate as u32 + self.layout as u32, self.diagrams.level(set));
        self.diagrams.work += 1;
        if let Some(known) = if set == FULL { Some(FULL) } else { self.diagrams.cache.get([set, context, operation]) } {
            return Ok(known);
        }
        let operands = self.operands.len();
        self.operands.extend([set, context]);
        for place in self.diagrams.forest.places(set) {
            let [symbol, below] = self.diagrams.forest.edge(place);
            self.add(level, symbol, below)?;
        }
        self.safepoint()?;
        while let Some(symbol) = self.open[level as usize].queue.pop_front() {
            let (below, own) = self.saturate_edge(level, symbol, context)?;
            self.fire_edge(level, [symbol, below], own, true)?;
            self.fire_edge(level, [symbol, below], context, true)?;
        }
        self.operands.truncate(operands);
        let result = self.close(level)?;
        if result != set {
            self.diagrams.cache.insert([result, context, operation], result);
        }
        Ok(self.diagrams.cache.insert([set, context, operation], result))
    }

    /// Closes the target of `symbol` in an open node under the steps that keep that symbol. Gives it, and the relation of
    /// the `level`, of which all is then known that applies to it.
    #[inline(always)]
    fn saturate_edge(&mut self, level: Level, symbol: Symbol, context: Node) -> Result<(Node, Node), Interruption> {
        let own = |this: &Self| this.relations[this.layout].levels[level as usize].relation;
        self.vector[level as usize] = symbol;
        loop {
            let (known, mut inner) = (own(self), EMPTY);
            for relation in [known, context] {
                let mut changes = self.diagrams.changes(relation, level, symbol);
                while let Some([change, rest]) = changes.next(&self.diagrams.forest) {
                    if changed(symbol, change) == symbol && rest != FULL {
                        inner = self.diagrams.merge(inner, rest)?;
                    }
                }
            }
            self.operands.push(known);
            let below = self.saturate(self.open[level as usize].targets[symbol as usize].0, inner)?;
            self.open[level as usize].targets[symbol as usize] = (below, false);
            self.learn_level(level, below)?;
            self.operands.pop();
            if own(self) == known {
                return Ok((below, known));
            }
        }
    }

    /// The image of `set` under `relation`. The roots must reach both.
    #[inline(always)]
    fn fire(&mut self, set: Node, relation: Node) -> Result<Node, Interruption> {
        let key = [set, relation, Operation::Image as u32];
        if relation == FULL {
            Ok(set)
        } else if !self.diagrams.is_worth_caching(set) {
            self.fire_afresh(set, relation)
        } else if let Some(known) = self.diagrams.cache.get(key) {
            Ok(known)
        } else {
            self.fire_afresh(set, relation).map(|image| self.diagrams.cache.insert(key, image))
        }
    }

    fn fire_afresh(&mut self, set: Node, relation: Node) -> Result<Node, Interruption> {
        self.safepoint()?;
        let level = self.diagrams.level(set);
        for place in self.diagrams.forest.places(set) {
            self.fire_edge(level, self.diagrams.forest.edge(place), relation, false)?;
        }
        Ok(self.close(level)?)
    }

    /// Adds the image of an `edge` to the open node of its `level`. If it `is_closed`, steps that keep its symbol add nothing.
    #[inline(always)]
    fn fire_edge(&mut self, level: Level, edge: Edge, relation: Node, is_closed: bool) -> Result<(), Interruption> {
        let [symbol, below] = edge;
        let mut changes = self.diagrams.changes(relation, level, symbol);
        while let Some([change, rest]) = changes.next(&self.diagrams.forest) {
            let target = changed(symbol, change);
            if !is_closed || target != symbol {
                self.vector[level as usize] = target;
                let image = self.fire(below, rest)?;
                self.add(level, target, image)?;
            }
        }
        Ok(())
    }

    /// Adds the vectors that have `symbol` at `level` and go on as in `set`.
    #[inline(always)]
    fn add(&mut self, level: Level, symbol: Symbol, set: Node) -> Result<(), OutOfMemory> {
        if set == EMPTY {
            return Ok(());
        }
        let open = &mut self.open[level as usize];
        if open.targets.len() <= symbol as usize {
            open.targets.resize(symbol as usize + 1, (EMPTY, false));
        }
        let (old, is_queued) = open.targets[symbol as usize];
        let new = self.diagrams.union(old, set)?;
        if new != old {
            open.targets[symbol as usize] = (new, true);
            if old == EMPTY {
                open.symbols.push(symbol);
            }
            if !is_queued {
                open.queue.push_back(symbol);
            }
        }
        Ok(())
    }

    fn close(&mut self, level: Level) -> Result<Node, OutOfMemory> {
        let Open { targets, symbols, queue } = &mut self.open[level as usize];
        if symbols.is_empty() {
            return Ok(EMPTY);
        }
        let first = self.diagrams.edges.len();
        queue.clear();
        symbols.sort_unstable();
        for &symbol in &*symbols {
            self.diagrams.edges.push([symbol, std::mem::take(&mut targets[symbol as usize]).0]);
        }
        symbols.clear();
        self.diagrams.finish(level, first)
    }

    /// Makes one set of the nodes that an interruption has left open.
    fn close_all(&mut self, height: Level) -> Result<Node, OutOfMemory> {
        (1..=height).try_fold(EMPTY, |below, level| {
            self.add(level, self.vector[level as usize], below)?;
            self.close(level)
        })
    }
}
