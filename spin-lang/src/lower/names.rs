//! What each name means at the point being lowered. No name may hide another, so one table serves all scopes.

use std::collections::HashMap;
use std::sync::Arc;

use super::Lowerer;
use crate::ir::{ProctypeId, Program, Scope, Variable};
use crate::{Span, ast, limits};

#[derive(Clone, Copy)]
pub(super) enum Symbol {
    /// An index into the global variables.
    Global(usize),
    /// An index into the variables of the current proctype.
    Local(usize),
    Mtype {
        set: u16,
        value: i32,
    },
    /// A declaration that was refused. Its uses are not reported as well.
    Refused,
}

#[derive(Default)]
pub(super) struct Names {
    pub(super) symbols: HashMap<Arc<str>, (Symbol, Span)>,
    /// The names declared in each open pair of braces.
    scopes: Vec<Vec<Arc<str>>>,
    pub(super) proctypes: HashMap<Arc<str>, ProctypeId>,
}

impl Names {
    /// The names that are visible at the end of `program`.
    pub(super) fn of(program: &Program) -> Self {
        let mut names = Self::default();
        for (index, variable) in program.globals.variables.iter().enumerate() {
            names.symbols.insert(variable.name.clone(), (Symbol::Global(index), variable.span));
        }
        for (set, members) in (0..).zip(program.mtypes.values()) {
            for (value, name) in (1..).zip(members) {
                names.symbols.insert(name.clone(), (Symbol::Mtype { set, value }, Span::default()));
            }
        }
        names.proctypes = (0..).zip(&program.proctypes).map(|(id, it)| (it.name.clone(), ProctypeId(id))).collect();
        names
    }

    pub(super) fn get(&self, name: &str) -> Option<Symbol> {
        self.symbols.get(name).map(|&(symbol, _)| symbol)
    }

    pub(super) fn open_scope(&mut self) {
        self.scopes.push(Vec::new());
    }

    pub(super) fn close_scope(&mut self) {
        for name in self.scopes.pop().expect("scopes are balanced") {
            self.symbols.remove(&name);
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn bind(&mut self, name: &ast::Name, symbol: Symbol) {
        if matches!(&*name.text, "_" | "_pid" | "_nr_pr" | "_last" | "_priority") {
            self.diagnostics.error(name.span, format!("`{}` is predefined", name.text)).help("choose another name");
        } else if let Some(&(_, earlier)) = self.names.symbols.get(&name.text) {
            self.redeclared(name, earlier);
        } else {
            self.names.symbols.insert(name.text.clone(), (symbol, name.span));
            if let Some(scope) = self.names.scopes.last_mut() {
                scope.push(name.text.clone());
            }
        }
    }

    /// What `name` means, with an error if it means nothing.
    pub(super) fn lookup(&mut self, name: &ast::Name) -> Symbol {
        self.names.get(&name.text).unwrap_or_else(|| {
            let nearest = self.nearest(name, self.names.symbols.keys());
            self.refuse_name(name, "is not declared", nearest);
            Symbol::Refused
        })
    }

    pub(super) fn lookup_proctype(&mut self, name: &ast::Name) -> Option<ProctypeId> {
        let found = self.names.proctypes.get(&name.text).copied();
        if found.is_none() {
            let nearest = self.nearest(name, self.names.proctypes.keys());
            self.refuse_name(name, "is not a proctype", nearest);
        }
        found
    }

    pub(super) fn variable(&self, symbol: Symbol) -> Option<(Scope, &Variable)> {
        match symbol {
            Symbol::Global(index) => Some((Scope::Global, &self.program.globals.variables[index])),
            Symbol::Local(index) => Some((Scope::Local, &self.segment().variables[index])),
            Symbol::Mtype { .. } | Symbol::Refused => None,
        }
    }

    /// The candidate that `name` is most likely a slip for.
    pub(super) fn nearest<'n>(
        &self,
        name: &ast::Name,
        candidates: impl IntoIterator<Item = &'n Arc<str>>,
    ) -> Option<Arc<str>> {
        // The search is linear in the candidates, so it is not repeated for more errors than anybody reads.
        let wanted = self.diagnostics.error_count() < limits::ERRORS;
        wanted.then(|| crate::nearest(&name.text, candidates.into_iter().map(|name| &**name)))?.map(Arc::from)
    }

    /// Reports an error at `name`, and suggests the `nearest` name if there is one.
    pub(super) fn refuse_name(&mut self, name: &ast::Name, complaint: &str, nearest: Option<Arc<str>>) {
        let error = self.diagnostics.error(name.span, format!("`{}` {complaint}", name.text));
        if let Some(nearest) = nearest {
            error.help(format!("did you mean `{nearest}`?"));
        }
    }
}
