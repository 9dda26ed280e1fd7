//! The order of the variables, which decides the size of every diagram.
//!
//! Wide numbers that meet in arithmetic form a *block*, whose bits are interleaved from the highest down. So are the two
//! copies of each scalar. Blocks are pulled toward those that they share a condition with (Aloul, Markov and Sakallah's
//! FORCE, 2003), and toward the same element of other arrays. What steers many others comes first.

use std::collections::{BTreeSet, HashMap, HashSet};

use easy_smt::SExpr;
use indexmap::IndexMap;

use super::space::Scalar;
use crate::symbolic::terms::Terms;

/// Numbers of more bits than this are interleaved with those that they meet.
const NARROW: usize = 3;

const ROUNDS: usize = 40;

/// The bits, top first, each as the index of its scalar and its position there. `conditions` are all that will be built.
pub(super) fn bits(terms: &Terms, scalars: &[Scalar], conditions: &[SExpr]) -> Vec<(usize, usize)> {
    let symbols = scalars.iter().enumerate().flat_map(|(index, it)| it.symbols().map(move |symbol| (symbol, index)));
    let mut dependencies = Dependencies {
        terms,
        scalars,
        symbols: symbols.collect(),
        leader: (0..scalars.len()).collect(),
        numbers: HashMap::new(),
        supports: HashMap::new(),
        met: Vec::new(),
        split: HashSet::new(),
        edges: Vec::new(),
    };
    for &condition in conditions {
        dependencies.support(condition);
        dependencies.find_edges(condition);
    }
    let mut blocks = IndexMap::<usize, BTreeSet<usize>>::new();
    for index in dependencies.met.iter().copied().chain(0..scalars.len()) {
        blocks.entry(dependencies.find(index)).or_default().insert(index);
    }
    let block_of = |&index: &usize| blocks.get_index_of(&dependencies.find(index)).expect("every scalar is in a block");
    let mut elements = IndexMap::<_, BTreeSet<usize>>::new();
    for (index, place) in scalars.iter().enumerate().filter_map(|(index, it)| Some((index, it.element?))) {
        elements.entry(place).or_default().insert(index);
    }
    let edges = dependencies
        .edges
        .iter()
        .chain(elements.values())
        .map(|edge| Vec::from_iter(BTreeSet::from_iter(edge.iter().map(block_of))));
    let edges = Vec::from_iter(BTreeSet::from_iter(edges.filter(|edge| edge.len() > 1)));

    let mut degrees = vec![0; blocks.len()];
    edges.iter().flatten().for_each(|&block| degrees[block] += 1);
    let is_hub = |block: usize| degrees[block] > 8.max(4 * degrees.iter().sum::<usize>() / degrees.len());
    let hubs = Vec::from_iter((0..blocks.len()).map(is_hub));
    let local = edges.iter().map(|edge| Vec::from_iter(edge.iter().copied().filter(|&it| !hubs[it])));
    let local = Vec::from_iter(local.filter(|edge| edge.len() > 1));
    let (as_met, mut by_element) = (Vec::from_iter(0..blocks.len()), Vec::from_iter(0..blocks.len()));
    by_element.sort_by_key(|&block| blocks[block].first().and_then(|&it| scalars[it].element));
    let mut order = force(as_met, &local).min(force(by_element, &local)).1;
    // What chooses between wide numbers must be known before they are read.
    let width = |block: usize| blocks[block].iter().map(|&it| scalars[it].width()).max().unwrap_or(0);
    let is_control = |block: usize| blocks[block].len() == 1 && width(block) <= NARROW;
    let steers =
        |block: usize| edges.iter().any(|it| it.contains(&block) && it.iter().any(|&other| blocks[other].len() > 1));
    order.sort_by_cached_key(|&block| (!(is_control(block) && steers(block)), !hubs[block]));
    let rows = order.into_iter().flat_map(|block| (0..width(block)).rev().map(move |bit| (block, bit)));
    let bits = rows.flat_map(|(block, bit)| blocks[block].iter().map(move |&index| (index, bit)));
    bits.filter(|&(index, bit)| bit < scalars[index].width()).collect()
}

