//! A function as steps and the ways between them.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::{Expr, Item, Pat, Type};

pub(super) type NodeId = usize;
pub(super) type VarId = usize;
pub(super) type Vars = BTreeSet<VarId>;

#[derive(Default)]
pub(super) struct Graph {
    /// Node 0 is the entry.
    pub(super) nodes: Vec<Node>,
    /// The places in source order, which is the order in which the compiler must meet them to infer types.
    pub(super) places: Vec<NodeId>,
    pub(super) vars: Vec<Var>,
    pub(super) items: Vec<Item>,
    /// The keywords that are written with no path, and so could be the names of other macros.
    pub(super) keywords: Vec<Ident>,
    /// How many `for` loops take steps.
    pub(super) loops: usize,
    pub(super) result: Option<VarId>,
    /// The statements that control cannot get to.
    pub(super) disconnected: Vec<Citation>,
}

/// A parameter, a binding or a temporary. Shadowing makes a new one.
pub(super) struct Var {
    pub(super) ident: Ident,
    pub(super) role: Role,
    pub(super) mutable: bool,
    pub(super) ty: Option<Type>,
    /// What traces call it, if they show it.
    pub(super) name: Option<String>,
    /// Whether it may be or hold a handle.
    pub(super) tainted: bool,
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
    Result,
}

pub(super) enum Node {
    /// Control gets here, and what it does next is not lowered yet.
    Open,
    Place(Place),
    Pass(Passage, NodeId),
    Finish,
}

/// Something that is no step.
pub(super) enum Passage {
    Jump,
    LeaveAtomic,
    /// A statement that `end!()` marks is entered.
    EnterEnd,
    /// That statement is left.
    LeaveEnd,
    /// The iterator of a `for` loop is dropped, as the temporary `owner`.
    LeaveLoop {
        each: usize,
        bindings: Vec<VarId>,
        owner: VarId,
    },
    EndScope {
        vars: Vec<VarId>,
        atomic: bool,
        line: u32,
    },
}

pub(super) struct Place {
    pub(super) atomic: bool,
    /// Whether it is a wait of its own, after which an `end!()` covers no more.
    pub(super) waits: bool,
    pub(super) marks: Marks,
    pub(super) edges: Vec<Edge>,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Marks {
    /// No place has this: the statement that takes it is put between two [`Passage`]s.
    pub(super) end: bool,
    /// Only the first place of a statement has this.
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
    Operation,
    Stuck,
    Else,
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
    pub(super) spawners: Vec<Ident>,
    /// Whether it may block. What comes before it in an `atomic!` has happened even then, so it cannot join that.
    pub(super) may_block: bool,
}

pub(super) enum Code {
    /// Statements, each with the variables that it declares. There is one exit, or none if they diverge.
    Run(Vec<(TokenStream, Vec<VarId>)>),
    /// An exit for each arm. Temporaries of the scrutinee live on as `owner`.
    Match { scrutinee: TokenStream, arms: Vec<TokenStream>, owner: Option<VarId>, blocks_otherwise: bool },
    /// The one exit binds the result. If `glued`, the step after it is part of the same step.
    Await { operation: Expr, glued: bool },
    /// The header of a `for` loop, which on entry first collects the items. The exits are the body and the end.
    Each { each: usize, entry: Option<Box<(Pat, Expr)>> },
}

pub(super) struct Exit {
    /// The variables that get their first value on the way.
    pub(super) binds: Vec<VarId>,
    pub(super) next: NodeId,
}

impl Graph {
    pub(super) fn places(&self) -> impl Iterator<Item = (NodeId, &Place)> {
        self.places
            .iter()
            .filter_map(|&id| if let Node::Place(place) = &self.nodes[id] { Some((id, place)) } else { None })
    }
}

impl Edge {
    /// Whether a process may have to wait for it.
    pub(super) fn may_block(&self) -> bool {
        self.needs.may_block || matches!(self.code, Code::Await { .. } | Code::Match { blocks_otherwise: true, .. })
    }
}

impl Code {
    /// What a picture says of the exit with this index, which is nothing unless there is a choice.
    pub(super) fn case(&self, exit: usize) -> String {
        match self {
            Self::Match { arms, .. } if arms.len() > 1 => {
                let is_pattern = |token: &TokenTree| !matches!(token, TokenTree::Ident(word) if word == "if");
                let pattern: TokenStream = arms[exit].clone().into_iter().take_while(is_pattern).collect();
                let is_guarded = !arms[exit].clone().into_iter().all(|token| is_pattern(&token));
                match super::syntax::cite(&pattern).text {
                    pattern if is_guarded => pattern + " if ..",
                    pattern if pattern == "_" => "otherwise".to_owned(),
                    pattern => pattern,
                }
            }
            Self::Each { .. } => ["next item", "no more"][exit].to_owned(),
            _ => String::new(),
        }
    }

    /// Whether the library writes what the exits bind straight into the state, so that the closure never has it.
    pub(super) fn binds_in_state(&self) -> bool {
        matches!(self, Self::Await { .. } | Self::Each { .. })
    }
}
