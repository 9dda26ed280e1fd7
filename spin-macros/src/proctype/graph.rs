//! A function as steps and the ways between them.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use syn::{Expr, Item, Pat, Type};

use super::select::ArmUses;
use crate::select::{self, Select};

pub(super) type NodeId = usize;
pub(super) type VarId = usize;
pub(super) type Vars = BTreeSet<VarId>;

#[derive(Default)]
pub(super) struct Graph {
    /// Node 0 is the entry.
    pub(super) nodes: Vec<Node>,
    /// The locations in source order, which is the order in which the compiler must meet them to infer types.
    pub(super) locations: Vec<NodeId>,
    /// The index of the first of them that is in a `loop` or a `while`.
    pub(super) first_loop: Option<usize>,
    pub(super) vars: Vec<Var>,
    /// The items of each block that has any, and which of the locations are in that block. Inner blocks come first.
    pub(super) items: Vec<(Vec<Item>, std::ops::Range<usize>)>,
    /// The keywords that are written with no path, and so could be the names of other macros.
    pub(super) keywords: Vec<Ident>,
    /// For each `for` loop that is cut, its bindings and the temporary that stands for its iterator.
    pub(super) loops: Vec<(Vec<VarId>, VarId)>,
    /// Where the function's braces are, which tells its edition, and whether that matters.
    pub(super) braces: Option<Span>,
    pub(super) asks_edition: bool,
    /// Whether it is an `async` block, whose types are those of its spawner.
    pub(super) is_block: bool,
    /// Whether it seems to create locks or channels.
    pub(super) creates_objects: bool,
    /// Whether it seems to abort processes.
    pub(super) aborts: bool,
    pub(super) result: Option<VarId>,
    /// The statements that control cannot get to.
    pub(super) disconnected: Vec<Citation>,
}

/// A parameter, a binding or a temporary. Shadowing makes a new one.
#[derive(Clone)]
pub(super) struct Var {
    pub(super) ident: Ident,
    pub(super) role: Role,
    pub(super) mutable: bool,
    pub(super) ty: Option<Type>,
    /// What traces call it, if they show it.
    pub(super) name: Option<String>,
    /// Whether it may be or hold a handle.
    pub(super) tainted: bool,
    /// Whether it seems to be an `Arc` or a `Box`, whose fields are those of what it points to.
    pub(super) is_pointer: bool,
    /// How many scopes are around its own.
    pub(super) depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A local that holds its value.
    Owned,
    /// A local that may turn out to be a shared reference.
    Probed,
    Parameter(usize),
    /// A parameter of type `Shared<T>`.
    Shared(usize),
    /// A parameter of type `&T`.
    Borrowed(usize),
    /// A parameter of type `&mut T`.
    Lent(usize),
    Result,
}

pub(super) enum Node {
    /// Control gets here, and what it does next is not lowered yet.
    Open,
    Location(Box<Location>),
    Pass(Passage, NodeId),
    Finish,
}

/// What happens on the way from one node to the next without being a step.
pub(super) enum Passage {
    Jump,
    LeaveAtomic,
    /// A statement that `end!()` marks is entered.
    EnterEnd,
    /// That statement is left.
    LeaveEnd,
    /// The iterator of this `for` loop is dropped.
    LeaveLoop(usize),
    EndScope {
        depth: usize,
        atomic: bool,
        line: u32,
    },
}

