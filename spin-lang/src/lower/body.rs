//! Control flow: from nested statements to a [`Graph`].

use std::collections::HashMap;
use std::sync::Arc;

use super::graph::{Escape, Fragment, Graph, Kind, Node, NodeId};
use super::labels::{BlockId, Labels};
use super::statement::is_true;
use super::{Lowerer, Owner, locations};
use crate::Span;
use crate::ast::{self, StatementKind};
use crate::ir::{Automaton, LabelId, Marks, Statement};

pub(super) struct Body<'a, 'p> {
    pub(super) lowerer: &'a mut Lowerer<'p>,
    pub(super) graph: Graph,
    /// The exit of each loop around the statement being lowered.
    pub(super) loops: Vec<NodeId>,
    /// The offset of the counter that the `for` loops over channels in a block share, as they do in SPIN.
    pub(super) counters: HashMap<BlockId, u32>,
    pub(super) labels: Labels,
    gotos: Vec<(NodeId, ast::Name, BlockId)>,
}

impl<'a, 'p> Body<'a, 'p> {
    /// The automaton of `body`, and the labels of its jumps, which no control location has.
    pub(super) fn lower(lowerer: &'a mut Lowerer<'p>, body: &ast::Block) -> (Automaton, Vec<LabelId>) {
        let mut statements = &body.statements[..];
        while let [first, rest @ ..] = statements
            && first.labels.is_empty()
        {
            match &first.kind {
                StatementKind::Declare(variables) => variables.iter().for_each(|it| lowerer.declare_and_initialise(it)),
                StatementKind::Exclusive(end, channels) => channels.iter().for_each(|it| lowerer.reserve(*end, it)),
                _ => break,
            }
            statements = rest;
        }

        let mut this = Self {
            lowerer,
            graph: Graph::default(),
            loops: Vec::new(),
            counters: HashMap::new(),
            labels: Labels::default(),
            gotos: Vec::new(),
        };
        let fragment = this.sequence(statements);
        let end = this.graph.add(Kind::End, body.end, "}");
        this.graph.nodes[end].marks.end = true;
        let start = fragment.map_or(end, |fragment| this.graph.then(fragment, end).first);
        this.resolve_jumps();
        locations::automaton(this.graph, start, this.lowerer)
    }

