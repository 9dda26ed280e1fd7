//! The steps of a [`Product`].

use std::mem;
use std::ops::Range;

use spin_engine::bits::LANES;
use spin_engine::facts::raise;
use spin_engine::label::{BLANK, Labeller};
use spin_engine::rules::Rules;
use spin_engine::system::{Batch, Expander, Finding, TransitionSystem, WORD, unrolled};

use super::observers::{ObserverSteppers, WATCHING};
use super::steps::Steps;
use super::{CUT, FROZEN, GOING, LOCATION, Product};
use crate::property::ending::Ending;
use crate::property::reader::{Prospect, Reader};
use crate::property::run::RunStep;
use crate::property::time_lock::TimeLockSearch;
use crate::property::{Move, NoMove, Scope, StateQuery};
use crate::reduce::cache::answers::AnswerCache;

pub(crate) struct ProductExpander<'a> {
    pub(super) product: &'a Product<'a>,
    pub(super) steps: Steps<'a>,
    /// It has the state being expanded.
    pub(crate) reader: Reader<'a>,
    pub(crate) steppers: ObserverSteppers<'a>,
    /// For each query, if it asks a closure in every state.
    answers: Vec<Option<AnswerCache>>,
    time_locks: Option<TimeLockSearch<'a>>,
    labeller: Labeller<'a>,
    /// How many states to expand at once. The work on those after an eventful one is lost, so it follows their spacing.
    lanes: usize,
    /// For how many more batches a query's finding is expected. They end at the first state that is not known to pass.
    wariness: usize,
    /// Some states without their headers, their steps, and where those of each end.
    sources: Vec<[u8; WORD]>,
    batch: Batch,
    ends: Vec<usize>,
    /// Scratch space for expanding a single state.
    end: Vec<usize>,
    /// The steps of one state that repeats, or that a claim has assigned.
    spare: Batch,
    pub(super) moves: Vec<Move>,
    header: Vec<u8>,
    /// Only a replay takes notes.
    pub(crate) notes: Option<Notes>,
}

/// What a replay needs to know of one expansion, besides the successors.
#[derive(Default)]
pub(crate) struct Notes {
    /// One for each successor.
    pub(crate) steps: Vec<RunStep>,
    /// What the automaton has said of the state.
    pub(crate) violation: Option<Ending>,
    /// How the automaton gets to the state from which a step fails.
    pub(crate) failure: Option<RunStep>,
}

/// The steps of one state, within a batch.
#[derive(Clone)]
struct Share<'b> {
    batch: &'b Batch,
    steps: Range<usize>,
    /// Whether the findings and flags of the batch speak of this state.
    is_latest: bool,
}

impl<'b> Share<'b> {
    fn whole(batch: &'b Batch) -> Self {
        Self { batch, steps: 0..batch.len(), is_latest: true }
    }

    #[inline]
    fn prospect(&self) -> Prospect {
        match self.is_latest {
            _ if self.steps.is_empty() && !(self.is_latest && self.batch.has_broken_step()) => Prospect::Stops,
            true if self.batch.rests => Prospect::Rests,
            true if self.batch.times_out => Prospect::TimesOut,
            _ => Prospect::Moves,
        }
    }
}

impl Expander for ProductExpander<'_> {
    fn initial(&mut self, out: &mut Batch) {
        if let Some(root) = &self.product.root {
            return out.push(root);
        } else if self.product.header() == 0 {
            return self.steps.expander().initial(out);
        }
        let mut starts = Batch::default();
        self.steps.expander().initial(&mut starts);
        starts.labels.resize(starts.len(), BLANK);
        let (kept, cut) = self.pair(None, &Move::new(0, None), &Share::whole(&starts), out);
        if cut && !kept {
            raise(&self.product.assumptions.no_start);
        }
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        let mut end = mem::take(&mut self.end);
        end.clear();
        self.expand_many(state.as_chunks().0, state.len() / WORD, out, &mut end);
        self.end = end;
    }

    fn expand_many(&mut self, states: &[[u8; WORD]], stride: usize, out: &mut Batch, ends: &mut Vec<usize>) {
        let (first, count) = (ends.len(), self.admit(states, stride, out));
        match count {
            0 => ends.push(out.len()),
            _ if self.product.header() == 0 => self.expand_in_place(&states[..count * stride], stride, out, ends),
            _ => self.expand_with_headers(&states[..count * stride], stride, out, ends),
        }
        let done = ends.len() - first;
        self.lanes = if done < count { done } else { (2 * done).max(self.lanes).min(LANES) };
    }

    fn rules(&mut self) -> Option<&mut dyn Rules> {
        self.has_rules().then_some(self)
    }
}