/// A control location: a node at which a process can rest between steps.
pub(super) struct Location {
    pub(super) atomic: bool,
    /// Whether it is a wait of its own, after which an `end!()` covers no more.
    pub(super) waits: bool,
    pub(super) marks: Marks,
    pub(super) edge: Edge,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Marks {
    /// No location has this: the statement that takes it is put between two [`Passage`]s.
    pub(super) end: bool,
    /// Only the first location of a statement has this.
    pub(super) progress: bool,
    pub(super) labels: Vec<String>,
    /// Whether each edge gives way to those before it.
    pub(super) biased: bool,
}

pub(super) struct Edge {
    pub(super) arm: Arm,
    pub(super) citation: Citation,
    pub(super) needs: Needs,
    pub(super) code: Code,
    pub(super) exits: Vec<Exit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Arm {
    Statement,
    Await,
    Condition,
    Operation,
    Else,
}

impl Arm {
    pub(super) fn of(kind: select::Kind) -> Self {
        match kind {
            select::Kind::Operation => Self::Operation,
            select::Kind::Condition | select::Kind::Stuck => Self::Condition,
            select::Kind::Else => Self::Else,
        }
    }
}

#[derive(Clone)]
pub(super) struct Citation {
    pub(super) line: u32,
    pub(super) text: String,
}

/// What the code of an edge refers to.
#[derive(Default)]
pub(super) struct Needs {
    /// The variables whose values it may read.
    pub(super) uses: Vars,
    /// The variables that it assigns whole before reading them.
    pub(super) assigned: Vars,
    pub(super) spawners: Vec<Spawner>,
    /// Each `.await`, and whether it is in an `atomic!`.
    pub(super) sites: Vec<(Ident, bool)>,
    /// The same for each expression that is polled, and so may be a call that needs a fiber.
    pub(super) polls: Vec<(Ident, bool)>,
    /// Whether it runs as a future, since it may await or return.
    pub(super) is_async: bool,
    /// Whether a macro in it may await.
    pub(super) may_await: bool,
    /// Where its `break`s and `continue`s lead, and its `return`s.
    pub(super) jumps: Vec<(usize, Exit)>,
    pub(super) returns: Option<Exit>,
    /// Whether it may block. What comes before it in an `atomic!` has happened even then, so it cannot join that.
    pub(super) may_block: bool,
}

/// One `spawn!`, and for an `async` block, the body of its `build`.
pub(super) struct Spawner {
    pub(super) name: Ident,
    pub(super) block: Option<TokenStream>,
}

pub(super) enum Code {
    /// There is one exit, or none if the statements diverge. A `let` with an `else` has a second.
    Run(Vec<Statement>),
    /// An exit for each arm. `keep` parks the temporaries of the scrutinee.
    Match { scrutinee: TokenStream, arms: Vec<TokenStream>, keep: Option<TokenStream> },
    /// An exit for each arm, and in the model an edge too.
    Select { select: Select, span: Span, uses: Vec<ArmUses>, keep: Option<TokenStream> },
    /// The exits are the two branches. The `keyword` tells the compiler by which edition to drop temporaries.
    If { keyword: Span, condition: TokenStream, patterns: String, keep: Option<TokenStream> },
    /// The header of a `for` loop, which on entry first collects the items. The exits are the body and the end.
    Each { each: usize, entry: Option<Box<(Pat, Expr, Option<TokenStream>)>> },
}

#[derive(Default)]
pub(super) struct Statement {
    pub(super) code: TokenStream,
    pub(super) declares: Vec<VarId>,
    /// What owns the temporaries that a `let` keeps alive.
    pub(super) extends: Option<VarId>,
}

pub(super) struct Exit {
    /// The variables that get their first value on the way.
    pub(super) binds: Vec<VarId>,
    pub(super) next: NodeId,
}

impl Graph {
    /// What the values that `var` holds are parked under.
    pub(super) fn tag(&self, var: VarId) -> u32 {
        floor(self.vars[var].depth) | var as u32
    }

    pub(super) fn parameters(&self) -> impl Iterator<Item = VarId> {
        (0..self.vars.len()).filter(|&var| !matches!(self.vars[var].role, Role::Owned | Role::Probed | Role::Result))
    }

    pub(super) fn locations(&self) -> impl Iterator<Item = (NodeId, &Location)> {
        self.locations.iter().filter_map(|&id| {
            if let Node::Location(location) = &self.nodes[id] { Some((id, &**location)) } else { None }
        })
    }
}

/// The lowest tag of the scope at this `depth`.
pub(super) fn floor(depth: usize) -> u32 {
    (depth as u32) << 16
}

impl Needs {
    /// Adds those of a `later` statement, before which the edge has `declared` some variables.
    pub(super) fn join(&mut self, later: Self, declared: &[VarId]) {
        let is_outer = |var: &VarId| !declared.contains(var);
        self.uses.extend(later.uses.into_iter().filter(|var| is_outer(var) && !self.assigned.contains(var)));
        self.assigned.extend(later.assigned.into_iter().filter(|var| is_outer(var) && !self.uses.contains(var)));
        self.spawners.extend(later.spawners);
        self.sites.extend(later.sites);
        self.polls.extend(later.polls);
        self.jumps.extend(later.jumps);
        self.is_async |= later.is_async;
        // The later way out ends the scopes of the earlier one too.
        self.returns = later.returns.or(self.returns.take());
        self.settle_assignments();
    }

    /// A jump may come before an assignment, and the old value is then still needed.
    pub(super) fn settle_assignments(&mut self) {
        if !self.jumps.is_empty() {
            self.uses.append(&mut self.assigned);
        }
    }
}

impl Edge {
    pub(super) fn new(citation: Citation, needs: Needs, code: Code, exits: Vec<Exit>) -> Self {
        Self { arm: if needs.may_await { Arm::Await } else { Arm::Statement }, citation, needs, code, exits }
    }

    /// Its own exits, then its jumps, then its return.
    pub(super) fn all_exits(&self) -> impl Iterator<Item = &Exit> {
        self.exits.iter().chain(self.needs.jumps.iter().map(|(_, exit)| exit)).chain(&self.needs.returns)
    }
}

impl Code {
    /// What a picture says of the exit with this index, which is nothing unless there is a choice.
    pub(super) fn case(&self, exit: usize) -> String {
        match self {
            Self::Match { arms, .. } if arms.len() > 1 && exit < arms.len() => {
                let is_pattern = |token: &TokenTree| !matches!(token, TokenTree::Ident(word) if word == "if");
                let pattern: TokenStream = arms[exit].clone().into_iter().take_while(is_pattern).collect();
                let is_guarded = !arms[exit].clone().into_iter().all(|token| is_pattern(&token));
                match super::syntax::cite(&pattern).text {
                    pattern if is_guarded => pattern + " if ..",
                    pattern if pattern == "_" => "otherwise".to_owned(),
                    pattern => pattern,
                }
            }
            Self::If { patterns, .. } if exit < 2 => [patterns, "otherwise"][exit].to_owned(),
            Self::Each { .. } if exit < 2 => ["next item", "no more"][exit].to_owned(),
            _ => String::new(),
        }
    }
}
