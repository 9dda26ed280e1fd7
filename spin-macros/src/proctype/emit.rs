//! Writes the body of `Definition::build`: a slot for each local that outlives a step, and a closure for each edge.
//!
//! A closure loads the locals that its code mentions, runs the user's tokens as they are, and stores those that are
//! still live. The others simply go out of scope, so Rust's own drop flags decide whether they still hold anything.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Lifetime};

use super::graph::{
    Arm, Citation, Code, Edge, Exit, Graph, Location, Marks, Node, NodeId, Passage, Role, Spawner, Statement, Var,
    VarId, Vars, floor,
};
use super::select::ArmUses;
use super::{liveness, syntax};
use crate::hygiene::ours;

fn label(name: &str) -> Lifetime {
    Lifetime::new(&format!("'{name}"), Span::mixed_site())
}

/// The block that an edge leaves to take its exit with this `index`.
pub(super) fn exit_label(index: usize) -> Lifetime {
    label(&format!("__exit{index}"))
}

pub(super) fn jump_label(name: usize) -> Lifetime {
    label(&format!("__jump{name}"))
}

/// Whether the function is of edition 2024 or later.
pub(super) fn is_2024() -> Ident {
    ours("__is_2024")
}

/// The `Local` of a variable.
pub(super) fn slot(var: VarId, span: Span) -> Ident {
    Ident::new(&format!("__slot{var}"), span)
}

/// The `Body` that the function is described to.
pub(super) fn body() -> Ident {
    ours("__body")
}

/// The `Step` that a closure is given.
pub(super) fn step() -> Ident {
    ours("the_running_step")
}

