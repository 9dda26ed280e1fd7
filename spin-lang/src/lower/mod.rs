//! Checks a syntax tree and lowers it to the IR.
//!
//! A mistake is recorded and replaced by something harmless, so that one run reports several. The result is used only
//! if there was none.

mod body;
mod declare;
mod expr;
mod graph;
mod labels;
mod locations;
mod message;
mod names;
mod prescan;
mod shorthand;
mod statement;

use std::collections::HashMap;
use std::sync::Arc;

use self::body::Body;
use self::message::Miscount;
use self::names::{Names, Symbol};
use self::prescan::Prescan;
use crate::ast::{self, Item};
use crate::ir::{self, Claim, ClaimKind, Command, CommandId, ProctypeId, Program, Statement};
use crate::ltl::Formula;
use crate::{Diagnostics, Span, limits};

/// Lowers `model` into `program`, which so far has only its sources and macros.
pub(crate) fn model(model: &ast::Model, program: &mut Program, diagnostics: &mut Diagnostics) {
    Lowerer::new(program, diagnostics, Prescan::of(model)).model(model);
}

/// Lowers a formula over the names of a finished `program`, to which it adds a command for each proposition.
pub(crate) fn formula(
    formula: &Formula<ast::Expr>,
    program: &mut Program,
    diagnostics: &mut Diagnostics,
) -> Formula<CommandId> {
    let mut lowerer = Lowerer::new(program, diagnostics, Prescan::of_formula(formula));
    let formula = lowerer.formula(formula);
    lowerer.check_features();
    formula
}

struct Lowerer<'a> {
    program: &'a mut Program,
    diagnostics: &'a mut Diagnostics,
    prescan: Prescan,
    names: Names,
    records: HashMap<Arc<str>, Arc<ir::Record>>,
    owner: Owner,
    /// The bytes in all segments so far.
    allocated: u32,
    /// How much of [`limits::EXPANSION`] has been used.
    expansion: usize,
    miscounts: Vec<Miscount>,
    /// Whether the expression being lowered may start a process.
    may_run: bool,
}

/// What the text being lowered is part of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Globals,
    Proctype(ProctypeId),
    Claim,
    TraceBlock,
}

impl<'a> Lowerer<'a> {
    fn new(program: &'a mut Program, diagnostics: &'a mut Diagnostics, prescan: Prescan) -> Self {
        let names = Names::of(program);
        Self {
            program,
            diagnostics,
            prescan,
            names,
            records: HashMap::new(),
            owner: Owner::Globals,
            allocated: 0,
            expansion: 0,
            miscounts: Vec::new(),
            may_run: false,
        }
    }

    fn model(&mut self, model: &ast::Model) {
        self.program.priorities = self.prescan.priority.is_some();
        self.program.reserves = self.prescan.reserves && !self.program.dialect.ignores_reservations;
        if self.prescan.mentions_last {
            self.program.last = self.allocate(1, Span::default());
        }
        // Bodies come after all declarations, because `run` may precede its proctype.
        for item in &model.items {
            match item {
                Item::Mtype { subtype, names } => self.mtype(subtype.as_ref(), names),
                Item::Typedef { name, fields } => self.typedef(name, fields),
                Item::Variables(variables) => variables.iter().for_each(|it| self.declare_and_initialise(it)),
                Item::Proctype(proctype) => self.signature(proctype),
                _ => {}
            }
        }
        // But a body may reuse a name that is declared only after it.
        let mut later = std::mem::take(&mut self.names.symbols);
        let mut proctypes = (0..).map(ProctypeId);
        for item in &model.items {
            let mut reveal = |name: &ast::Name| self.names.symbols.extend(later.remove_entry(&name.text));
            match item {
                Item::Mtype { names, .. } => names.iter().for_each(reveal),
                Item::Variables(variables) => variables.iter().for_each(|variable| reveal(&variable.name)),
                Item::Proctype(proctype) => self.proctype(proctypes.next().expect("the range is endless"), proctype),
                _ => {}
            }
        }
        // Properties come last, because they may precede what they speak of.
        self.properties(&model.items);
        self.check_features();
        self.check_initial_state();
    }

    fn signature(&mut self, proctype: &ast::Proctype) {
        let id = ProctypeId(self.program.proctypes.len() as u32);
        let name = &proctype.name;
        if let Some(earlier) = self.names.proctypes.insert(name.text.clone(), id) {
            let earlier = self.program.proctype(earlier).span;
            self.redeclared(name, earlier);
        }
        let labels = self.prescan.labels[id.0 as usize].iter().map(|label| (id, label.clone()));
        self.program.labels.extend(labels);
        let active = proctype.active.as_ref();
        let active = active.map_or(0, |count| self.constant_in(count, 0..=limits::PROCESSES, "a number of processes"));
        let priority = proctype.priority.as_ref().map_or(1, |value| self.constant_in(value, 1..=255, "a priority"));
        let image = if self.program.priorities { vec![priority as u8] } else { Vec::new() };
        self.program.proctypes.push(ir::Proctype {
            name: name.text.clone(),
            span: name.span,
            active,
            parameters: 0,
            locals: ir::Segment { image, ..Default::default() },
            provided: None,
            deterministic: proctype.deterministic,
            reservations: Vec::new(),
            automaton: ir::Automaton::default(),
            jump_labels: Vec::new(),
        });

        self.owner = Owner::Proctype(id);
        proctype.parameters.iter().for_each(|parameter| self.parameter(parameter));
        let lowered = &mut self.program.proctypes[id.0 as usize];
        lowered.parameters = lowered.locals.variables.len();
        self.owner = Owner::Globals;
    }

