//! Changes the packing of a tree store: to fit new states, and now and then to a layout that needs fewer nodes.

use std::ops::Range;
use std::sync::Arc;

use super::codec::Codec;
use super::grouping::History;
use super::log::Log;
use super::roots::Need;
use super::{Packing, Parts, Tree, padded};
use crate::memory::OutOfMemory;
use crate::store::{NO_PANIC, Visited, share_len};
use crate::system::{Batch, WORD};

/// Other layouts are tried at this many states, and whenever the store is this many times larger than when it last was.
pub(super) const FIRST_REVIEW: usize = 16_000;
const REVIEW_RATIO: usize = 4;

/// Below this many states that is cheap, and is done for any tree, to use what has been learnt of the steps.
pub(in crate::store) const YOUNG: usize = 400_000;

/// Beyond that it is not worth doing while there are this many states for each node, or so few nodes that they stay in the
/// cache.
const STATES_PER_NODE: usize = 50;
const FEW_NODES: usize = 60_000;

/// The most pages of the log on which a layout is tried. That is one in eight at most, unless there are few.
const TRIED_PAGES: usize = 64;

/// How many more times the states are expected to double.
const DOUBLINGS: i32 = 3;

/// Another layout must promise to need less than this share of the nodes.
const WORTHWHILE: f32 = 0.7;

impl<'a> Tree<'a> {
    /// Changes the packing to fit the states of `chunk`, and lays it out again if that is needed or due.
    #[cold]
    pub(super) fn adapt(&self, batch: &Batch, chunk: Range<usize>) -> Result<(), OutOfMemory> {
        let (parts, mut buffer) = (&mut *self.parts.write().expect(NO_PANIC), Vec::new());
        let (is_due, packing) = (parts.is_due(self.len()), Arc::make_mut(&mut parts.codec.packing));
        chunk.clone().for_each(|index| packing.widen(batch.state(index).as_chunks().0));
        let varying = packing.varying(padded(batch, chunk, packing.width(), &mut buffer).expect("it was widened"));
        let fits = packing.extend(&varying);
        if is_due || !fits {
            self.complete(&parts.log)?;
            let (history, plain) = (self.history.lock().expect(NO_PANIC), History::default());
            let (packing, sample) = (&parts.codec.packing, parts.sample(share_len(varying.len() * WORD)));
            // Both the history and the sample can mislead, so several layouts are tried.
            let layouts = [(&*history, &sample[..]), (&*history, &[]), (&plain, &sample)];
            let mut best = (if fits { self.try_out(parts, packing)? * WORTHWHILE } else { f32::INFINITY }, None);
            for layout in layouts.map(|(history, sample)| packing.laid_out(&varying, history, sample)) {
                let nodes = self.try_out(parts, &layout)?;
                if nodes < best.0 {
                    best = (nodes, Some(layout));
                }
            }
            if let Some(packing) = best.1 {
                self.recode(parts, Codec::new(packing, self.account))?;
            }
            parts.next_review = REVIEW_RATIO * self.len().max(FIRST_REVIEW / REVIEW_RATIO);
        }
        Ok(())
    }

    /// How many nodes `packing` is likely to need in the end. They have grown by some factor while the states of a sample
    /// doubled, and are taken to go on so.
    fn try_out(&self, parts: &Parts<'a>, packing: &Packing) -> Result<f32, OutOfMemory> {
        let (codec, mut roots, all) = (Codec::new(packing.clone(), self.account), Vec::new(), parts.log.pages());
        let pages = Vec::from_iter((0..all).step_by(all.div_ceil(TRIED_PAGES).max(all.div_ceil(8).clamp(1, 8))));
        let [half, whole] = [0, 1].map(|parity| {
            pages.iter().skip(parity).step_by(2).try_for_each(|&page| parts.translate(page, &codec, &mut roots))?;
            Ok(codec.sizes().map(|size| size as f32 + 1.0))
        });
        Ok(half?.iter().zip(whole?).map(|(half, whole)| whole * (whole / half).powi(DOUBLINGS)).sum())
    }

    /// Gives every state its root under `codec`, in the position that it had. If memory runs out, nothing has changed.
    fn recode(&self, parts: &mut Parts<'a>, codec: Codec<'a>) -> Result<(), OutOfMemory> {
        let (log, mut roots) = (Log::new(self.account), Vec::new());
        for page in 0..parts.log.pages() {
            parts.translate(page, &codec, &mut roots)?;
            log.write(log.add_page()?, &roots)?;
        }
        let need = Need { highest_ids: codec.highest_ids(), ..parts.need(self.len()) };
        parts.roots.rebuild(need, &log, false, self.lanes.iter().count())?;
        (parts.codec, parts.log) = (codec, log);
        for mut lane in self.lanes.iter() {
            lane.roots.clear();
            if let Some(&page) = lane.pages.front() {
                parts.log.read(page, &mut lane.roots);
            }
        }
        Ok(())
    }
}

impl Parts<'_> {
    /// Whether a store of this many `states` should have a new layout.
    pub(super) fn is_due(&self, states: usize) -> bool {
        states >= self.next_review
            && (states < YOUNG || self.codec.sizes().iter().sum::<usize>() > FEW_NODES.max(states / STATES_PER_NODE))
    }

    /// Replaces `roots` with those that the states of `page` have under another `codec`.
    fn translate(&self, page: usize, codec: &Codec<'_>, roots: &mut Vec<u64>) -> Result<(), OutOfMemory> {
        let (mut leaves, mut states, mut all) = (Vec::new(), Vec::new(), Vec::new());
        self.log.read(page, &mut all);
        roots.clear();
        for part in all.chunks(share_len(codec.packing.width() * WORD)) {
            part.clone_into(&mut leaves);
            self.codec.decode(&mut leaves);
            self.codec.packing.unpack(&leaves, &mut states);
            codec.packing.pack(&states, &mut leaves);
            codec.encode(&mut leaves, &mut Vec::new())?;
            roots.append(&mut leaves);
        }
        Ok(())
    }
}