/// An order near `order` in which the `edges` are short, after the sum of their lengths.
fn force(mut order: Vec<usize>, edges: &[Vec<usize>]) -> (usize, Vec<usize>) {
    let count = order.len();
    let mut best = (usize::MAX, order.clone());
    for _ in 0..ROUNDS {
        let mut position = vec![0; count];
        order.iter().enumerate().for_each(|(at, &block)| position[block] = at);
        let mut pulls = Vec::from_iter(position.iter().map(|&at| (at as f64 * 1e-3, 1e-3)));
        let mut span = 0;
        for edge in edges {
            let places = || edge.iter().map(|&block| position[block]);
            span += places().max().unwrap_or(0) - places().min().unwrap_or(0);
            // A condition on everything says little about what belongs together.
            let (centre, weight) = (places().sum::<usize>() as f64 / edge.len() as f64, (edge.len() as f64).powi(-2));
            edge.iter().for_each(|&it| pulls[it] = (pulls[it].0 + centre * weight, pulls[it].1 + weight));
        }
        if span < best.0 {
            best = (span, order.clone());
        }
        order.sort_by(|&a, &b| (pulls[a].0 / pulls[a].1).total_cmp(&(pulls[b].0 / pulls[b].1)));
    }
    best
}

/// Which scalars occur together in the conditions.
struct Dependencies<'a> {
    terms: &'a Terms,
    scalars: &'a [Scalar],
    symbols: HashMap<SExpr, usize>,
    /// The blocks, as a union-find forest over the scalars.
    leader: Vec<usize>,
    /// For a term, one of the wide scalars that its value is computed from.
    numbers: HashMap<SExpr, usize>,
    supports: HashMap<SExpr, BTreeSet<usize>>,
    /// The scalars, as they are first mentioned.
    met: Vec<usize>,
    split: HashSet<SExpr>,
    /// The scalars of each smallest condition.
    edges: Vec<BTreeSet<usize>>,
}

impl Dependencies<'_> {
    fn find(&self, mut index: usize) -> usize {
        while self.leader[index] != index {
            index = self.leader[index];
        }
        index
    }

    /// Works out the scalars that `term` reads, and joins the blocks of those that meet in it.
    fn support(&mut self, term: SExpr) {
        if self.supports.contains_key(&term) {
            return;
        }
        let mut support = BTreeSet::new();
        if let Some(&index) = self.symbols.get(&term) {
            support.insert(index);
            self.met.push(index);
            self.numbers.extend((self.scalars[index].width() > NARROW).then_some((term, index)));
        } else if let Some((head, operands)) = self.terms.split(term) {
            for &operand in operands {
                self.support(operand);
                support.extend(&self.supports[&operand]);
            }
            let wide = Vec::from_iter(operands.iter().filter_map(|it| self.numbers.get(it).copied()));
            for pair in wide.windows(2) {
                let (a, b) = (self.find(pair[0]), self.find(pair[1]));
                self.leader[a.max(b)] = a.min(b);
            }
            let is_number = !["=", "<", "<=", ">", ">="].contains(&head);
            self.numbers.extend(wide.first().filter(|_| is_number).map(|&index| (term, index)));
        }
        self.supports.insert(term, support);
    }

    fn find_edges(&mut self, term: SExpr) {
        match self.terms.split(term) {
            _ if !self.split.insert(term) => {}
            Some(("and" | "or" | "not", operands)) => {
                // A guard ties together what it reads, though no one comparison in it does.
                self.edges.extend(Some(&self.supports[&term]).filter(|it| it.len() <= 4).cloned());
                operands.iter().for_each(|&it| self.find_edges(it));
            }
            _ => self.edges.push(self.supports[&term].clone()),
        }
    }
}
