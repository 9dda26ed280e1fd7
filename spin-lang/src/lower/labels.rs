//! Which label a `goto` means.
//!
//! Each call of an inline has its own labels, so one name can stand for thousands. A `goto` means the one in the
//! smallest block around it that has any, and among those the one that is least deeply nested.

use std::collections::HashMap;
use std::sync::Arc;

use super::graph::NodeId;
use crate::{Span, ast};

/// A pair of braces, numbered as they open. The body itself is 0.
pub(super) type BlockId = usize;

#[derive(Default)]
pub(super) struct Labels {
    /// The block around each block but the body.
    parents: Vec<BlockId>,
    current: BlockId,
    /// For a block and a name, the least deeply nested such label within it.
    best: HashMap<(BlockId, Arc<str>), Label>,
}

#[derive(Clone, Copy)]
struct Label {
    node: NodeId,
    span: Span,
    depth: usize,
}

impl Labels {
    pub(super) fn open_block(&mut self) {
        self.parents.push(self.current);
        self.current = self.parents.len();
    }

    pub(super) fn close_block(&mut self) {
        self.current = self.parents[self.current - 1];
    }

    pub(super) fn current_block(&self) -> BlockId {
        self.current
    }

    /// Adds a label to the current block. If the block has a label of that name already, gives that label's span.
    pub(super) fn define(&mut self, name: &ast::Name, node: NodeId) -> Option<Span> {
        for (depth, block) in outwards(&self.parents, self.current).enumerate() {
            let key = (block, name.text.clone());
            if let Some(earlier) = self.best.get(&key).filter(|earlier| earlier.depth <= depth) {
                return (depth == 0).then_some(earlier.span);
            }
            self.best.insert(key, Label { node, span: name.span, depth });
        }
        None
    }

    /// The target of `goto name` in `block`.
    pub(super) fn find(&self, name: &Arc<str>, block: BlockId) -> Option<NodeId> {
        outwards(&self.parents, block).find_map(|block| Some(self.best.get(&(block, name.clone()))?.node))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.best.keys().filter(|(block, _)| *block == 0).map(|(_, name)| name)
    }
}

fn outwards(parents: &[BlockId], block: BlockId) -> impl Iterator<Item = BlockId> {
    std::iter::successors(Some(block), |block| Some(parents[block.checked_sub(1)?]))
}
