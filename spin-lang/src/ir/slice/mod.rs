//! Tells the user what a model could do without: the [irrelevant](super::relevance) values and the statements that
//! compute them, and the room in types that no value [ever needs](ranges).

mod advice;
mod columns;
mod environment;
mod interval;
mod ranges;

use std::collections::HashMap;

use indexmap::IndexMap;

pub use self::advice::{Datum, IdleStatement, Narrowing, Slice};
use self::columns::{Column, Columns};
use self::interval::Interval;
use super::{Edge, Expr, Interest, Kind, LocationId, ProctypeId, Program, Relevance, Scalar, Scope, Statement};

impl Program {
    /// What is of no use to `interest`, unless the program is too large to tell.
    pub fn slice(&self, interest: &Interest) -> Option<Slice> {
        let slicer =
            Slicer { program: self, interest, relevance: self.relevance(interest)?, columns: Columns::of(self) };
        let (relevant, ranges) = (slicer.relevant_columns(), ranges::of(self, &slicer.columns)?);
        Some(Slice {
            variables: slicer.variables(&relevant),
            statements: slicer.statements(),
            narrowings: slicer.narrowings(&relevant, &ranges),
        })
    }
}

struct Slicer<'a> {
    program: &'a Program,
    interest: &'a Interest,
    relevance: Relevance,
    columns: Columns,
}