pub(super) fn blocked() -> TokenStream {
    let edge = label("__edge");
    quote!(break #edge ::core::option::Option::None)
}

/// `text` is the line on which the function starts and its text, unless it is part of another.
pub(super) fn build(graph: &Graph, text: Option<(u32, String)>, private: &TokenStream) -> syn::Result<TokenStream> {
    let (live, parameters): (_, Vars) = (liveness::live(graph), graph.parameters().collect());
    if let Some(&var) = live[0].difference(&parameters).next() {
        let message = "this may be read before it has a value: give it one where it is declared";
        return Err(Error::new(graph.vars[var].ident.span(), message));
    }
    let mut slotted: Vars = live.iter().flatten().chain(&parameters).chain(&graph.result).copied().collect();
    slotted.extend(graph.loops.iter().flat_map(|(bindings, _)| bindings));

    let mut emitter = Emitter { graph, private, live, slotted, nodes: graph.nodes.len(), routes: Vec::new() };
    let slots: Vec<_> = emitter.slotted.iter().map(|&var| emitter.declare(var)).collect();
    let mut locations: Vec<_> = graph.locations().map(|(node, location)| emitter.location(node, location)).collect();
    if let Some(location) = graph.first_loop.and_then(|index| locations.get_mut(index)) {
        let body = body();
        *location = quote!(#body.enter_loop(); #location);
    }
    for (items, range) in graph.items.iter().filter(|(_, range)| !range.is_empty()) {
        let inner: Vec<_> = locations[range.clone()].iter_mut().map(std::mem::take).collect();
        locations[range.start] = quote!({ #(#items)* #(#inner)* });
    }
    for (id, node) in graph.nodes.iter().enumerate() {
        match node {
            Node::Pass(_, first) if id == 0 => {
                let first = emitter.retire(parameters.iter().copied(), *first);
                emitter.passage(0, &Passage::Jump, first as NodeId);
            }
            Node::Pass(passage, next) => emitter.passage(id as u32, passage, *next),
            Node::Finish => {
                let (body, id) = (body(), id as u32);
                emitter.routes.push(quote!(#body.finish(#id);));
            }
            Node::Open | Node::Location(_) => {}
        }
    }

    let (body, text) = (body(), text.map(|(line, text)| quote!(#line, #text)).into_iter());
    let last_line = graph.braces.map_or(0, |it| it.end().line as u32);
    let (nodes, number) = (emitter.nodes as u32, ours("number"));
    let loops = graph.loops.iter().enumerate().map(|(index, (bindings, iterator))| {
        let (each, slots, tag) = (each(index), emitter.ids(bindings.iter().copied()), graph.tag(*iterator));
        quote!(let #each = #body.each(#slots, #tag);)
    });
    let disconnected = graph.disconnected.iter().map(|Citation { line, text }| quote!((#line, #text)));
    let keywords = assert_unshadowed(&graph.keywords, private);
    let edition = edition(graph, private);
    let routes = &emitter.routes;
    let types = emitter.link_to_spawner();
    let creates = graph.creates_objects.then(|| quote!(#body.expect_objects();));
    let aborts = graph.aborts.then(|| quote!(#body.expect_aborts();));
    Ok(quote! {
        #[allow(unused_imports)]
        use #private::{AwaitFuture as _, PollsOther as _, ProbeBorrowed as _, ProbeOwned as _};
        #keywords
        #body.begin(::core::file!(), #last_line, #nodes, |#number| #number + 1);
        #(#body.text(#text);)*
        #creates
        #aborts
        #edition
        #(#slots)*
        #types
        #(#loops)*
        // The user's statements are torn apart and followed by ours, which is all that these lints would see.
        #[allow(unused_mut, unused_assignments, unreachable_code, unreachable_patterns, unused_labels, unused_braces, unused_parens)]
        #[allow(clippy::blocks_in_conditions, clippy::diverging_sub_expression, clippy::let_unit_value)]
        #[allow(clippy::if_not_else, clippy::redundant_else, clippy::redundant_locals, clippy::unit_arg)]
        { #(#locations)* }
        #(#routes)*
        #(#body.disconnected(#disconnected);)*
    })
}

/// Asks the compiler whether a block with the function's braces drops the temporaries of its last expression.
fn edition(graph: &Graph, private: &TokenStream) -> Option<TokenStream> {
    let (is_2024, probe) = (is_2024(), ours("probe"));
    let block = quote_spanned!(graph.braces.filter(|_| graph.asks_edition)?=> { #probe.temporary().get() });
    Some(quote! {
        let #probe = #private::EditionProbe::default();
        #[allow(unused_braces)]
        let #is_2024 = (#block, #probe.get()).1;
    })
}

/// Has the compiler refuse any of `keywords` that names another macro where the function stands. A glob import may not
/// shadow a macro of an outer scope, so the name is ambiguous unless it means ours there, or nothing.
fn assert_unshadowed(keywords: &[Ident], private: &TokenStream) -> Option<TokenStream> {
    let distinct: BTreeSet<_> = keywords.iter().collect();
    let distinct = distinct.into_iter();
    (!keywords.is_empty())
        .then(|| quote!(#[allow(unused_imports)] { use #private::keywords::*; #(use #distinct as _;)* }))
}

fn each(index: usize) -> Ident {
    ours(&format!("__each{index}"))
}

struct Emitter<'a> {
    graph: &'a Graph,
    private: &'a TokenStream,
    live: Vec<Vars>,
    /// The variables that are ever in the state.
    slotted: Vars,
    /// The number of nodes, with those added here.
    nodes: usize,
    routes: Vec<TokenStream>,
}

impl Emitter<'_> {
    /// The `Local` of a variable. Errors about its type land on the variable.
    fn slot(&self, var: VarId) -> Ident {
        slot(var, self.span(var))
    }

    fn span(&self, var: VarId) -> Span {
        self.graph.vars[var].ident.span().resolved_at(Span::mixed_site())
    }

    fn step_at(&self, var: VarId) -> Ident {
        Ident::new("the_running_step", self.span(var))
    }

    fn ids(&self, vars: impl IntoIterator<Item = VarId>) -> TokenStream {
        let slots = vars.into_iter().map(|var| self.slot(var));
        quote!(&[#(#slots.id()),*])
    }

    /// The slots of those `vars` that are the process's own: what a trace shows, and what a crash drops.
    fn held(&self, vars: impl Iterator<Item = VarId>) -> TokenStream {
        self.ids(vars.filter(|&var| !matches!(self.graph.vars[var].role, Role::Shared(_))))
    }

    fn declare(&self, var: VarId) -> TokenStream {
        let (Var { ident, role, mutable, ty, name: shown, .. }, private) = (&self.graph.vars[var], self.private);
        let (slot, span, name, tag) = (self.slot(var), self.span(var), ident.to_string(), self.graph.tag(var));
        let (body, ty) = (Ident::new("__body", span), ty.as_ref().map_or(quote!(_), |ty| quote!(#ty)));
        let shown = shown.as_ref().map_or(quote!(None), |name| quote!(Some(#name)));
        let (shown, loan) = (quote!(::core::option::Option::#shown), quote!(#private::Loan<#ty>));
        let (ty, created) = match *role {
            Role::Probed => return quote_spanned!(span=> let #slot = #body.local(#shown, #tag);),
            // Its type may be an item of an inner block.
            Role::Owned => (quote!(_), quote_spanned!(span=> #body.local(#shown, #tag))),
            Role::Parameter(index) if *mutable => {
                (ty, quote_spanned!(span=> #body.mutable_parameter(#index, #name, #tag)))
            }
            Role::Parameter(index) => (ty, quote_spanned!(span=> #body.parameter(#index, #name, #tag))),
            Role::Borrowed(index) => (loan, quote_spanned!(span=> #body.borrowed_parameter(#index, #name))),
            Role::Lent(index) => (loan, quote_spanned!(span=> #body.lent_parameter(#index, #name))),
            Role::Shared(index) => (ty, quote_spanned!(span=> #body.shared_parameter(#index, #name))),
            Role::Result => (ty, quote_spanned!(span=> #body.result())),
        };
        quote!(let #slot: #private::Local<#ty> = #created;)
    }

    /// Tells the compiler that the parameters and the result of an `async` block have the types of its spawner.
    fn link_to_spawner(&self) -> Option<TokenStream> {
        let result = self.slot(self.graph.result.filter(|_| self.graph.is_block)?);
        let slots: Vec<_> = self.graph.parameters().map(|var| self.slot(var)).collect();
        let values: Vec<_> = (0..slots.len()).map(|index| ours(&format!("value{index}"))).collect();
        let (spawner, pattern) = (ours("__spawner"), syntax::nested(&values));
        Some(quote!(#spawner.has_types(#result, |#pattern| { #(#slots.holds(#values);)* });))
    }

    fn passage(&mut self, node: u32, passage: &Passage, next: NodeId) {
        let (body, next) = (body(), next as u32);
        self.routes.push(match *passage {
            Passage::Jump => quote!(#body.jump(#node, #next);),
            Passage::LeaveAtomic => quote!(#body.leave_atomic(#node, #next);),
            Passage::EnterEnd => quote!(#body.enter_end(#node, #next);),
            Passage::LeaveEnd => quote!(#body.leave_end(#node, #next);),
            Passage::LeaveLoop(index) => {
                let each = each(index);
                quote!(#body.leave_loop(#node, #each, #next);)
            }
            Passage::EndScope { depth, atomic, line } => {
                let (slots, floor) = (self.held(self.live[node as usize].iter().copied()), floor(depth));
                quote!(#body.end_scope(#node, #atomic, #floor, #slots, #line, #next);)
            }
        });
    }

    /// A node that takes those of `vars` that are dead at `next` out of the state, and then leads there.
    fn retire(&mut self, vars: impl Iterator<Item = VarId>, next: NodeId) -> u32 {
        let dead: Vec<_> = vars.filter(|var| !self.live[next].contains(var)).collect();
        let slots = self.ids(dead.iter().copied());
        let (body, node, next) = (body(), self.nodes as u32, next as u32);
        if dead.is_empty() {
            return next;
        }
        self.nodes += 1;
        self.routes.push(quote!(#body.retire(#node, #slots, #next);));
        node
    }

    fn location(&mut self, node: NodeId, Location { atomic, waits, marks, edge }: &Location) -> TokenStream {
        let (body, Marks { end: _, progress, labels, biased }, id) = (body(), marks, node as u32);
        let (shown, bias) = (self.held(self.live[node].iter().copied()), biased.then(|| quote!(#body.bias();)));
        let edges = self.edge(node, edge);
        quote!(#body.location(#id, #atomic, #waits, #progress, &[#(#labels),*], #shown); #edges #bias)
    }

    fn edge(&mut self, node: NodeId, edge: &Edge) -> TokenStream {
        let (private, body, step) = (self.private, body(), step());
        let Edge { arm, citation: Citation { line, text }, needs, .. } = edge;
        let retire = |exit: &Exit| {
            // A `for` loop writes its bindings straight into the state.
            let bound = exit.binds.iter().filter(|_| matches!(edge.code, Code::Each { .. }));
            let untouched = self.live[node].iter().filter(|&&var| !self.is_loaded(edge, var));
            let dying: Vec<_> = untouched.chain(bound).copied().collect();
            self.retire(dying.into_iter(), exit.next)
        };
        let targets: Vec<_> = edge.all_exits().map(retire).collect();
        let sites = needs.sites.iter().chain(&needs.polls).map(|(site, is_atomic)| {
            let body = Ident::new("__body", site.span());
            quote_spanned!(site.span()=> let #site = #body.site(#is_atomic);)
        });
        let (spawners, blocks): (Vec<_>, Vec<_>) = needs.spawners.iter().map(spawner).unzip();
        let branches = |is_own: &dyn Fn(usize) -> bool| {
            let exits = (0..targets.len()).filter(|&exit| exit >= edge.exits.len() || is_own(exit));
            let (targets, cases): (Vec<_>, Vec<_>) = exits.map(|exit| (targets[exit], edge.code.case(exit))).unzip();
            quote!(#body.branches(&[#((#targets, #cases)),*]);)
        };
        let branches = match &edge.code {
            Code::Select { select, .. } => Iterator::collect(select.arms.iter().enumerate().map(|(index, it)| {
                let (arm, Citation { line, text }) = (Arm::of(it.kind), syntax::cite(&it.head));
                let arm = format_ident!("{arm:?}");
                let arm = (index > 0).then(|| quote!(#body.arm(#private::Arm::#arm, (#line, #text));));
                let branches = branches(&|it| it == index);
                quote!(#arm #branches)
            })),
            _ => branches(&|_| true),
        };
        let loaded = self.ids(needs.uses.iter().copied().filter(|&var| self.is_loaded(edge, var)));
        let (arm, code) = (format_ident!("{arm:?}"), self.closure_body(edge, &targets));
        quote! {
            #(#sites)*
            #(#spawners)*
            #body.edge(#private::Arm::#arm, (#line, #text), #loaded, move |#step| #code);
            #branches
            #(#blocks)*
        }
    }

    /// Whether the closure takes the variable out of the state, and so must put it back or clear it.
    fn is_loaded(&self, edge: &Edge, var: VarId) -> bool {
        let stays = matches!(self.graph.vars[var].role, Role::Shared(_) | Role::Borrowed(_) | Role::Lent(_));
        edge.needs.uses.contains(&var) && !stays
    }

    fn load(&self, edge: &Edge, var: VarId) -> TokenStream {
        let (Var { ident, role, mutable, ty, .. }, step, slot) =
            (&self.graph.vars[var], self.step_at(var), self.slot(var));
        // With a `mut` of ours, the borrow checker would call the variable a temporary.
        let (keyword, parks) = (syn::Token![mut](ident.span()), self.parks(var));
        let (mutability, allow) = (mutable.then_some(keyword), quote!(#[allow(unused_variables)]));
        match role {
            Role::Shared(_) => quote!(#allow let #keyword #ident = #step.view(#slot);),
            Role::Borrowed(_) => quote!(#allow let #ident = #step.borrow(#slot);),
            Role::Lent(_) => {
                let loan = ours("loan");
                quote!(let mut #loan = #step.borrow_mut(#slot); #allow let #ident = &mut *#loan;)
            }
            _ if edge.needs.uses.contains(&var) => {
                let value = quote_spanned!(self.span(var)=> #step.load(#slot));
                quote!(#allow let #mutability #ident = #value; #parks)
            }
            _ => {
                let ty = ty.iter();
                quote!(#allow let #mutability #ident #(: #ty)*; #parks)
            }
        }
    }

    /// Goes after the declaration of `var`, so that what it holds when the closure ends is parked and not released.
    fn parks(&self, var: VarId) -> TokenStream {
        let (step, tag, guard) = (step(), self.graph.tag(var), ours("_parks"));
        quote!(let #guard = #step.parks(#tag);)
    }

    /// Tells the compiler whether a binding is a reference.
    fn probe(&self, var: VarId) -> Option<TokenStream> {
        let (Var { ident, role, .. }, slot, private) = (&self.graph.vars[var], self.slot(var), self.private);
        (*role == Role::Probed).then(|| quote!(#slot.is((&#private::Probe::of(&#ident)).mode());))
    }

    /// Stores the live variables that `exit` binds.
    fn define(&self, exit: &Exit) -> TokenStream {
        exit.binds.iter().filter(|var| self.live[exit.next].contains(var)).map(|&var| self.store_new(var)).collect()
    }

    fn store_new(&self, var: VarId) -> TokenStream {
        let (ident, slot, probe) = (&self.graph.vars[var].ident, self.slot(var), self.probe(var));
        let step = self.step_at(var);
        quote_spanned!(self.span(var)=> #probe #step.define(#slot, #ident);)
    }

    /// Goes after the declaration of `binds`, and gives each its own tag. What a pattern binds is bound again, so that
    /// it is dropped apart from the rest. A first value that is never read still settles the type of its local.
    fn declared(&self, binds: &[VarId], exit: Option<&Exit>, is_pattern: bool) -> TokenStream {
        let each = |&var: &VarId| {
            let (Var { ident, mutable, .. }, parks, blocked) = (&self.graph.vars[var], self.parks(var), blocked());
            let mutability = mutable.then(|| syn::Token![mut](ident.span()));
            let is_unread = self.slotted.contains(&var) && exit.is_none_or(|it| !self.live[it.next].contains(&var));
            let store = is_unread.then(|| self.store_new(var)).into_iter();
            let again = is_pattern.then(|| quote!(#[allow(unused_variables)] let #mutability #ident = #ident;));
            quote!(#again #(if false { #store #blocked })* #parks)
        };
        binds.iter().map(each).collect()
    }

    /// Puts back or clears the variables that were declared before the edge.
    fn write_back(&self, edge: &Edge, exit: &Exit) -> TokenStream {
        let vars = edge.needs.uses.iter().filter(|&&var| self.is_loaded(edge, var)).chain(&edge.needs.assigned);
        vars.map(|&var| {
            let (Var { ident, mutable, .. }, slot, span) = (&self.graph.vars[var], self.slot(var), self.span(var));
            let (step, is_live) =
                (self.step_at(var), self.live[exit.next].contains(&var) && !exit.binds.contains(&var));
            match (is_live, self.is_loaded(edge, var)) {
                (true, true) if *mutable => quote_spanned!(span=> #step.store(#slot, #ident);),
                (true, true) => quote_spanned!(span=> #step.keep(#ident);),
                (true, false) => quote_spanned!(span=> #step.define(#slot, #ident);),
                (false, true) => quote!(#step.clear(#slot.id());),
                (false, false) => TokenStream::new(),
            }
        })
        .collect()
    }

    /// The locals that the arm with this `index` uses up, and that the others need. It takes a copy, since to the compiler
    /// all arms are built in each run.
    fn shared<'e>(&'e self, edge: &'e Edge, uses: &'e [ArmUses], index: usize) -> impl Iterator<Item = VarId> {
        let is_live = move |var: &VarId, exit: &Exit| self.live[exit.next].contains(var);
        uses[index].moved.iter().copied().filter(move |var| {
            let is_contested = uses.iter().filter(|arm| arm.all.contains(var)).count() > 1;
            let is_needed = is_contested || edge.all_exits().any(|exit| is_live(var, exit));
            self.is_loaded(edge, *var) && is_needed && !is_live(var, &edge.exits[index])
        })
    }

    /// Each exit is a block to break out of, so that the compiler knows on each way out which locals have been moved.
    fn closure_body(&self, edge: &Edge, targets: &[u32]) -> TokenStream {
        let (step, needs, whole) = (step(), &edge.needs, label("__edge"));
        let labels = (0..edge.exits.len()).map(exit_label).chain(needs.jumps.iter().map(|(name, _)| jump_label(*name)));
        let mut code = self.code(edge);
        for (index, ((label, exit), target)) in labels.zip(edge.all_exits()).zip(targets).enumerate() {
            let (write_back, block) = (self.write_back(edge, exit), quote!(#label: { #code }));
            let block = match exit.binds[..] {
                [var] if index >= edge.exits.len() => {
                    let (ident, declared, define) =
                        (&self.graph.vars[var].ident, self.declared(&[var], Some(exit), false), self.define(exit));
                    quote!({ #[allow(unused_variables)] let #ident = #block; #declared #define })
                }
                _ => quote!(#block;),
            };
            let copied = match &edge.code {
                Code::Select { uses, .. } if index < uses.len() => self.shared(edge, uses, index).collect(),
                _ => Vec::new(),
            };
            let copied = copied.into_iter().map(|var| &self.graph.vars[var].ident);
            code = quote!(#block #(#step.keep(#copied);)* #write_back break #whole #step.to(#target););
        }
        let loads = needs.uses.iter().chain(&needs.assigned).map(|&var| self.load(edge, var));
        let flow = quote!(#whole: { #(#loads)* #code });
        if !needs.is_async {
            return quote!({ #flow });
        }
        // As a future, the user's code can await, and its `return` and `?` are the compiler's.
        let result = self.graph.result.map_or(quote!(#step.unit()), |var| self.slot(var).into_token_stream());
        let target = needs.returns.as_ref().and(targets.last()).map_or(quote!(None), |it| quote!(Some(#it)));
        let value = ours("flow");
        quote!(#step.drive(#result, ::core::option::Option::#target, async {
            if false { return #result.any(); }
            let #value = #flow;
            #step.finish(#value).await
        }))
    }

    fn code(&self, edge: &Edge) -> TokenStream {
        let step = step();
        let take = |index: usize| {
            let (exit, label) = (&edge.exits[index], exit_label(index));
            let (declared, define) = (self.declared(&exit.binds, Some(exit), true), self.define(exit));
            quote!(#declared #define break #label;)
        };
        match &edge.code {
            Code::Run(statements) => {
                let statements = statements.iter().map(|Statement { code, declares, extends }| {
                    let declared = self.declared(declares, edge.exits.first(), extends.is_some());
                    let extends = extends.map(|var| self.parks(var));
                    quote!(#code #extends #declared)
                });
                let (label, blocked) = (exit_label(0), blocked());
                let leave = edge.exits.first().map(|exit| self.define(exit));
                let leave = leave.map_or(quote!(#blocked;), |define| quote!(#define break #label;));
                quote!(#(#statements)* #leave)
            }
            Code::Each { each: index, entry } => {
                let (each, bindings) = (each(*index), &edge.exits[0].binds);
                let collect = entry.as_deref().map(|(pattern, items, keep)| {
                    let codes = bindings.iter().map(|&var| {
                        let (ident, slot, probe) = (&self.graph.vars[var].ident, self.slot(var), self.probe(var));
                        quote!({ #probe #step.code(#slot, #ident) })
                    });
                    let (items, iterator) =
                        (quote_spanned!(items.span()=> ::core::iter::IntoIterator::into_iter(#items)), ours("items"));
                    let codes = quote!(::core::iter::Iterator::map(#iterator, |#pattern| [#(#codes),*]));
                    let kept = kept(keep);
                    keeping(keep, quote!(match #items { #iterator => { #step.collect(#each, #codes); #kept } }))
                });
                let (body, done) = (exit_label(0), exit_label(1));
                quote!(#collect if #step.advance(#each) { break #body; } else { break #done; })
            }
            Code::If { keyword, condition, keep, .. } => {
                let (holds, fails, kept) = (take(0), take(1), kept(keep));
                keeping(keep, quote_spanned!(*keyword=> if #condition { #kept #holds } else { #kept #fails }))
            }
            Code::Match { scrutinee, arms, keep } => {
                let (bodies, kept) = ((0..arms.len()).map(take), kept(keep));
                keeping(keep, quote!(match #scrutinee { #(#arms => { #kept #bodies })* }))
            }
            Code::Select { select, span, uses, keep } => {
                let (mut select, kept) = (select.clone(), kept(keep));
                for (index, arm) in select.arms.iter_mut().enumerate() {
                    let shared: Vec<_> =
                        self.shared(edge, uses, index).map(|var| &self.graph.vars[var].ident).collect();
                    if let Some(operand) = &mut arm.operand {
                        super::select::share(operand, index, &shared);
                    }
                }
                let (wait, arms) = (select.wait(self.private, Some(step), *span), 0..select.arms.len());
                let (patterns, bodies) = (arms.clone().map(|index| select.pattern(index)), arms.map(take));
                keeping(keep, quote!(match #wait { #(#patterns => { #kept #bodies })* _ => ::core::unreachable!() }))
            }
        }
    }
}

/// Goes at the start of a branch, to `keep` the temporaries of its head.
fn kept(keep: &Option<TokenStream>) -> Option<TokenStream> {
    let keeps = ours("_keeps");
    keep.as_ref().map(|keep| quote!(let #keeps = #keep;))
}

/// A statement that runs `branching`, and will `keep` the temporaries of its head also on an exit from within that.
fn keeping(keep: &Option<TokenStream>, branching: TokenStream) -> TokenStream {
    keep.as_ref().map_or(quote!(#branching;), |keep| quote!((#keep, #branching);))
}

/// What goes before an edge for one of its `spawn!`s, and what goes after it.
fn spawner(Spawner { name, block }: &Spawner) -> (TokenStream, Option<TokenStream>) {
    let (outer, inner, spawner) = (Ident::new("__body", name.span()), body(), ours("__spawner"));
    match block {
        None => (quote_spanned!(name.span()=> let #name = #outer.spawner();), None),
        // The block comes after the edge, which tells the compiler the types of what it captures.
        Some(build) => (
            quote_spanned!(name.span()=> let #name = #outer.block_spawner();),
            Some(quote_spanned!(name.span()=> #outer.define_block(#name, |#inner, #spawner| { #build });)),
        ),
    }
}
