//! Guesses from syntax at where a cut would not compile, since a borrow or a half-moved value would have to be stored.
//!
//! Code that is not cut means the same and may have more states. So a wrong guess never changes a verdict.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Expr, ExprForLoop, Local, Pat, Stmt};

use super::graph::{Role, Var};
use super::lower::Lowerer;
use super::scan::Facts;
use super::{futures, syntax, taint};

/// Methods that give a mutable borrow, besides those whose names end in `_mut`.
const MUTABLE: &[&str] = &["by_ref", "drain", "entry", "or_default", "or_insert", "or_insert_with"];

/// Methods that give an iterator or an optional reference.
const BORROWING: &[&str] = &[
    "as_deref",
    "as_ref",
    "as_slice",
    "back",
    "chars",
    "chunks",
    "enumerate",
    "filter",
    "filter_map",
    "find",
    "first",
    "front",
    "into_iter",
    "iter",
    "keys",
    "last",
    "lines",
    "max_by_key",
    "min_by_key",
    "peekable",
    "rev",
    "skip",
    "split",
    "split_once",
    "split_whitespace",
    "values",
    "windows",
    "zip",
];

/// Methods that leave their receiver as it is, or change it at once, and do not consume it.
const GENTLE: &[&str] = &[
    "clear",
    "clone",
    "cloned",
    "contains",
    "contains_key",
    "copied",
    "get",
    "insert",
    "is_empty",
    "is_none",
    "is_some",
    "iter",
    "keys",
    "len",
    "lock",
    "pop",
    "push",
    "recv",
    "remove",
    "set",
    "take",
    "update",
    "values",
];

/// How many statements at the head of a block run as one edge.
pub(super) enum Extent {
    /// The first may be cut like any other.
    Free,
    Joined(usize),
    /// All of them, as a block of plain Rust, which drops its own locals.
    Block,
}

