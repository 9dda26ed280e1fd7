//! The scopes of locals and temporaries.
//!
//! The compiler drops what lives within one edge. What outlives an edge is parked under a tag, which says by how deep a
//! scope it is owned and how late it was declared. So the end of a scope releases the highest tags first.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use super::emit;
use super::graph::{Passage, Role, VarId};
use super::lower::Lowerer;

pub(super) struct Scope {
    has_locals: bool,
    /// How many variables were visible outside it.
    visible: usize,
    atomic: bool,
    end: Span,
    pub(super) kind: ScopeKind,
}

pub(super) enum ScopeKind {
    Plain,
    /// A statement, a branch or a body, at whose end the temporaries in it are dropped.
    Temporary,
    /// The body of an arm, which is such a scope.
    Arm,
    /// The last expression of a block, which is such a scope since edition 2024.
    Tail,
    /// An operand that is evaluated ahead of the rest of its expression.
    Operand,
    /// The outermost `atomic!`.
    Atomic,
    /// A `for` loop that is cut.
    Loop {
        each: usize,
    },
}

impl Lowerer<'_> {
    /// A temporary that lasts until the end of the innermost scope.
    pub(super) fn temporary(&mut self, span: Span) -> VarId {
        let var = self.hidden(span, Role::Owned);
        self.bind(&[var]);
        var
    }

    pub(super) fn bind(&mut self, vars: &[VarId]) {
        self.visible.extend(vars);
        vars.iter().for_each(|&var| self.own(self.scopes.len() - 1, var));
    }

    fn own(&mut self, depth: usize, var: VarId) {
        self.graph.vars[var].depth = depth;
        self.scopes[depth].has_locals = true;
    }

    /// A value that, as it is dropped, has the remaining temporaries of an expression parked until their scope ends.
    /// Unless the expression `is_head` of a branch, they often need not be.
    pub(super) fn keep_temporaries(&mut self, is_head: bool) -> Option<TokenStream> {
        let innermost = |ends: fn(&ScopeKind) -> bool| self.scopes.iter().rposition(|it| ends(&it.kind)).unwrap_or(0);
        let before_2024 = innermost(|kind| matches!(kind, ScopeKind::Temporary | ScopeKind::Arm));
        let since_2024 = innermost(|kind| matches!(kind, ScopeKind::Temporary | ScopeKind::Arm | ScopeKind::Tail));
        let matters = |it: &Scope| it.has_locals || matches!(it.kind, ScopeKind::Operand | ScopeKind::Atomic);
        let editions_differ = self.scopes[before_2024 + 1..=since_2024].iter().any(matters);
        let lasts = is_head || self.scopes[since_2024 + 1..].iter().any(matters);
        let mut tag = |depth: usize| {
            let var = self.hidden(self.scopes[depth].end, Role::Owned);
            self.own(depth, var);
            let tag = self.graph.tag(var);
            quote!(::core::option::Option::Some(#tag))
        };
        let mut keeper = lasts.then(|| tag(since_2024));
        if editions_differ {
            let (old, new) = (tag(before_2024), keeper.unwrap_or(quote!(::core::option::Option::None)));
            let is_2024 = emit::is_2024();
            keeper = Some(quote!(if #is_2024 { #new } else { #old }));
            self.graph.asks_edition = true;
        }
        let step = emit::step();
        keeper.map(|tag| quote!(#step.keeps(#tag)))
    }

    /// Puts the `code` of an expression where the user has it. On an exit from within an arm or a tail, the compiler drops
    /// its operands and its temporaries in one sequence, and elsewhere the operands first.
    pub(super) fn in_position(&self, code: TokenStream, span: Span) -> TokenStream {
        match self.scopes[self.scopes.len() - 2].kind {
            ScopeKind::Arm => quote_spanned!(span.resolved_at(Span::mixed_site())=> match () { () => #code }),
            ScopeKind::Tail => quote_spanned!(span=> { #code }),
            _ => code,
        }
    }

    pub(super) fn open_scope(&mut self, end: Span, kind: ScopeKind) {
        self.scopes.push(Scope { has_locals: false, visible: self.visible.len(), atomic: self.atomic, end, kind });
    }

    /// Makes the innermost scope's names invisible, without ending it at the cursor.
    pub(super) fn forget_scope(&mut self) {
        let scope = self.scopes.pop().expect("scopes are balanced");
        self.visible.truncate(scope.visible);
    }

    pub(super) fn scoped<T>(&mut self, end: Span, kind: ScopeKind, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.open_scope(end, kind);
        let result = lower(self);
        self.unwind(self.scopes.len() - 1);
        self.forget_scope();
        result
    }

    /// Ends, at the cursor, all but the outermost `depth` scopes.
    pub(super) fn unwind(&mut self, depth: usize) {
        for depth in (depth..self.scopes.len()).rev() {
            let Scope { has_locals, atomic, end, ref kind, .. } = self.scopes[depth];
            let end = has_locals.then(|| Passage::EndScope { depth, atomic, line: end.end().line as u32 });
            let passages = match *kind {
                ScopeKind::Atomic => [end, Some(Passage::LeaveAtomic)],
                ScopeKind::Loop { each } => [Some(Passage::LeaveLoop(each)), end],
                _ => [end, None],
            };
            passages.into_iter().flatten().for_each(|passage| self.pass(passage));
        }
    }
}