impl<'a> ProductExpander<'a> {
    pub(crate) fn new(product: &'a Product<'a>) -> Self {
        let batch = || Batch { wants_timeouts: product.automaton.is_some(), ..Batch::default() };
        let cache = |query: &StateQuery<'_>| {
            matches!(query, StateQuery::Value { scope: Scope::Everywhere, .. })
                .then(|| AnswerCache::new(product.model.machine(), product.model.reduction.is_audited))
        };
        Self {
            product,
            steps: Steps::new(product),
            answers: product.queries.iter().map(cache).collect(),
            reader: Reader::new(product.model),
            steppers: ObserverSteppers::new(product),
            time_locks: product.time_locks.as_ref().map(|_| TimeLockSearch::new(product.model)),
            labeller: Labeller::new(&product.labels),
            lanes: 1,
            wariness: 0,
            sources: Vec::new(),
            batch: batch(),
            ends: Vec::new(),
            end: Vec::new(),
            spare: batch(),
            moves: Vec::new(),
            header: vec![0; product.header()],
            notes: None,
        }
    }

    /// A reader that has this state of the model. What `timeout` and `np_` are in one is known only once it is expanded.
    pub(crate) fn view(&mut self, state: &[u8]) -> &mut Reader<'a> {
        self.steps.expand_many(state.as_chunks().0, state.len() / WORD, &mut self.spare, &mut self.ends);
        self.reader.load(state);
        self.reader.set_prospect(Share::whole(&self.spare).prospect());
        &mut self.reader
    }

    /// How many of the first `states` can be expanded together. With none, the first is not to be expanded at all.
    #[inline]
    pub(super) fn admit(&mut self, states: &[[u8; WORD]], stride: usize, out: &mut Batch) -> usize {
        let (product, size, most) = (self.product, self.product.header(), self.lanes.min(states.len() / stride));
        if size == 0 && product.bounds.is_empty() {
            return most;
        }
        for (index, state) in states.chunks_exact(stride).take(most).enumerate() {
            let (header, state) = state.as_flattened().split_at(size);
            let is_ordinary = header.first().is_none_or(|&run| run == GOING)
                && product.observers.iter().all(|&(_, at)| header[at] == WATCHING);
            if index > 0 && !is_ordinary || header.first() == Some(&CUT) {
                return index;
            }
            if !product.bounds.is_empty() {
                self.reader.load(state);
                if !product.bounds.admit(&self.reader, if index == 0 { &mut *out } else { &mut self.spare }) {
                    return index;
                }
            }
            if !is_ordinary {
                return self.steppers.report(header, out).into();
            }
        }
        most
    }

    /// With no header, the successors of the model are those of the product.
    fn expand_in_place(&mut self, states: &[[u8; WORD]], stride: usize, out: &mut Batch, ends: &mut Vec<usize>) {
        let (first, mut start) = (ends.len(), out.len());
        let passing = self.look_up_answers(states, stride);
        let most = if self.wariness > 0 { passing.trailing_ones() as usize + 1 } else { LANES };
        self.wariness = self.wariness.saturating_sub(1);
        self.steps.expander().expand_many(&states[..states.len().min(most * stride)], stride, out, ends);
        for (lane, index) in (first..ends.len()).enumerate() {
            let (steps, is_latest) = (mem::replace(&mut start, ends[index])..ends[index], index + 1 == ends.len());
            if passing >> lane & 1 == 1 && !is_latest && !steps.is_empty() {
                continue;
            }
            self.reader.load(states[lane * stride..][..stride].as_flattened());
            let findings = self.query(lane, &Share { batch: out, steps, is_latest });
            if !findings.is_empty() {
                if !is_latest {
                    out.findings.clear();
                }
                findings.into_iter().for_each(|finding| out.note(finding));
                self.wariness = LANES;
                out.truncate(start);
                return ends.truncate(index + 1);
            }
        }
    }

    fn expand_with_headers(&mut self, states: &[[u8; WORD]], stride: usize, out: &mut Batch, ends: &mut Vec<usize>) {
        let size = self.product.header();
        let (mut batch, mut own_ends) = (mem::take(&mut self.batch), mem::take(&mut self.ends));
        // This comes first, so that no merge runs past an assumption that counts steps.
        let reduction = &self.product.model.reduction;
        if !self.product.observers.is_empty() && reduction.reorders() {
            let mut states = states.chunks_exact(stride).map(|state| state.as_flattened().split_at(size));
            if !states.all(|(header, state)| self.steppers.are_idle(header, state)) {
                reduction.note_counted_step();
            }
        }
        if states[0][0] == FROZEN {
            batch.clear();
            own_ends = vec![0];
        } else {
            self.sources.clear();
            states.chunks_exact(stride).for_each(|state| self.sources.extend_from_slice(&state[size / WORD..]));
            self.steps.expand_many(&self.sources, stride - size / WORD, &mut batch, &mut own_ends);
        }
        let (mut start, sources) = (0, mem::take(&mut self.sources));
        if self.product.automaton.is_none() && states[0][0] != FROZEN {
            self.look_up_answers(&sources[..own_ends.len() * (stride - size / WORD)], stride - size / WORD);
        }
        for (index, (&end, state)) in own_ends.iter().zip(states.chunks_exact(stride)).enumerate() {
            let (steps, is_latest) = (mem::replace(&mut start, end)..end, index + 1 == own_ends.len());
            self.steps.finish_labels(&mut batch.labels[steps.clone()]);
            let (header, state) = state.as_flattened().split_at(size);
            self.reader.load(state);
            let share = Share { batch: &batch, steps, is_latest };
            if self.product.automaton.is_none() && header[0] != FROZEN {
                self.query(index, &share).into_iter().for_each(|finding| out.note(finding));
            }
            self.combine(header, state, &share, out);
            ends.push(out.len());
            if !out.findings.is_empty() {
                break;
            }
        }
        (self.batch, self.ends, self.sources) = (batch, own_ends, sources);
    }

    /// Looks `states` of the model up in the answer caches. Gives a bit for each in which no query need be asked, unless the
    /// model stops there.
    pub(super) fn look_up_answers(&mut self, states: &[[u8; WORD]], stride: usize) -> u64 {
        let mut passing = if self.product.model.reduction.is_audited { 0 } else { u64::MAX };
        for (query, cache) in self.product.queries.iter().zip(&mut self.answers) {
            if let Some(cache) = cache {
                cache.look_up(states, stride);
            }
            passing &= cache.as_ref().map_or(if query.is_about_ends() { u64::MAX } else { 0 }, |cache| cache.passing);
        }
        passing
    }

    /// What the queries find in the reader's state, which has these steps, and was that `lane` of those last looked up.
    #[inline]
    fn query(&mut self, lane: usize, share: &Share<'_>) -> Vec<Finding> {
        let stopped = matches!(share.prospect(), Prospect::Stops | Prospect::Rests);
        if stopped {
            raise(&self.product.has_end);
        }
        let mut findings = self.ask(lane, stopped);
        if share.is_latest
            && share.batch.may_lock_time
            && let Some((time_locks, search)) = self.product.time_locks.as_ref().zip(self.time_locks.as_mut())
        {
            findings.extend(time_locks.examine(search, self.reader.state().bytes()));
        }
        findings
    }

    /// Like [`Self::query`], but for time-locks, given whether the model has `stopped` there.
    #[inline]
    pub(super) fn ask(&mut self, lane: usize, stopped: bool) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (index, query) in (0..).zip(&self.product.queries).filter(|(_, it)| stopped || !it.is_about_ends()) {
            let cache = self.answers[index as usize].as_mut();
            let is_known = cache.as_ref().is_some_and(|cache| cache.passing >> lane & 1 == 1);
            if is_known && !self.product.model.reduction.is_audited {
                continue;
            }
            let ending = match cache.filter(|_| !is_known).and_then(|cache| cache.spend().then_some(cache)) {
                Some(cache) => query.ask_and_cache(&self.reader, cache),
                None => query.ask(&mut self.reader, &mut self.moves),
            };
            if let Some(ending) = ending {
                assert!(!is_known, "audit: a cached answer differs in {:?}", self.reader.state().bytes());
                findings.push(ending.finding(index));
            }
        }
        findings
    }

    /// Like [`Self::combine`], for the steps of a whole `batch`.
    pub(super) fn combine_with(&mut self, header: &[u8], state: &[u8], batch: &Batch, out: &mut Batch) {
        self.combine(header, state, &Share::whole(batch), out);
    }

    /// Pairs each move of the automaton from the reader's `state` with each step of the model.
    #[inline]
    fn combine(&mut self, header: &[u8], state: &[u8], share: &Share<'_>, out: &mut Batch) {
        let (product, is_frozen) = (self.product, header[0] == FROZEN);
        let mut moves = mem::take(&mut self.moves);
        moves.clear();
        if let Some((automaton, _)) = product.automaton {
            self.reader.set_prospect(if is_frozen { Prospect::Frozen } else { share.prospect() });
            let location = u32::from_le_bytes(header[LOCATION].try_into().expect("a location has four bytes"));
            if let Err(cause) = automaton.read(location, &mut self.reader, &mut moves) {
                moves.clear();
                let NoMove::Violation(ending) = cause else { return out.note(Finding::Abandoned) };
                out.note(ending.finding(0));
                if let Some(notes) = &mut self.notes {
                    notes.violation = Some(*ending);
                }
            }
        } else {
            moves.push(Move::new(0, None));
        }

        let (mut kept, mut cut) = (false, false);
        for chosen in &moves {
            let paired = match &chosen.edited {
                None if !share.steps.is_empty() => self.pair(Some(header), chosen, share, out),
                edited => self.pair_apart(header, chosen, edited.as_deref().unwrap_or(state), share, out),
            };
            (kept, cut) = (kept | paired.0, cut | paired.1);
        }
        if cut && !kept && !product.model.reduction.is_refuted() {
            raise(&product.assumptions.dead_end);
        }
        self.moves = moves;
    }

    /// Like [`Self::pair`], from a `state` that a claim has assigned, or that has no steps.
    #[inline(never)]
    fn pair_apart(
        &mut self,
        header: &[u8],
        chosen: &Move,
        state: &[u8],
        share: &Share<'_>,
        out: &mut Batch,
    ) -> (bool, bool) {
        let mut spare = mem::take(&mut self.spare);
        spare.clear();
        if chosen.edited.is_some() && header[0] != FROZEN {
            self.steps.expand_many(state.as_chunks().0, state.len() / WORD, &mut spare, &mut Vec::new());
            self.steps.finish_labels(&mut spare.labels);
        } else if share.is_latest {
            spare.findings.clone_from(&share.batch.findings);
        }
        if Share::whole(&spare).prospect() == Prospect::Stops {
            spare.push(self.product.model.trim(state));
            spare.labels.push(BLANK);
            spare.rests = true;
        }
        let paired = self.pair(Some(header), chosen, &Share::whole(&spare), out);
        self.spare = spare;
        paired
    }

    /// Pairs the `chosen` move with each step from the reader's state, which has the header `source`, or with each initial
    /// state. Returns whether the assumptions have kept some step, and whether they have cut some.
    #[inline]
    fn pair(&mut self, source: Option<&[u8]>, chosen: &Move, share: &Share<'_>, out: &mut Batch) -> (bool, bool) {
        let (product, batch, run) = (self.product, share.batch, source.map_or(GOING, |header| header[0]));
        let (mut marks, mut kept, mut cut) = (chosen.marks, false, false);
        if share.is_latest && !batch.findings.is_empty() {
            cut = self.pass_findings(source, chosen, batch, out);
            // No label says who could have taken a broken step, so a cycle through here is not known to be fair. A
            // fault of modules may be ruled out by an assumption, and must then hide no cycle.
            marks = marks
                .filter(|_| !batch.has_broken_step() || !self.is_fair() || product.model.machine.modules().is_some());
        }
        let (rests, endless) = (share.is_latest && batch.rests, share.is_latest && batch.endless);
        if let Some((automaton, _)) = product.automaton {
            self.header[LOCATION].copy_from_slice(&chosen.target.to_le_bytes());
            marks = marks.filter(|_| !(rests && run == GOING && automaton.excludes_progress()));
        }
        // PERF: this is nearly all that a search for a formula does here.
        if product.observers.is_empty() && !endless && self.notes.is_none() {
            self.header[0] = run;
            let (header, labeller) = (self.header.as_chunks::<WORD>().0[0], &mut self.labeller);
            for index in share.steps.clone() {
                let (target, width) = (batch.state(index), batch.state(index).len() / WORD);
                out.bytes.extend_from_slice(&header);
                unrolled!(width => out.push(&target[..width * WORD]));
            }
            out.labels.extend(batch.labels[share.steps.clone()].iter().map(|&label| labeller.with_marks(label, marks)));
            return (kept, cut);
        }
        for index in share.steps.clone() {
            let (mut target, is_last) = (batch.state(index), index + 1 == share.steps.end);
            self.header[0] = if endless && is_last { FROZEN } else { run };
            let before = source.map(|header| (header, self.reader.state()));
            let is_kept = self.steppers.step(product.observers.len(), before, &self.header, target);
            (kept, cut) = (kept | is_kept, cut | !is_kept);
            if !is_kept && source.is_some() && self.is_fair() {
                self.steppers.headers.resize(self.header.len(), 0);
                (self.steppers.headers[0], target) = (CUT, &[]);
            }
            let count = self.steppers.headers.len() / self.header.len();
            for header in self.steppers.headers.chunks_exact(self.header.len()) {
                out.bytes.extend_from_slice(header);
                out.push(target);
            }
            if product.automaton.is_some() {
                out.labels.resize(out.len(), self.labeller.with_marks(batch.labels[index], marks));
            }
            if self.notes.is_some() {
                let step =
                    self.run_step(chosen, (!(rests && is_last)).then(|| index - share.steps.start), Some(target));
                if let Some(notes) = &mut self.notes {
                    notes.steps.extend(vec![step; count]);
                }
            }
        }
        if let Some(limit) = self.steppers.limit.take() {
            out.note(Finding::Limit(limit));
        }
        if cut && !product.model.reduction.is_refuted() {
            raise(&product.assumptions.cut);
        }
        (kept, cut)
    }

    fn is_fair(&self) -> bool {
        self.product.automaton.is_some_and(|(_, constraints)| !constraints.is_empty())
    }

    /// Notes the findings of `batch` that matter to this search. Returns whether the assumptions have ruled one out.
    #[cold]
    fn pass_findings(&mut self, source: Option<&[u8]>, chosen: &Move, batch: &Batch, out: &mut Batch) -> bool {
        let is_broken = |finding: &&Finding| matches!(finding, Finding::Error | Finding::Abandoned | Finding::Limit(_));
        let (before, mut cut) = (source.map(|header| (header, self.reader.state())), false);
        for &finding in batch.findings.iter().filter(|it| self.product.automaton.is_none() || is_broken(it)) {
            match self.steppers.culprit(before, finding) {
                Some(_) => out.note(finding),
                None => cut = true,
            }
        }
        if self.notes.is_some() && batch.findings.contains(&Finding::Error) {
            let failure = self.run_step(chosen, None, None);
            if let Some(notes) = &mut self.notes {
                notes.failure.get_or_insert(failure);
            }
        }
        cut
    }

    /// The `chosen` move from the reader's state, with the model's `step` to `target`.
    fn run_step(&self, chosen: &Move, step: Option<usize>, target: Option<&[u8]>) -> RunStep {
        let trimmed = |state: &[u8]| self.product.model.trim(state).to_vec();
        let (read, edited) = (trimmed(self.reader.state().bytes()), chosen.edited.as_deref().map(trimmed));
        let target = target.or(edited.as_deref()).unwrap_or(&read).to_vec();
        RunStep { read, edited, step: step.map(|index| index as u32), target }
    }
}