    fn proctype(&mut self, id: ProctypeId, proctype: &ast::Proctype) {
        self.owner = Owner::Proctype(id);
        self.names.open_scope();
        for (index, parameter) in self.program.proctype(id).locals.variables.clone().into_iter().enumerate() {
            self.bind(&ast::Name { text: parameter.name, span: parameter.span }, Symbol::Local(index));
        }
        let (automaton, jump_labels) = Body::lower(self, &proctype.body);
        let provided = proctype.provided.as_ref().map(|condition| self.proposition(condition));
        self.names.close_scope();

        let lowered = &mut self.program.proctypes[id.0 as usize];
        lowered.automaton = automaton;
        lowered.jump_labels = jump_labels;
        lowered.provided = provided;
    }

    fn properties(&mut self, items: &[Item]) {
        let mut named = HashMap::new();
        let (mut nevers, mut ltls) = (0.., 0..);
        for item in items {
            let (name, (prefix, numbers), span, kind) = match item {
                Item::Never { name, body } => {
                    let kind = ClaimKind::Never(self.property_automaton(Owner::Claim, body));
                    (name, ("never", &mut nevers), body.end, kind)
                }
                Item::Ltl { name, formula, span } => {
                    (name, ("ltl", &mut ltls), *span, ClaimKind::Ltl(self.formula(formula)))
                }
                Item::Trace { negated, body } => {
                    let automaton = self.property_automaton(Owner::TraceBlock, body);
                    if self.program.trace.replace(ir::TraceBlock { negated: *negated, automaton }).is_some() {
                        self.diagnostics.error(body.end, "a model can have only one `trace` or `notrace` block");
                    }
                    continue;
                }
                _ => continue,
            };
            let name = name.clone().unwrap_or_else(|| {
                let number: u32 = numbers.next().expect("the range is endless");
                ast::Name { text: format!("{prefix}_{number}").into(), span }
            });
            if let Some(earlier) = named.insert(name.text.clone(), name.span) {
                self.redeclared(&name, earlier);
            }
            self.program.claims.push(Claim { name: name.text, kind });
        }
    }

    /// The automaton of a `never`, `trace` or `notrace` block.
    fn property_automaton(&mut self, owner: Owner, body: &ast::Block) -> ir::Automaton {
        self.owner = owner;
        self.names.open_scope();
        let (automaton, _) = Body::lower(self, body);
        self.names.close_scope();
        automaton
    }

    fn formula(&mut self, formula: &Formula<ast::Expr>) -> Formula<CommandId> {
        self.owner = Owner::Claim;
        // Equal propositions must be one, or the automaton could not tell that `p && !p` is false.
        let mut known = HashMap::new();
        formula.map(|proposition| {
            let id = self.proposition(proposition);
            *known.entry(self.program.command(id).statements.clone()).or_insert(id)
        })
    }

    /// A command that is executable exactly where `condition` holds.
    fn proposition(&mut self, condition: &ast::Expr) -> CommandId {
        let statements = vec![Statement::Guard(self.pure_expr(condition))];
        let text = self.program.sources.slice(condition.span).into();
        self.program.add_command(Command { statements, span: condition.span, text })
    }

    /// Takes `cost` from [`limits::EXPANSION`], and gives whether there was that much left.
    fn afford(&mut self, cost: usize, span: Span) -> bool {
        let before = self.expansion;
        self.expansion = before.saturating_add(cost);
        if before <= limits::EXPANSION && self.expansion > limits::EXPANSION {
            self.diagnostics
                .error(span, format!("spelt out, the model grows to more than {} items here", limits::EXPANSION))
                .help("look for a large record that is sent or passed often, or a long escape around a long block");
        }
        self.expansion <= limits::EXPANSION
    }

    /// The checks that need to know all the channels.
    fn check_features(&mut self) {
        self.report_miscounts();
        if let (Some(span), false) = (self.prescan.priority, self.program.priorities) {
            self.diagnostics.error(span, "priorities are not recorded, because the model itself never uses them");
        }
        if self.program.has_rendezvous() {
            for (span, what) in [(self.prescan.priority, "priorities"), (self.prescan.enabled, "`enabled`")] {
                if let Some(span) = span {
                    self.diagnostics.error(span, format!("a model with a rendezvous channel cannot use {what}"));
                }
            }
        }
    }

    fn check_initial_state(&mut self) {
        let (mut processes, mut size) = (0, self.program.globals.image.len() as u32);
        for proctype in &self.program.proctypes {
            processes += proctype.active;
            size += proctype.active * proctype.locals.image.len() as u32;
            let message = if processes > limits::PROCESSES {
                format!("with this proctype the model starts more than {} processes", limits::PROCESSES)
            } else if size > limits::STATE_SIZE {
                format!("with this proctype the initial state takes more than {} bytes", limits::STATE_SIZE)
            } else {
                continue;
            };
            self.diagnostics.error(proctype.span, message);
            return;
        }
        if processes == 0 && !self.diagnostics.has_errors() {
            let span = self.program.proctypes.first().map(|proctype| proctype.span).unwrap_or_default();
            self.diagnostics.error(span, "the model starts no process").help("add an `active proctype` or `init`");
        }
    }

    fn redeclared(&mut self, name: &ast::Name, earlier: Span) {
        let error = self.diagnostics.error(name.span, format!("`{}` is declared twice", name.text));
        error.help("rename one of them");
        if earlier != Span::default() {
            error.related(earlier, "first declared here");
        }
    }
}
