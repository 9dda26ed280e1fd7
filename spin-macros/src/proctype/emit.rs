//! Writes the body of `Definition::build`: a slot for each local that outlives a step, and a closure for each edge.
//!
//! A closure loads the locals that its code mentions, runs the user's tokens as they are, and stores those that are
//! still live. The others simply go out of scope, so Rust's own drop flags decide whether they still hold anything.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Error;
use syn::spanned::Spanned;

use super::graph::{Citation, Code, Edge, Exit, Graph, Marks, Node, NodeId, Passage, Place, Role, Var, VarId, Vars};
use super::liveness;

fn ours(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The `Body` that the function is described to.
pub(super) fn body() -> Ident {
    ours("__body")
}

/// The `Step` that a closure is given.
pub(super) fn step() -> Ident {
    ours("__step")
}

pub(super) fn blocked() -> TokenStream {
    quote!(return ::core::option::Option::None)
}

pub(super) fn build(graph: &Graph, (line, text): (u32, String), private: &TokenStream) -> syn::Result<TokenStream> {
    let live = liveness::live(graph);
    let is_parameter = |var: &VarId| matches!(graph.vars[*var].role, Role::Parameter(_) | Role::Shared(_));
    if let Some(&var) = live[0].iter().find(|var| !is_parameter(var)) {
        let message = "this may be read before it has a value: give it one where it is declared";
        return Err(Error::new(graph.vars[var].ident.span(), message));
    }
    let parameters: Vars = (0..graph.vars.len()).filter(is_parameter).collect();
    let mut slotted: Vars = live.iter().flatten().chain(&parameters).chain(&graph.result).copied().collect();
    for edge in graph.places().flat_map(|(_, place)| &place.edges).filter(|edge| edge.code.binds_in_state()) {
        slotted.extend(&edge.exits[0].binds);
    }

    let mut emitter = Emitter { graph, private, live, slotted, nodes: graph.nodes.len(), routes: Vec::new() };
    let slots: Vec<_> = emitter.slotted.iter().map(|&var| emitter.declare(var)).collect();
    let places: Vec<_> = graph.places().map(|(node, place)| emitter.place(node, place)).collect();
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
            Node::Open | Node::Place(_) => {}
        }
    }

    let (body, items, routes) = (body(), &graph.items, emitter.routes);
    let (nodes, tags, number) = (emitter.nodes as u32, graph.vars.len() as u32, ours("number"));
    let loops = (0..graph.loops).map(each);
    let disconnected = graph.disconnected.iter().map(|Citation { line, text }| quote!((#line, #text)));
    let keywords = assert_unshadowed(&graph.keywords, private);
    Ok(quote! {
        #[allow(unused_imports)]
        use #private::{ProbeBorrowed as _, ProbeOwned as _};
        #(#items)*
        #keywords
        #body.begin(::core::file!(), #nodes, #tags, |#number| #number + 1);
        #body.text(#line, #text);
        #(#slots)*
        #(let #loops = #body.each();)*
        // The user's statements are torn apart and followed by ours, which is all that these lints would see.
        #[allow(unused_mut, unused_assignments, unreachable_code, unreachable_patterns)]
        { #(#places)* }
        #(#routes)*
        #(#body.disconnected(#disconnected);)*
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
        Ident::new(&format!("__slot{var}"), self.span(var))
    }

    fn span(&self, var: VarId) -> Span {
        self.graph.vars[var].ident.span().resolved_at(Span::mixed_site())
    }

    fn step_at(&self, var: VarId) -> Ident {
        Ident::new("__step", self.span(var))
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
        let (slot, span, name) = (self.slot(var), self.span(var), ident.to_string());
        let (body, ty) = (Ident::new("__body", span), ty.as_ref().map_or(quote!(_), |ty| quote!(#ty)));
        let shown = shown.as_ref().map_or(quote!(None), |name| quote!(Some(#name)));
        let shown = quote!(::core::option::Option::#shown);
        let created = match *role {
            Role::Probed => return quote_spanned!(span=> let #slot = #body.local(#shown);),
            Role::Owned => quote_spanned!(span=> #body.local(#shown)),
            Role::Parameter(index) if *mutable => quote_spanned!(span=> #body.mutable_parameter(#index, #name)),
            Role::Parameter(index) => quote_spanned!(span=> #body.parameter(#index, #name)),
            Role::Shared(index) => quote_spanned!(span=> #body.shared_parameter(#index, #name)),
            Role::Result => quote_spanned!(span=> #body.result()),
        };
        quote!(let #slot: #private::Local<#ty> = #created;)
    }

    fn passage(&mut self, node: u32, passage: &Passage, next: NodeId) {
        let (body, next) = (body(), next as u32);
        self.routes.push(match passage {
            Passage::Jump => quote!(#body.jump(#node, #next);),
            Passage::LeaveAtomic => quote!(#body.leave_atomic(#node, #next);),
            Passage::EnterEnd => quote!(#body.enter_end(#node, #next);),
            Passage::LeaveEnd => quote!(#body.leave_end(#node, #next);),
            Passage::LeaveLoop { each: index, bindings, owner } => {
                let (each, slots, tag) = (each(*index), self.ids(bindings.iter().copied()), *owner as u32);
                quote!(#body.leave_loop(#node, #each, #slots, #tag, #next);)
            }
            Passage::EndScope { vars, atomic, line } => {
                let tags = vars.iter().map(|&var| var as u32);
                let slots = self.held(self.live[node as usize].iter().copied());
                quote!(#body.end_scope(#node, #atomic, &[#(#tags),*], #slots, (#line, "(end of scope)"), #next);)
            }
        });
    }

    /// A node that takes those of `vars` that are dead at `next` out of the state, and then leads there.
    fn retire(&mut self, vars: impl Iterator<Item = VarId>, next: NodeId) -> u32 {
        let dead = vars.filter(|var| !self.live[next].contains(var));
        let (slots, tags): (Vec<_>, Vec<_>) = dead.map(|var| (self.slot(var), var as u32)).unzip();
        let (body, node, next) = (body(), self.nodes as u32, next as u32);
        if slots.is_empty() {
            return next;
        }
        self.nodes += 1;
        self.routes.push(quote!(#body.retire(#node, &[#((#slots.id(), #tags)),*], #next);));
        node
    }

    fn place(&mut self, node: NodeId, Place { atomic, waits, marks, edges }: &Place) -> TokenStream {
        let (body, Marks { end: _, progress, labels, biased }, id) = (body(), marks, node as u32);
        let (shown, bias) = (self.held(self.live[node].iter().copied()), biased.then(|| quote!(#body.bias();)));
        let edges: Vec<_> = edges.iter().map(|edge| self.edge(node, edge)).collect();
        quote!(#body.location(#id, #atomic, #waits, #progress, &[#(#labels),*], #shown); #(#edges)* #bias)
    }

    fn edge(&mut self, node: NodeId, edge: &Edge) -> TokenStream {
        let (private, body, step) = (self.private, body(), step());
        let Edge { arm, citation: Citation { line, text }, needs, .. } = edge;
        let targets: Vec<_> = edge
            .exits
            .iter()
            .map(|exit| {
                let bound = exit.binds.iter().filter(|_| edge.code.binds_in_state());
                let untouched = self.live[node].iter().filter(|&&var| !self.is_loaded(edge, var));
                let dying: Vec<_> = untouched.chain(bound).copied().collect();
                self.retire(dying.into_iter(), exit.next)
            })
            .collect();

        let site = match &edge.code {
            Code::Await { glued, operation } => {
                let (site, result, done) = (ours("__site"), self.slot(edge.exits[0].binds[0]), targets[0]);
                let body = Ident::new("__body", operation.span().resolved_at(Span::mixed_site()));
                let Exit { binds, next } = &edge.exits[0];
                let kept = self.held(self.live[*next].iter().copied().filter(|var| !binds.contains(var)));
                quote_spanned!(body.span()=> let #site = #body.site(#result.id(), #done, #glued, #kept);)
            }
            _ => TokenStream::new(),
        };
        let spawners = needs.spawners.iter().map(|spawner| {
            let body = Ident::new("__body", spawner.span());
            quote_spanned!(spawner.span()=> let #spawner = #body.spawner();)
        });
        let cases = (0..targets.len()).map(|exit| edge.code.case(exit));
        let loads = needs.uses.iter().chain(&needs.assigned).map(|&var| self.load(edge, var));
        let (arm, code) = (format_ident!("{arm:?}"), self.code(edge, &targets));
        quote! {
            #site
            #(#spawners)*
            #body.edge(#private::Arm::#arm, (#line, #text), move |#step| { #(#loads)* #code });
            #body.branches(&[#((#targets, #cases)),*]);
        }
    }

    /// Whether the closure takes the variable out of the state, and so must put it back or clear it.
    fn is_loaded(&self, edge: &Edge, var: VarId) -> bool {
        edge.needs.uses.contains(&var) && !matches!(self.graph.vars[var].role, Role::Shared(_))
    }

    fn load(&self, edge: &Edge, var: VarId) -> TokenStream {
        let (Var { ident, role, mutable, ty, .. }, step, slot) =
            (&self.graph.vars[var], self.step_at(var), self.slot(var));
        // With a `mut` of ours, the borrow checker would call the variable a temporary.
        let (keyword, parks) = (syn::Token![mut](ident.span()), self.parks(&[var]));
        let mutability = mutable.then_some(keyword);
        if matches!(role, Role::Shared(_)) {
            quote!(#[allow(unused_variables)] let #keyword #ident = #step.view(#slot);)
        } else if edge.needs.uses.contains(&var) {
            let value = quote_spanned!(self.span(var)=> #step.load(#slot));
            quote!(#[allow(unused_variables)] let #mutability #ident = #value; #parks)
        } else {
            let ty = ty.iter();
            quote!(#[allow(unused_variables)] let #mutability #ident #(: #ty)*; #parks)
        }
    }

    /// Goes after the declaration of `vars`, so that what they hold when the closure ends is parked and not released.
    fn parks(&self, vars: &[VarId]) -> Option<TokenStream> {
        let (step, tag, guard) = (step(), *vars.first()? as u32, ours("_parks"));
        Some(quote!(let #guard = #step.parks(#tag);))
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

    /// Goes after the declaration of `binds`. A first value that is never read still settles the type of its local.
    fn declared(&self, binds: &[VarId], exit: Option<&Exit>) -> TokenStream {
        let is_dead = |var: &VarId| exit.is_none_or(|exit| !self.live[exit.next].contains(var));
        let unread = binds.iter().filter(|var| self.slotted.contains(var) && is_dead(var));
        let (stores, blocked, parks) = (unread.map(|&var| self.store_new(var)), blocked(), self.parks(binds));
        quote!(#(if false { #stores #blocked })* #parks)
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

    fn code(&self, edge: &Edge, targets: &[u32]) -> TokenStream {
        let (step, taken) = (step(), ours("__taken"));
        let leaves: Vec<_> = edge
            .exits
            .iter()
            .zip(targets)
            .map(|(exit, target)| {
                let write_back = self.write_back(edge, exit);
                quote!(#write_back #step.to(#target))
            })
            .collect();
        match &edge.code {
            Code::Run(statements) => {
                let statements = statements
                    .iter()
                    .map(|(code, binds)| (code, self.declared(binds, edge.exits.first())))
                    .map(|(code, declared)| quote!(#code #declared));
                let define = edge.exits.first().map(|exit| self.define(exit));
                let leave = leaves.first().cloned().unwrap_or_else(blocked);
                quote!({ #(#statements)* #define } #leave)
            }
            Code::Await { operation, .. } => {
                let (site, result) = (ours("__site"), self.slot(edge.exits[0].binds[0]));
                let write_back = self.write_back(edge, &edge.exits[0]);
                let start = quote_spanned!(operation.span().resolved_at(Span::mixed_site())=> #step.start(#operation, #site, #result));
                quote!(let #taken = #start?; #write_back ::core::option::Option::Some(#taken))
            }
            Code::Each { each: index, entry } => {
                let (each, bindings) = (each(*index), &edge.exits[0].binds);
                let collect = entry.as_deref().map(|(pattern, items)| {
                    let codes = bindings.iter().map(|&var| {
                        let (ident, slot, probe) = (&self.graph.vars[var].ident, self.slot(var), self.probe(var));
                        quote!({ #probe #step.code(#slot, #ident) })
                    });
                    let items = quote_spanned!(items.span()=> ::core::iter::IntoIterator::into_iter(#items));
                    quote!(#step.collect(#each, ::core::iter::Iterator::map(#items, |#pattern| [#(#codes),*]));)
                });
                let (slots, body, done) = (self.ids(bindings.iter().copied()), &leaves[0], &leaves[1]);
                quote!(#collect if #step.advance(#each, #slots) { #body } else { #done })
            }
            Code::Match { scrutinee, arms, owner, blocks_otherwise } => {
                // Writing back after the match works even if a binding hides a local or a temporary borrows one.
                // Writing back in each arm works even if only some arms move a local.
                let hides = |exit: &Exit| {
                    let idents = |vars: &mut dyn Iterator<Item = &VarId>| {
                        vars.map(|&var| &self.graph.vars[var].ident).collect::<Vec<_>>()
                    };
                    let kept = idents(&mut edge.needs.uses.intersection(&self.live[exit.next]));
                    idents(&mut exit.binds.iter()).iter().any(|ident| kept.contains(ident))
                };
                let kept = |exit: &Exit| edge.needs.uses.intersection(&self.live[exit.next]).collect::<Vec<_>>();
                let after =
                    edge.exits.iter().any(hides) || edge.exits.iter().all(|exit| kept(exit) == kept(&edge.exits[0]));

                let temporaries = owner.map(|owner| owner as u32).map(|tag| quote!(#step.park_temporaries(#tag);));
                let arms =
                    arms.iter().zip(&edge.exits).zip(&leaves).enumerate().map(|(index, ((arm, exit), leave))| {
                        let (define, declared) = (self.define(exit), self.declared(&exit.binds, Some(exit)));
                        let value = if after { quote!(#index) } else { leave.clone() };
                        quote!(#arm => { #temporaries #declared #define #value })
                    });
                let otherwise = blocks_otherwise.then(blocked).into_iter();
                let matched = quote!(let #taken = match #scrutinee { #(#arms)* #(_ => #otherwise,)* };);
                if !after {
                    return quote!(#matched #taken);
                }
                let (indices, blocked) = (0..leaves.len(), blocked());
                quote!(#matched match #taken { #(#indices => { #leaves })* _ => #blocked })
            }
        }
    }
}
