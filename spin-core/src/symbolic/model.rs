//! Reads a solver's model as exact numbers.
//!
//! A function is asked about one point at a time, as the evaluator comes to it. So its table has just the values that
//! the run depends on, and is a function whatever the solver says.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use easy_smt::SExpr;
use indexmap::IndexMap;
use num_traits::ToPrimitive;
use spin_lang::module::{FunctionId, Type};

use super::encode::{Encoder, Frame};
use super::exact::{self, Number, World};
use super::reply::Reply;
use super::session::Session;
use crate::report::Reason;

/// The results of a function, by its arguments.
pub(super) type Table = BTreeMap<Vec<Number>, Vec<Number>>;

pub(super) struct Model<'m, 'a> {
    session: &'m mut Session<'a>,
    encoder: &'m Encoder<'a>,
    /// For each sort, the elements met so far: what the solver calls each, and a term that has it as its value.
    elements: HashMap<Arc<str>, IndexMap<Reply, SExpr>>,
    /// Zero, and every number met in a state.
    numbers: BTreeSet<Number>,
    tables: Vec<Table>,
}

impl<'m, 'a> Model<'m, 'a> {
    /// The model of the last query of `session`.
    pub(super) fn new(session: &'m mut Session<'a>, encoder: &'m Encoder<'a>) -> Self {
        let tables = vec![Table::new(); encoder.functions.len()];
        Self { session, encoder, elements: HashMap::new(), numbers: [Number::default()].into(), tables }
    }

    /// The values in `frame`. Those of a variable that is not `wanted` are left out.
    pub(super) fn frame(&mut self, frame: &Frame<SExpr>, wanted: &[bool]) -> Result<Frame<Number>, Reason> {
        let variables = self.encoder.system.variables.iter().zip(&frame.values).zip(wanted);
        let asked: Vec<_> =
            variables.map(|((it, terms), &wanted)| (&it.ty, if wanted { &terms[..] } else { &[] })).collect();
        let scalars = asked.iter().flat_map(|&(ty, terms)| terms.iter().map(|&term| (term, ty.cell())));
        let fired = frame.fired.iter().map(|&term| (term, &Type::Int));
        let mut numbers = self.read(&scalars.chain(fired).collect::<Vec<_>>())?.into_iter();
        let values: Vec<Vec<_>> = asked.iter().map(|(_, terms)| numbers.by_ref().take(terms.len()).collect()).collect();
        self.numbers.extend(values.iter().flatten().cloned());
        Ok(Frame { values, fired: numbers.collect() })
    }

    /// The values of `scalars`, each a term and its type.
    pub(super) fn read(&mut self, scalars: &[(SExpr, &Type)]) -> Result<Vec<Number>, Reason> {
        let replies = self.session.values(&scalars.iter().map(|&(term, _)| term).collect::<Vec<_>>())?;
        scalars.iter().zip(replies).map(|(&(term, ty), reply)| self.scalar(term, ty, reply)).collect()
    }

    fn scalar(&mut self, term: SExpr, ty: &Type, reply: Reply) -> Result<Number, Reason> {
        let number = match ty {
            Type::Sort(name) => {
                let entry = self.elements.entry(name.clone()).or_default().entry(reply);
                let index = entry.index();
                entry.or_insert(term);
                return Ok(exact::number(index as u64));
            }
            Type::Bool => reply.atom().and_then(|text| text.parse::<bool>().ok()).map(exact::number),
            // The ways to print a root differ from one solver to the next.
            Type::Real if reply.list().is_some() => return reply.number().ok_or(Reason::Irrational),
            _ => reply.number().filter(|number| exact::is_within(number, ty)),
        };
        number.ok_or_else(|| self.session.reject(&reply))
    }

    fn term(&self, value: &Number, ty: &Type) -> SExpr {
        match ty {
            Type::Sort(name) => self.elements[name][value.to_usize().expect("an element is its index")],
            _ => self.encoder.terms.constant(ty, value),
        }
    }
}

impl World for Model<'_, '_> {
    fn apply(&mut self, id: FunctionId, arguments: Vec<Number>) -> Result<Vec<Number>, Reason> {
        if let Some(known) = self.tables[id.0].get(&arguments) {
            return Ok(known.clone());
        }
        let (encoder, function) = (self.encoder, &self.encoder.system.functions[id.0]);
        let types = super::encode::argument_types(function);
        let terms: Vec<_> = arguments.iter().zip(types).map(|(value, ty)| self.term(value, ty)).collect();
        let applied =
            encoder.functions[id.0].iter().map(|&it| (encoder.terms.apply(it, &terms), function.result.cell()));
        let result = self.read(&applied.collect::<Vec<_>>())?;
        self.tables[id.0].insert(arguments, result.clone());
        Ok(result)
    }

    fn tables(&self) -> Vec<Table> {
        self.tables.clone()
    }

    fn samples(&self, ty: &Type) -> Vec<Number> {
        match ty {
            Type::Sort(name) => {
                (0..self.elements.get(name).map_or(0, IndexMap::len) as u64).map(exact::number).collect()
            }
            _ => self.numbers.iter().filter(|number| exact::is_within(number, ty)).cloned().collect(),
        }
    }
}