impl Lowerer<'_> {
    /// How many statements of `block`, from `start` on, must run as one edge.
    pub(super) fn extent(&self, block: &[Stmt], start: usize) -> Extent {
        let statements = &block[start..];
        let (count, is_certain) = match &statements[0] {
            _ if self.marks.end || self.at.is_none() => return Extent::Free,
            Stmt::Local(local) if self.is_guard(local) && self.can_join(statements, false) => return Extent::Block,
            _ if self.atomic => return Extent::Free,
            Stmt::Local(local) => self.borrowers(local, block, start),
            _ => (0, false),
        };
        // A future is dropped at the end of its block, and only its parts can be parked until then.
        if count > 0 && futures::holds_future(block, start).is_some() {
            let rest = self.facts(&syntax::block(&statements[count..]));
            if is_certain && !rest.loops && !rest.is_ranked && self.can_join(statements, true) {
                return Extent::Block;
            }
            let own = self.facts(&syntax::block(&statements[..count]));
            if !own.loops && !own.is_ranked && self.can_join(&statements[..count], true) {
                return if count == statements.len() { Extent::Block } else { Extent::Joined(count) };
            }
        }
        let count = count.max(self.half_moved(statements));
        if count > 0 && self.can_join(&statements[..count], is_certain) { Extent::Joined(count) } else { Extent::Free }
    }

    fn can_join(&self, statements: &[Stmt], is_needed: bool) -> bool {
        let Facts { must_cut, has_marks, loops, .. } = self.facts(&syntax::block(statements));
        let has_no_value = |it: &Stmt| matches!(it, Stmt::Local(local) if local.init.is_none());
        !has_marks && (is_needed || !must_cut && !loops) && !statements.iter().any(has_no_value)
    }

    /// Whether `local` seems to be there for its `Drop`, which may use handles.
    fn is_guard(&self, local: &Local) -> bool {
        let Some((Pat::Ident(name), init)) = Some(syntax::untyped(&local.pat)).zip(local.init.as_ref()) else {
            return false;
        };
        let name = name.ident.to_string();
        (name.starts_with('_') || name.contains("guard"))
            && matches!(*init.expr, Expr::Call(_) | Expr::Struct(_))
            && self.facts(&init.expr).tainted
    }

    /// How many statements from `start` on need the borrow that the `first` declares, and whether it surely is one.
    fn borrowers(&self, first: &Local, block: &[Stmt], start: usize) -> (usize, bool) {
        let (statements, holds_future) = (&block[start..], |index| futures::holds_future(block, start + index));
        let source = first.init.as_ref().and_then(|it| self.local_named(&it.expr)).map(|it| &self.graph.vars[it]);
        let mut names = Vec::new();
        let is_certain = match source {
            Some(Var { role: Role::Lent(_), .. }) => Some(true),
            // A pattern may leave a local half moved.
            Some(Var { ident, .. }) if syntax::leaves_parts(&first.pat) => {
                names.push(ident.to_string());
                Some(false)
            }
            _ => holds_future(0).or_else(|| holds_borrow(first)),
        };
        let Some(is_certain) = is_certain else { return (0, false) };
        // Other processes could change a `Shared` parameter while it is borrowed.
        let may_lend_shared = |value: &Expr| match syntax::bare(value) {
            Expr::If(it) if syntax::lets(&it.cond).is_empty() => lenders(value).iter().any(|it| self.uses_shared(it)),
            _ => lends_mutably(value) && self.uses_shared(value),
        };
        if first.init.iter().any(|it| may_lend_shared(&it.expr)) {
            return (0, false);
        }
        let mut count = 0;
        for (index, statement) in statements.iter().enumerate() {
            if index == 0 || syntax::mentioned(statement.to_token_stream()).iter().any(|it| names.contains(it)) {
                count = index + 1;
                if let Stmt::Local(local) = statement
                    && (holds_borrow(local).is_some() || holds_future(index).is_some() || index == 0 && is_certain)
                {
                    names.extend(syntax::bindings(&local.pat).iter().map(|it| it.ident.to_string()));
                }
            }
        }
        (if count > 1 { count } else { 0 }, is_certain)
    }

    /// How many of `statements` use a local from which the first may have moved a field.
    fn half_moved(&self, statements: &[Stmt]) -> usize {
        let (head, body) = match &statements[0] {
            Stmt::Expr(expr, _) => head_and_body(expr),
            Stmt::Local(Local { init: Some(init), .. }) => head_and_body(&init.expr),
            other => (other.to_token_stream(), TokenStream::new()),
        };
        let (tokens, names) = (quote!(#head; #body), taint::identifiers(statements[0].to_token_stream()));
        let count = |var: &Var| {
            let later = statements.iter().zip(1..).skip(1);
            let later =
                later.flat_map(|(it, count)| fields(it.to_token_stream(), var).into_iter().map(move |it| (it, count)));
            let own = fields(tokens.clone(), var);
            let (in_head, in_first) = (fields(head.clone(), var).len(), own.len());
            let uses: Vec<(Use, usize)> = own.into_iter().map(|it| (it, 1)).chain(later).collect();
            // A block within the first statement sees to what does not concern the rest.
            let movers = if uses.len() > in_first {
                in_first
            } else if body.is_empty() {
                0
            } else {
                in_head
            };
            let counts = (0..movers).filter(|&index| uses[index].0.may_move).map(|index| {
                let field = &uses[index].0.field;
                match uses[index + 1..].iter().find(|(it, _)| it.field == *field || it.field.is_none()) {
                    Some((next, count)) => count * usize::from(next.is_assigned),
                    None if self.is_in_loop_since(var) => 0,
                    None => uses[index + 1..].last().map_or(0, |&(_, count)| count),
                }
            });
            counts.max().unwrap_or(0)
        };
        let vars = self.visible.iter().map(|&var| &self.graph.vars[var]);
        let owned = vars.filter(|it| matches!(it.role, Role::Owned | Role::Probed | Role::Parameter(_)));
        owned.filter(|it| names.contains(&it.ident.to_string())).map(count).max().unwrap_or(0)
    }

    /// Whether the compound `expr` is better left whole, although it `loops` or not.
    pub(super) fn resists_cut(&self, expr: &Expr, loops: bool) -> bool {
        let lends = |pattern: &Pat, value: &Expr| {
            let bindings = syntax::bindings(pattern);
            let is_lent = self.local_named(value).is_some_and(|it| matches!(self.graph.vars[it].role, Role::Lent(_)));
            let may_lend = lends_mutably(value) || is_lent || !loops && chain(value).iter().any(|it| is_mutable(it));
            // A `Shared` parameter cannot stay borrowed while other processes run.
            (self.atomic || !self.uses_shared(value))
                && bindings.iter().any(|it| may_lend || it.by_ref.is_some() && it.mutability.is_some())
        };
        match expr {
            Expr::Match(it) => it.arms.iter().any(|arm| lends(syntax::without_guard(&arm.pat).0, &it.expr)),
            Expr::If(syn::ExprIf { cond, .. }) | Expr::While(syn::ExprWhile { cond, .. }) => {
                syntax::lets(cond).iter().any(|it| lends(&it.pat, &it.expr))
            }
            Expr::ForLoop(it) => {
                let is_plain = self.atomic || !self.uses_shared_at_once(&it.expr);
                let is_lazy = syntax::lazy_closures(&it.expr).next().is_some()
                    || syntax::leaves_parts(&it.pat) && self.facts(&it.expr).tainted
                    || matches!(syntax::bare(&it.expr), Expr::Range(range) if range.end.is_none());
                let is_lending =
                    |method: &String| is_mutable(method) || method.starts_with("split") || method == "lines";
                let borrows = lends_mutably(&it.expr) || chain(&it.expr).iter().any(is_lending);
                self.cannot_collect(it)
                    || is_plain && (borrows || is_lazy && !self.facts(&syntax::block(&it.body.stmts)).loops)
            }
            _ => false,
        }
    }

    /// Whether one could tell if the loop took all its items on entry.
    pub(super) fn cannot_collect(&self, it: &ExprForLoop) -> bool {
        let changes = |expr: &Expr| {
            let is_mutable = |var: &Var| var.mutable || matches!(var.role, Role::Lent(_));
            self.facts(expr).uses.iter().any(|&var| is_mutable(&self.graph.vars[var]))
        };
        let methods = chain(&it.expr);
        let is_gentle = |name: &String| GENTLE.contains(&&**name) && name != "take" || BORROWING.contains(&&**name);
        let may_advance = taint::borrows_mutably(&it.expr)
            || methods.last().is_some_and(|first| !is_gentle(first) && first != "drain")
            || self.local_named(&it.expr).is_some_and(|var| matches!(self.graph.vars[var].role, Role::Lent(_)));
        let is_range = matches!(syntax::bare(syntax::root(&it.expr)), Expr::Range(_));
        let may_leave = self.facts(&syntax::block(&it.body.stmts)).may_leave;
        let mut closures = syntax::lazy_closures(&it.expr);
        closures.any(|closure| self.uses_shared(closure) || may_leave && changes(closure))
            || may_leave && may_advance && !is_range && changes(&it.expr) && !methods.iter().any(|it| it == "collect")
    }

    fn uses_shared(&self, expr: &Expr) -> bool {
        self.facts(expr).uses.iter().any(|&var| matches!(self.graph.vars[var].role, Role::Shared(_)))
    }

    fn uses_shared_at_once(&self, expr: &Expr) -> bool {
        self.uses_shared(expr) && !syntax::lazy_closures(expr).any(|closure| self.uses_shared(closure))
    }
}

fn is_mutable(method: &str) -> bool {
    method.ends_with("_mut") || MUTABLE.contains(&method)
}

/// The methods that `expr` calls one after another, the last first, as far back as a `collect`.
fn chain(mut expr: &Expr) -> Vec<String> {
    let mut methods = Vec::new();
    while let Expr::MethodCall(call) = syntax::bare(expr) {
        methods.push(call.method.to_string());
        if call.method == "collect" {
            break;
        }
        expr = &call.receiver;
    }
    methods
}

/// Whether any method that `expr` calls in turn may give a mutable borrow.
pub(super) fn may_lend_mutably(expr: &Expr) -> bool {
    chain(expr).iter().any(|it| is_mutable(it)) || lends_mutably(expr)
}

/// Whether the value of `expr` is all but sure to hold a mutable borrow.
fn lends_mutably(expr: &Expr) -> bool {
    !lenders(expr).is_empty()
}

/// The parts of `expr` that give its value such a borrow.
fn lenders(expr: &Expr) -> Vec<&Expr> {
    fn of_tail(block: &syn::Block) -> Vec<&Expr> {
        if let [Stmt::Expr(tail, None)] = &block.stmts[..] { lenders(tail) } else { Vec::new() }
    }
    match syntax::bare(expr) {
        Expr::Reference(it) if it.mutability.is_some() => vec![expr],
        Expr::MethodCall(it) if it.method == "unwrap" || it.method == "expect" => lenders(&it.receiver),
        Expr::MethodCall(it) if is_mutable(&it.method.to_string()) => vec![expr],
        Expr::Try(syn::ExprTry { expr: inner, .. }) | Expr::Await(syn::ExprAwait { base: inner, .. }) => lenders(inner),
        Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
            elems.iter().flat_map(lenders).collect()
        }
        Expr::If(it) => it.else_branch.iter().flat_map(|(_, it)| lenders(it)).chain(of_tail(&it.then_branch)).collect(),
        Expr::Match(it) => it.arms.iter().flat_map(|arm| lenders(&arm.body)).collect(),
        Expr::Block(it) => of_tail(&it.block),
        _ => Vec::new(),
    }
}