impl Slicer<'_> {
    /// For each column, whether some scalar of it is relevant somewhere.
    fn relevant_columns(&self) -> Vec<bool> {
        let is_relevant = |column: &Column| match column.proctype {
            None => column.offsets.iter().any(|&offset| self.relevance.has_global(offset)),
            Some(proctype) => (0..self.program.proctypes[proctype].automaton.locations.len()).any(|location| {
                let (proctype, location) = (ProctypeId(proctype as u32), LocationId(location as u32));
                column.offsets.iter().any(|&offset| self.relevance.has_local(proctype, location, offset))
            }),
        };
        let mut relevant: Vec<_> = self.columns.list.iter().map(is_relevant).collect();
        // A local can also be needed at no location: by an initialiser, or by a later statement of the same command.
        for (index, proctype) in self.program.proctypes.iter().enumerate() {
            let needed = proctype.automaton.edges().filter(|edge| !self.is_idle(index, edge));
            let later = needed.flat_map(|edge| self.program.command(edge.command).statements.iter().skip(1));
            let first = proctype.locals.initialisers.iter().flat_map(|&it| &self.program.command(it).statements);
            for part in later.chain(first).flat_map(Statement::operands).flat_map(Expr::parts) {
                if let Expr::Load(cell) = part
                    && let Some(column) = self.columns.find(Some(index), cell)
                {
                    relevant[column] = true;
                }
            }
        }
        relevant
    }

    fn variables(&self, relevant: &[bool]) -> Vec<Datum> {
        let columns: Vec<_> = self.columns.list.iter().zip(relevant).collect();
        let mut data = Vec::new();
        for parts in columns.chunk_by(|(a, _), (b, _)| (a.proctype, a.variable) == (b.proctype, b.variable)) {
            let mut unneeded: Vec<_> = parts.iter().filter(|it| !it.1).map(|(column, _)| self.datum(column)).collect();
            if unneeded.len() == parts.len() {
                let bytes = unneeded.iter().map(|datum| datum.bytes).sum();
                let Datum { proctype, mut name, position, .. } = unneeded.swap_remove(0);
                name.truncate(name.find(['[', '.']).unwrap_or(name.len()));
                unneeded = vec![Datum { proctype, name, position, bytes }];
            }
            data.extend(unneeded);
        }
        data
    }

    fn statements(&self) -> Vec<IdleStatement> {
        // An `inline` has a command for each expansion, and its statement is idle only if they all are.
        let mut written = IndexMap::new();
        for (index, proctype) in self.program.proctypes.iter().enumerate() {
            for edge in proctype.automaton.edges() {
                let span = self.program.command(edge.command).span;
                let (is_idle, sites) = written.entry((span.file, span.start, span.end)).or_insert((true, Vec::new()));
                *is_idle &= self.is_idle(index, edge);
                sites.push((proctype, self.program.command(edge.command)));
            }
        }
        let mut idle: Vec<_> = written.into_values().filter(|(is_idle, _)| *is_idle).flat_map(|it| it.1).collect();
        idle.sort_by_cached_key(|(_, command)| (self.program.sources.position(command.span), command.span.start));
        let may_fault = |statement: &Statement| {
            let is_indexed = statement.targets(|_| Some(0)).iter().any(|(cell, _)| !cell.indices.is_empty());
            is_indexed || !statement.operands().into_iter().all(Expr::is_harmless)
        };
        let statements = idle.into_iter().map(|(proctype, command)| IdleStatement {
            proctype: proctype.name.clone(),
            position: self.program.sources.position(command.span),
            text: command.text.clone(),
            may_fault: command.statements.iter().any(may_fault),
        });
        let mut statements: Vec<_> = statements.collect();
        statements.dedup();
        statements
    }

    /// Whether the edge does something, but nothing that is relevant after it.
    fn is_idle(&self, proctype: usize, edge: &Edge) -> bool {
        let (statements, Some(target)) = (&self.program.command(edge.command).statements, edge.target) else {
            return false;
        };
        let is_relevant = |scope, offset| match scope {
            Scope::Global => self.relevance.has_global(offset),
            Scope::Local => self.relevance.has_local(ProctypeId(proctype as u32), target, offset),
        };
        let is_idle = |statement: &Statement| match statement {
            Statement::Assign(..) | Statement::Fill { .. } => (statement.targets(|_| None).into_iter())
                .all(|(cell, offsets)| offsets.into_iter().all(|offset| !is_relevant(cell.scope, offset))),
            Statement::Assert(_) => !self.interest.assertions,
            _ => matches!(statement, Statement::Print { .. } | Statement::Evaluate(_)),
        };
        !statements.is_empty() && !self.program.starts_process(edge.command) && statements.iter().all(is_idle)
    }

    fn narrowings(&self, relevant: &[bool], ranges: &[Interval]) -> Vec<Narrowing> {
        // The type of a field is that of every variable of its `typedef`.
        let mut fields = HashMap::new();
        for (field, &range) in
            self.columns.list.iter().zip(ranges).filter_map(|(it, range)| Some((it.field.as_ref()?, range)))
        {
            fields.entry(field).and_modify(|all: &mut Interval| *all = all.join(range)).or_insert(range);
        }
        let narrowing = |(column, &range): (&Column, &Interval)| {
            let (range, declared) = (column.field.as_ref().map_or(range, |field| fields[field]), column.scalar);
            // An array of bits is one of bytes.
            let types = [("bit", Scalar::unsigned(1)), ("byte", Scalar::BYTE), ("short", Scalar::SHORT)];
            let mut types = types.into_iter().skip(column.is_array.into());
            let (narrower, scalar) = types.find(|&(_, scalar)| Interval::of(scalar).includes(range))?;
            let saving = column.bytes().saturating_sub(column.offsets.len() * scalar.width as usize);
            (declared.kind == Kind::Number && (saving > 0 || scalar.mask == 1 && declared.mask != 1)).then(|| {
                let range = range.low as i32..=range.high as i32;
                Narrowing { datum: self.datum(column), declared: type_name(declared), narrower, range, saving }
            })
        };
        let columns = self.columns.list.iter().zip(ranges).zip(relevant);
        columns.filter(|(_, is_relevant)| **is_relevant).filter_map(|(it, _)| narrowing(it)).collect()
    }

    fn datum(&self, column: &Column) -> Datum {
        Datum {
            proctype: column.proctype.map(|index| self.program.proctypes[index].name.clone()),
            name: column.name.clone(),
            position: self.program.sources.position(column.span),
            bytes: column.bytes(),
        }
    }
}

fn type_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::BYTE => "byte".to_owned(),
        Scalar::SHORT => "short".to_owned(),
        Scalar::INT => "int".to_owned(),
        _ => format!("unsigned : {}", scalar.mask.count_ones()),
    }
}