    /// `None` if the statements take no step.
    fn sequence<'s>(&mut self, statements: impl IntoIterator<Item = &'s ast::Statement>) -> Option<Fragment> {
        statements.into_iter().fold(None, |before, statement| {
            let after = self.labelled(statement);
            self.concatenate(before, after)
        })
    }

    pub(super) fn concatenate(&mut self, before: Option<Fragment>, after: Option<Fragment>) -> Option<Fragment> {
        match (before, after) {
            (Some(before), Some(after)) => Some(self.graph.then(before, after)),
            _ => before.or(after),
        }
    }

    fn or_skip(&mut self, fragment: Option<Fragment>, span: Span) -> Fragment {
        fragment.unwrap_or_else(|| self.step(None, span, "skip").into())
    }

    pub(super) fn step(
        &mut self,
        statements: impl IntoIterator<Item = Statement>,
        span: Span,
        text: impl Into<Arc<str>>,
    ) -> NodeId {
        self.graph.add(Kind::Basic(statements.into_iter().collect()), span, text)
    }

    fn labelled(&mut self, statement: &ast::Statement) -> Option<Fragment> {
        let fragment = self.statement(statement);
        if statement.labels.is_empty() {
            return fragment;
        }
        let mut fragment = self.or_skip(fragment, statement.span);
        let is_jump = matches!(self.graph.nodes[fragment.first].kind, Kind::Jump);
        if is_jump && statement.labels.iter().any(|label| self.is_observed(label)) {
            let holder = self.step(None, statement.span, statement.text.clone());
            fragment = self.graph.then(holder, fragment);
        }
        let node = self.labelled_node(statement, fragment.first);
        statement.labels.iter().for_each(|label| self.label(label, node));
        Some(fragment)
    }

    /// SPIN puts the labels of a `for`, or of a `select` that counts, after the assignment that starts it.
    fn labelled_node(&mut self, statement: &ast::Statement, first: NodeId) -> NodeId {
        let (StatementKind::For { .. } | StatementKind::Select { .. }, Node { kind: Kind::Basic(_), next, .. }) =
            (&statement.kind, &self.graph.nodes[first])
        else {
            return first;
        };
        self.lowerer
            .diagnostics
            .warning(statement.labels[0].span, "this label marks the loop's test, so a jump to it keeps the counter")
            .help("to start the loop afresh, put `skip;` after the label");
        *next
    }

    /// Whether a property can tell that a process is at `label`.
    fn is_observed(&self, label: &ast::Name) -> bool {
        let Lowerer { owner, program, prescan, .. } = &*self.lowerer;
        Marks::of_label(&label.text).any()
            || matches!(owner, Owner::Proctype(id)
                if prescan.watched.contains(&(program.proctype(*id).name.clone(), label.text.clone())))
    }

    fn label(&mut self, label: &ast::Name, node: NodeId) {
        if let Some(earlier) = self.labels.define(label, node) {
            self.lowerer.redeclared(label, earlier);
        }
        let node = &mut self.graph.nodes[node];
        node.marks.add(Marks::of_label(&label.text));
        if let Owner::Proctype(id) = self.lowerer.owner {
            let index = self.lowerer.program.labels.get_index_of(&(id, label.text.clone()));
            node.labels.push(LabelId(index.expect("the prescan lists every label") as u32));
        }
    }

    fn statement(&mut self, statement: &ast::Statement) -> Option<Fragment> {
        let (span, text) = (statement.span, statement.text.clone());
        Some(match &statement.kind {
            StatementKind::Declare(variables) => return self.late_declarations(variables, statement),
            StatementKind::Exclusive(end, channels) => {
                channels.iter().for_each(|channel| self.lowerer.reserve(*end, channel));
                return None;
            }
            StatementKind::Else => self.graph.add(Kind::Else, span, text).into(),
            StatementKind::Goto(label) => {
                let node = self.graph.add(Kind::Jump, span, text);
                self.gotos.push((node, label.clone(), self.labels.current_block()));
                node.into()
            }
            StatementKind::Break => {
                let Some(&exit) = self.loops.last() else {
                    self.lowerer.diagnostics.error(span, "`break` is not inside a loop");
                    return None;
                };
                self.graph.jump(exit, span, text).into()
            }
            StatementKind::If(options) => {
                let options = self.options(options, span);
                self.graph.choice(&options, span)
            }
            StatementKind::Do(options) => self.repetition(span, |body| body.options(options, span)),
            StatementKind::For { variable, domain, body } => return self.for_loop(variable, domain, body, span),
            StatementKind::Select { variable, low, high } => return self.select(variable, low, high, span),
            StatementKind::Atomic(block) => self.atomic(block, span),
            StatementKind::DStep(block) => self.d_step(block, span),
            StatementKind::Block(block) | StatementKind::Inline(block) => {
                let inside = self.braces(block)?;
                self.with_head(inside, span)
            }
            StatementKind::Unless { main, escape } => self.unless(main, escape, !statement.labels.is_empty(), span),
            _ => self.basic(statement),
        })
    }

    fn basic(&mut self, statement: &ast::Statement) -> Fragment {
        self.lowerer.may_run = matches!(self.lowerer.owner, Owner::Proctype(_)) && self.graph.context.d_step.is_none();
        let lowered = self.lowerer.basic(statement);
        self.lowerer.may_run = false;
        self.step(lowered, statement.span, statement.text.clone()).into()
    }

    /// After the first statement, declaring a name is a step. Creating a channel is not.
    fn late_declarations(&mut self, variables: &[ast::Variable], statement: &ast::Statement) -> Option<Fragment> {
        variables.iter().fold(None, |before, variable| {
            self.lowerer.may_run = matches!(self.lowerer.owner, Owner::Proctype(_));
            let assignments = self.lowerer.declare(variable);
            self.lowerer.may_run = false;
            if matches!(variable.initialiser, Some(ast::Initialiser::Channel { .. })) {
                self.lowerer
                    .diagnostics
                    .warning(variable.name.span, "this channel is created with its process, and only once")
                    .help("declare it before the first statement");
                return before;
            }
            let step = self.step(assignments, statement.span, statement.text.clone());
            self.concatenate(before, Some(step.into()))
        })
    }

    pub(super) fn repetition(&mut self, span: Span, options: impl FnOnce(&mut Self) -> Vec<Fragment>) -> Fragment {
        let exit = self.graph.add(Kind::Join, span, "");
        self.loops.push(exit);
        let options = options(self);
        self.loops.pop();
        self.graph.repetition(&options, exit, span)
    }

    fn options(&mut self, options: &[Vec<ast::Statement>], span: Span) -> Vec<Fragment> {
        let in_d_step = self.graph.context.d_step.is_some();
        let outer = std::mem::replace(&mut self.graph.context.choice_in_d_step, in_d_step);
        let options: Vec<_> = options.iter().map(|option| self.option(option, span)).collect();
        self.graph.context.choice_in_d_step = outer;
        self.check_else(&options);
        options
    }

    /// SPIN tries a bare `else` last, but one in a block where it stands.
    fn check_else(&mut self, options: &[Fragment]) {
        let nodes = &self.graph.nodes;
        for option in options.iter().rev().skip(1).filter(|option| matches!(nodes[option.first].kind, Kind::Block(_))) {
            let mut first = &nodes[option.first];
            while let Kind::Block(inside) = first.kind {
                first = &nodes[inside];
            }
            if matches!(first.kind, Kind::Else) {
                self.lowerer
                    .diagnostics
                    .warning(first.span, "the options below this `else` do not disable it, because it is in a block")
                    .help("make it the last option");
            }
        }
    }

    /// SPIN deletes a `skip` that follows another or a print, unless it ends the option.
    fn option(&mut self, option: &[ast::Statement], span: Span) -> Fragment {
        let is_skip = |it: &ast::Statement| matches!(&it.kind, StatementKind::Condition(value) if is_true(value));
        let is_idle = |it: &ast::Statement| is_skip(it) || matches!(it.kind, StatementKind::Print { .. });
        let in_process = matches!(self.lowerer.owner, Owner::Proctype(_));
        let is_deleted = |index: usize| match option.get(index.wrapping_sub(1)..) {
            Some([before, it, _, ..]) => {
                in_process && is_idle(before) && is_skip(it) && before.labels.is_empty() && it.labels.is_empty()
            }
            _ => false,
        };
        let fragment = self.sequence((0..option.len()).filter(|&index| !is_deleted(index)).map(|index| &option[index]));
        self.or_skip(fragment, span)
    }

    /// The statements of `block`, in a scope of their own.
    pub(super) fn braces(&mut self, block: &ast::Block) -> Option<Fragment> {
        self.labels.open_block();
        self.lowerer.names.open_scope();
        let fragment = self.sequence(&block.statements);
        self.lowerer.names.close_scope();
        self.labels.close_block();
        fragment
    }

    /// A process waits for a block's first statement at the head, so the head shares that statement's labels.
    fn with_head(&mut self, inside: Fragment, span: Span) -> Fragment {
        let head = self.graph.add(Kind::Block(inside.first), span, "");
        let first = &self.graph.nodes[inside.first];
        (self.graph.nodes[head].marks, self.graph.nodes[head].labels) = (first.marks, first.labels.clone());
        Fragment { first: head, ..inside }
    }

    fn atomic(&mut self, block: &ast::Block, span: Span) -> Fragment {
        let nested = std::mem::replace(&mut self.graph.context.atomic, true);
        let inside = self.braces(block);
        let inside = self.or_skip(inside, span);
        self.graph.context.atomic = nested;
        self.graph.nodes[inside.last].keeps_turn = nested;
        self.with_head(inside, span)
    }

    fn d_step(&mut self, block: &ast::Block, span: Span) -> Fragment {
        let outer = self.graph.context.d_step;
        let end = outer.is_none().then(|| self.graph.add(Kind::DStepEnd, block.end, ""));
        self.graph.context.d_step = outer.or(end);
        let inside = self.braces(block);
        let inside = self.or_skip(inside, span);
        self.graph.context.d_step = outer;
        let inside = end.map_or(inside, |end| self.graph.then(inside, end));
        self.with_head(inside, span)
    }

    fn unless(&mut self, main: &ast::Statement, escape: &ast::Statement, labelled: bool, span: Span) -> Fragment {
        let (index, outer) = (self.graph.escapes.len(), self.graph.context.escape);
        self.graph.escapes.push(Escape { entry: 0, outer });
        if self.graph.context.d_step.is_none() {
            self.graph.context.escape = Some(index);
        } else {
            self.lowerer
                .diagnostics
                .warning(span, "this escape is ignored, because nothing can interrupt a `d_step`")
                .help("use `atomic`");
        }
        let main = self.operand(main, labelled);
        self.graph.context.escape = outer;
        let escape = self.operand(escape, false);
        self.graph.escapes[index].entry = escape.first;

        let join = self.graph.add(Kind::Join, span, "");
        self.graph.link(escape, join);
        self.graph.then(main, join)
    }

    /// Unlabelled braces around an operand of `unless` make no head.
    fn operand(&mut self, operand: &ast::Statement, labelled: bool) -> Fragment {
        let fragment = match &operand.kind {
            StatementKind::Block(block) if !labelled && operand.labels.is_empty() => self.braces(block),
            _ => self.labelled(operand),
        };
        self.or_skip(fragment, operand.span)
    }

    fn resolve_jumps(&mut self) {
        for (goto, name, block) in &self.gotos {
            match self.labels.find(&name.text, *block) {
                Some(target) => self.graph.nodes[*goto].next = target,
                None => {
                    let nearest = self.lowerer.nearest(name, self.labels.names());
                    self.lowerer.refuse_name(name, "is not a label in this body", nearest);
                }
            }
        }
        for jump in 0..self.graph.nodes.len() {
            let node = &self.graph.nodes[jump];
            if matches!(node.kind, Kind::Jump) {
                let (from, to) = (node.context, self.graph.nodes[node.next].context);
                if from.d_step != to.d_step {
                    let way = if to.d_step.is_some() { "into" } else { "out of" };
                    self.lowerer
                        .diagnostics
                        .error(node.span, format!("this jumps {way} a `d_step`"))
                        .help("use `atomic`, or move the jump's target to the same side of the braces");
                }
                self.graph.nodes[jump].keeps_turn = from.atomic && to.atomic;
            }
        }
    }
}