/// If `local` may hold something that cannot be stored, whether it surely does.
fn holds_borrow(local: &Local) -> Option<bool> {
    let value = syntax::bare(&local.init.as_ref()?.expr);
    let is_dynamic =
        matches!(&local.pat, Pat::Type(it) if taint::identifiers(quote!(#it)).iter().any(|it| it == "dyn"));
    let by_ref_mut = syntax::bindings(&local.pat).iter().any(|it| it.by_ref.is_some() && it.mutability.is_some());
    if lends_mutably(value) || is_dynamic || by_ref_mut || matches!(value, Expr::Closure(_) | Expr::Async(_)) {
        return Some(true);
    }
    let may_borrow = |call: &syn::ExprMethodCall| {
        let name = call.method.to_string();
        BORROWING.contains(&&*name)
            || name == "get" && !call.args.is_empty()
            || (name == "min" || name == "max") && call.args.is_empty()
            || name == "map" && chain(&call.receiver).iter().any(|it| BORROWING.contains(&&**it) || is_mutable(it))
    };
    (matches!(value, Expr::MethodCall(call) if may_borrow(call)) || wraps_borrow(value)).then_some(false)
}

/// Whether `expr` puts a reference in another value, as `Some(&list[0])` does.
fn wraps_borrow(expr: &Expr) -> bool {
    let is_borrow = |part: &Expr| matches!(syntax::bare(part), Expr::Reference(_)) || wraps_borrow(part);
    match syntax::bare(expr) {
        Expr::Call(it) if matches!(&*it.func, Expr::Path(function) if taint::is_constructor(&function.path)) => {
            it.args.iter().any(is_borrow)
        }
        Expr::Tuple(it) => it.elems.iter().any(is_borrow),
        Expr::Array(it) => it.elems.iter().any(is_borrow),
        Expr::Struct(it) => it.fields.iter().any(|field| is_borrow(&field.expr)),
        _ => false,
    }
}

/// What `expr` evaluates before it branches, and the rest.
fn head_and_body(expr: &Expr) -> (TokenStream, TokenStream) {
    match expr {
        Expr::Match(syn::ExprMatch { expr, arms, .. }) => (quote!(#expr), quote!(#(#arms)*)),
        Expr::If(syn::ExprIf { cond, then_branch, else_branch, .. }) => {
            let otherwise = else_branch.iter().map(|(_, it)| it);
            match syntax::lets(cond).is_empty() {
                true => (quote!(), quote!(#expr)),
                false => (quote!(#cond), quote!(#then_branch #(#otherwise)*)),
            }
        }
        Expr::ForLoop(syn::ExprForLoop { expr, body, .. }) => (quote!(#expr), quote!(#body)),
        _ if syntax::is_compound(expr) => (quote!(), quote!(#expr)),
        _ => (quote!(#expr), quote!()),
    }
}

/// One mention of a local.
struct Use {
    /// `None` if it is used whole.
    field: Option<String>,
    may_move: bool,
    is_assigned: bool,
}

fn fields(tokens: TokenStream, var: &Var) -> Vec<Use> {
    let tokens = Vec::from_iter(tokens);
    let text = |index: usize| match tokens.get(index) {
        Some(TokenTree::Group(group)) if group.delimiter() == proc_macro2::Delimiter::Brace => "{".to_owned(),
        Some(TokenTree::Group(_)) => "(".to_owned(),
        other => other.map(TokenTree::to_string).unwrap_or_default(),
    };
    let uses = tokens.iter().enumerate().flat_map(|(at, token)| match token {
        TokenTree::Group(group) => fields(group.stream(), var),
        TokenTree::Ident(ident) if *ident == var.ident && text(at.wrapping_sub(1)) != "." => {
            let field = (text(at + 1) == "." && text(at + 2) != "." && text(at + 3) != "(").then(|| text(at + 2));
            let is_consumed = match &*text(at + 3) {
                "." => !GENTLE.contains(&&*text(at + 4)),
                next => ["", ",", ";", "{", "?"].contains(&next),
            };
            let is_borrowed = ["&", "mut", "*"].contains(&&*text(at.wrapping_sub(1)));
            let is_assigned = text(at + 3) == "=" && text(at + 4) != "=";
            vec![Use { may_move: field.is_some() && is_consumed && !is_borrowed, field, is_assigned }]
        }
        _ => Vec::new(),
    });
    uses.collect()
}

/// Whether some code assigns to anything but a local, and whether it may call or await anything.
#[derive(Default)]
pub(super) struct Effects {
    pub(super) assigns: bool,
    calls: bool,
}

impl Effects {
    pub(super) fn of(code: &Expr) -> Self {
        let mut effects = Self::default();
        effects.visit_expr(code);
        effects
    }

    /// Whether it may write through a borrow.
    pub(super) fn may_write(&self) -> bool {
        self.assigns || self.calls
    }
}

impl Visit<'_> for Effects {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Assign(it) => self.assigns |= !matches!(*it.left, Expr::Path(_)),
            Expr::Binary(it) => self.assigns |= syntax::is_assignment(it.op) && !matches!(*it.left, Expr::Path(_)),
            Expr::Call(_) | Expr::MethodCall(_) | Expr::Await(_) => self.calls = true,
            _ => {}
        }
        syn::visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, _: &syn::Macro) {
        self.calls = true;
    }
}
