//! What each Promela process can do from each of its locations.
//!
//! A proctype is analysed once for each *instance*: its pid and the locals that it never assigns, as far as they choose
//! array elements and channels. So `flag[_pid]` is one variable, and a channel parameter is one channel.

use std::collections::BTreeMap;
use std::sync::Arc;

use spin_lang::ir::{self, CommandId, Expr, ProctypeId, Program, Scope, Statement, Turn, Width};

use super::exits;
use super::resources::{Catalogue, Constants, Resource, Wait};
use crate::machine::dependencies::{Dependencies, Footprint, Resources};
use crate::machine::visibility::Visibility;

/// The most scalars that the statements of a program may reach, added up. Each instance goes through them all.
const MAX_REACH: usize = 1 << 21;

/// The part of the analysis that holds for all instances.
pub(super) struct Analysis {
    program: Arc<Program>,
    catalogue: Catalogue,
    /// What the property looks at.
    visibility: Footprint,
    /// By proctype.
    pub(super) identities: Vec<Identity>,
    /// By proctype, all that a new process and its descendants may ever do.
    lives: Vec<Footprint>,
    /// Whether a receiver may hand the turn on by another rendezvous, so that the sender moves twice in one step.
    has_relays: bool,
    /// Whether it makes no difference when a finished process exits.
    has_unseen_exits: bool,
}

/// What tells the instances of a proctype apart.
#[derive(Default)]
pub(super) struct Identity {
    pub(super) has_pid: bool,
    /// The offset and width of each local.
    pub(super) locals: BTreeMap<u32, Width>,
}

/// What a process may read and write by the edges of one location.
#[derive(Default)]
struct Accesses {
    /// As the first move of a step.
    first: Footprint,
    /// In the middle of an `atomic` run.
    held: Footprint,
    waits: Vec<Wait>,
    /// The lives of the processes that it starts.
    offspring: Footprint,
}

impl Analysis {
    pub(super) fn new(program: Arc<Program>, property: &Visibility, is_kept: impl Fn(u32) -> bool) -> Self {
        let (watched, marks) = (&property.commands, property.marks);
        let commands: Vec<_> = program.proctypes.iter().flat_map(commands).chain(watched.iter().copied()).collect();
        let catalogue = Catalogue::new(&program, &commands, marks, is_kept);
        let statements = watched.iter().flat_map(|&command| &program.command(command).statements);
        let visibility = statements.map(|it| catalogue.data(&program, it, &Expr::constant)).sum::<Footprint>()
            | Footprint::writing(catalogue.bits([Resource::Marks]));
        let identities = program.proctypes.iter().map(|proctype| Identity::of(&program, proctype)).collect();
        let lives = vec![Footprint::default(); program.proctypes.len()];
        let has_unseen_exits = property.sees_values.is_none() && exits::are_unseen(&program, watched);
        let mut analysis =
            Self { program, catalogue, visibility, identities, lives, has_relays: false, has_unseen_exits };
        analysis.catalogue.inspected = analysis.inspected_listeners();

        let is_relay = |edge: &ir::Edge| edge.turn != Turn::Yield && analysis.hears(edge, &Expr::constant) != 0;
        analysis.has_relays = analysis.program.proctypes.iter().any(|it| it.automaton.edges().any(is_relay));
        let started: Vec<_> = commands.iter().flat_map(|&command| analysis.starts(command)).collect();
        let started: indexmap::IndexSet<_> = started.into_iter().collect();
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &id in &started {
                let life = analysis.table(id, &Expr::constant)[0].0.future;
                has_grown |= std::mem::replace(&mut analysis.lives[id.0 as usize], life) != life;
            }
        }
        analysis
    }

    /// The listeners of the channels on which it matters *when* a receiver gets ready.
    ///
    /// It does to a send that has an `else`, and to one within `atomic`, whose turn lapses if nobody listens. But if all that
    /// comes before the send is one private statement, that could as well have been put off until the send succeeds. The
    /// sender then listens for longer where it stands, so the same must have been shown of those channels first.
    fn inspected_listeners(&self) -> Resources {
        let (mut inspected, mut lapses) = (0, Vec::new());
        for (id, proctype) in (0..).map(ProctypeId).zip(&self.program.proctypes) {
            let (locations, held) = (&proctype.automaton.locations, held_locations(proctype));
            let offers = |it: &ir::ControlLocation| {
                it.edges.iter().fold(0, |all, edge| all | self.offers(edge, &Expr::constant))
            };
            for (location, is_held) in locations.iter().zip(held) {
                inspected |= if inspects(proctype, location) { offers(location) } else { 0 };
                let hears = location.edges.iter().fold(0, |all, edge| all | self.hears(edge, &Expr::constant));
                for edge in location.edges.iter().filter(|edge| edge.turn != Turn::Yield) {
                    let Some(target) = edge.target.map(|target| &locations[target.0 as usize]) else { continue };
                    match offers(target) {
                        0 => {}
                        offered if is_held || is_ranked(proctype, location) || target.edges.len() > 1 => {
                            inspected |= offered
                        }
                        offered if self.is_private(id, location, edge) => lapses.push((offered, hears)),
                        offered => inspected |= offered,
                    }
                }
            }
        }
        loop {
            let (in_doubt, count) = (lapses.iter().fold(inspected, |all, (offered, _)| all | offered), lapses.len());
            lapses.retain(|(_, hears)| hears & in_doubt != 0);
            if lapses.len() == count {
                return in_doubt;
            }
        }
    }

    /// Whether `edge` does the same whenever it is taken, and neither a process nor the property can tell that it has been.
    fn is_private(&self, id: ProctypeId, location: &ir::ControlLocation, &edge: &ir::Edge) -> bool {
        let alone = ir::ControlLocation { edges: vec![edge], ..location.clone() };
        let mut guards = self.program.proctype(id).provided.into_iter().chain([edge.command]);
        self.at_location(id, &alone, &Expr::constant).first.touches == 0
            && !guards.any(|command| self.program.parts(command).any(|part| *part == Expr::Timeout))
    }

    /// The dependencies from each location for the process `pid` of `state`, whose locals lie at `base`.
    pub(super) fn instance(
        &self,
        id: ProctypeId,
        pid: usize,
        state: &[u8],
        base: usize,
    ) -> Vec<(Dependencies, Vec<Wait>)> {
        let process = LiveProcess { analysis: self, identity: &self.identities[id.0 as usize], pid, state, base };
        self.table(id, &|expr| process.value(expr))
    }

    /// For each location of a proctype, its dependencies, and the conditions under which it depends on more.
    fn table(&self, id: ProctypeId, constants: Constants<'_>) -> Vec<(Dependencies, Vec<Wait>)> {
        let automaton = &self.program.proctype(id).automaton;
        let (locations, order) = (&automaton.locations, automaton.postorder());
        let mut all_accesses: Vec<_> =
            locations.iter().map(|location| self.at_location(id, location, constants)).collect();

        // A step goes on past an edge that keeps the turn, and past an offer if the turn may come back.
        let goes_on =
            |edge: &&ir::Edge| edge.turn != Turn::Yield || self.has_relays && self.offers(edge, constants) != 0;
        let onward = |location: usize| locations[location].edges.iter().filter(goes_on).filter_map(|edge| edge.target);
        let held = spread(all_accesses.iter().map(|it| it.held).collect(), &order, onward);
        let now = |location: usize| {
            all_accesses[location].first | onward(location).map(|target| held[target.0 as usize]).sum()
        };
        let now: Vec<_> = (0..locations.len()).map(now).collect();
        let future = now.iter().zip(&all_accesses).map(|(&now, accesses)| now | accesses.offspring).collect();
        let future = spread(future, &order, |location| locations[location].edges.iter().filter_map(|edge| edge.target));

        let mut table: Vec<(Dependencies, _)> = vec![Default::default(); locations.len()];
        let is_held = held_locations(self.program.proctype(id));
        let exit = Footprint::reading(self.catalogue.bits([Resource::Processes]));
        for (remaining, &index) in (1..).zip(&order) {
            let (edges, accesses) = (&locations[index].edges, &mut all_accesses[index]);
            let is_done = edges.iter().all(|edge| edge.target.is_none());
            let exits_unseen = is_done && self.has_unseen_exits && now[index] == exit;
            let may_lapse_unseen = |edge| self.offers(edge, constants) & !self.catalogue.inspected != 0;
            // The locations that rank lower have their entries already.
            let loops = |edge: &ir::Edge| {
                edge.target.is_some_and(|target| table[target.0 as usize].0.remaining == 0)
                    && edge.turn == Turn::Yield
                    && self.offers(edge, constants) == 0
                    && self.starts(edge.command).next().is_none()
            };
            let dependencies = Dependencies {
                is_exposed: false,
                is_loose: exits_unseen || is_held[index] && edges.iter().any(may_lapse_unseen),
                now: if exits_unseen { Footprint::default() } else { now[index] },
                wake: self.wake(id, edges, accesses, constants),
                future: future[index],
                is_visible: now[index].conflicts(self.visibility),
                listens: edges.iter().any(|edge| self.hears(edge, constants) != 0),
                is_done,
                remaining,
                only_loops: edges.iter().all(loops),
            };
            table[index] = (dependencies, std::mem::take(&mut accesses.waits));
        }
        table
    }

    /// Only the first statement of a command can block, so a blocked process depends on no more than what those read.
    fn wake(&self, id: ProctypeId, edges: &[ir::Edge], accesses: &Accesses, constants: Constants<'_>) -> Footprint {
        if edges.iter().any(|edge| edge.target.is_none()) {
            // It may be waiting for a younger process to end.
            return accesses.first | Footprint::writing(self.catalogue.bits([Resource::Processes]));
        }
        let guards = edges.iter().map(|edge| edge.command).chain(self.program.proctype(id).provided);
        let wake = guards.filter_map(|command| self.program.command(command).statements.first()).map(|guard| {
            let (channel, _) = self.catalogue.transfer(guard, true, constants);
            let data = self.catalogue.data(&self.program, guard, constants);
            // What a guard "writes" is what it watches. What a receive stores is included, which does no harm.
            data | Footprint::reading(channel.touches)
        });
        // A guard may start a process, and be false.
        wake.sum::<Footprint>() | accesses.first.within(Footprint::writing(self.catalogue.bits([Resource::Processes])))
    }

    fn at_location(&self, id: ProctypeId, location: &ir::ControlLocation, constants: Constants<'_>) -> Accesses {
        let (Self { program, catalogue, .. }, proctype) = (self, self.program.proctype(id));
        let inspects = inspects(proctype, location);
        let (mut accesses, mut common) = (Accesses::default(), Footprint::default());
        for command in location.edges.iter().map(|edge| edge.command).chain(proctype.provided) {
            for statement in &program.command(command).statements {
                common |= catalogue.data(program, statement, constants);
                if statement.targets(constants).iter().any(|(cell, _)| cell.scope == Scope::Local) {
                    common |= Footprint::reading(catalogue.bits([Resource::Locals(id)]));
                }
                let (first, wait) = catalogue.transfer(statement, inspects, constants);
                accesses.first |= first;
                accesses.held |= catalogue.transfer(statement, true, constants).0;
                accesses.waits.extend(wait.filter(|wait| !accesses.waits.contains(wait)));
            }
            for child in self.starts(command) {
                common |= self.birth(child);
                accesses.offspring |= self.lives[child.0 as usize];
            }
        }
        let processes = catalogue.bits([Resource::Processes]);
        for edge in &location.edges {
            let target = edge.target.map(|target| &proctype.automaton.locations[target.0 as usize]);
            common |= self.movement(id, Some(location), target, constants);
            if target.is_none() {
                // Only the youngest process can end, so two that do are never rivals, unless one could do something else.
                accesses.first |= if location.edges.len() == 1 {
                    Footprint::reading(processes)
                } else {
                    Footprint::writing(processes)
                };
                accesses.held |= Footprint::writing(processes);
            }
        }
        Accesses { first: accesses.first | common, held: accesses.held | common, ..accesses }
    }

    /// What others can see of a process going from one location to another, or starting, or ending.
    fn movement(
        &self,
        id: ProctypeId,
        source: Option<&ir::ControlLocation>,
        target: Option<&ir::ControlLocation>,
        constants: Constants<'_>,
    ) -> Footprint {
        let catalogue = &self.catalogue;
        let labels =
            source.into_iter().chain(target).flat_map(|location| &location.labels).map(|&it| Resource::Label(it));
        let is_marked = |location: Option<&ir::ControlLocation>| {
            location.zip(catalogue.marks).is_some_and(|(it, seen)| seen(it.marks))
        };
        let marks = (is_marked(source) != is_marked(target)).then_some(Resource::Marks);
        let listens =
            target.iter().flat_map(|location| &location.edges).fold(0, |all, edge| all | self.hears(edge, constants));
        let mut footprint = Footprint::reading(catalogue.bits(labels.chain(marks)) | listens);
        if source.is_none() || target.is_none() {
            footprint |= Footprint::reading(catalogue.bits([Resource::Population(id)]));
            if !self.program.proctype(id).locals.channels.is_empty() {
                footprint |= catalogue.local_channels();
            }
        }
        footprint
    }

    /// What `run` does, up to the first location of the new process.
    fn birth(&self, id: ProctypeId) -> Footprint {
        let (Self { program, catalogue, .. }, proctype) = (self, self.program.proctype(id));
        let start = &proctype.automaton.locations[0];
        let statements = proctype.locals.initialisers.iter().flat_map(|&command| &program.command(command).statements);
        // It may accept a rendezvous before its parent's step is over, and an initialiser may start a process in turn.
        let is_eager = start.edges.iter().any(|edge| self.hears(edge, &Expr::constant) != 0);
        let is_parent = proctype.locals.initialisers.iter().any(|&command| self.starts(command).next().is_some());
        let order = if self.has_unseen_exits { Resource::Births } else { Resource::Processes };
        statements.map(|statement| catalogue.data(program, statement, &Expr::constant)).sum::<Footprint>()
            | Footprint::reading(catalogue.bits([Resource::Processes]))
            | Footprint::writing(catalogue.bits([order]))
            | self.movement(id, None, Some(start), &Expr::constant)
            | if is_eager { self.lives[id.0 as usize] } else { Footprint::default() }
            | if is_parent { Footprint::EVERYTHING } else { Footprint::default() }
    }

    fn starts(&self, command: CommandId) -> impl Iterator<Item = ProctypeId> {
        let parts = self.program.parts(command);
        parts.filter_map(|part| if let Expr::Run { proctype, .. } = part { Some(*proctype) } else { None })
    }

    /// The listeners of the channels on which `edge` may accept a rendezvous.
    fn hears(&self, edge: &ir::Edge, constants: Constants<'_>) -> Resources {
        match self.program.command(edge.command).statements.first() {
            Some(Statement::Receive { receive, .. }) => self.catalogue.listeners(&receive.channel, constants),
            _ => 0,
        }
    }

    /// The listeners of the channels on which `edge` may offer a rendezvous.
    fn offers(&self, edge: &ir::Edge, constants: Constants<'_>) -> Resources {
        match self.program.command(edge.command).statements.first() {
            Some(Statement::Send { channel, .. }) => self.catalogue.listeners(channel, constants),
            _ => 0,
        }
    }
}

/// Whether one edge of `location` being blocked changes what another does.
fn is_ranked(proctype: &ir::Proctype, location: &ir::ControlLocation) -> bool {
    proctype.deterministic || location.edges.iter().any(|edge| edge.precedence != ir::Precedence::default())
}

/// Whether being blocked at `location` may mean more than waiting.
pub(super) fn inspects(proctype: &ir::Proctype, location: &ir::ControlLocation) -> bool {
    is_ranked(proctype, location) || location.edges.iter().any(|edge| edge.in_d_step)
}

/// For each location, whether a process may hold the turn there.
pub(super) fn held_locations(proctype: &ir::Proctype) -> Vec<bool> {
    let mut held = vec![false; proctype.automaton.locations.len()];
    let edges = proctype.automaton.edges().filter(|edge| edge.turn != Turn::Yield);
    edges.filter_map(|edge| edge.target).for_each(|target| held[target.0 as usize] = true);
    held
}

/// Every command that a process of `proctype` may run.
pub(super) fn commands(proctype: &ir::Proctype) -> impl Iterator<Item = CommandId> {
    let edges = proctype.automaton.edges().map(|edge| edge.command);
    edges.chain(proctype.provided).chain(proctype.locals.initialisers.iter().copied())
}

/// Whether analysing `program` would take too long, as it does where many statements index a huge array.
pub(super) fn is_too_large(program: &Program) -> bool {
    let statements = program.proctypes.iter().flat_map(commands).flat_map(|it| &program.command(it).statements);
    let elements = |cell: &ir::Cell| cell.indices.iter().map(|index| index.length as usize).product::<usize>();
    let mut reach = 0;
    statements.flat_map(cells).any(|cell| {
        reach += elements(cell);
        reach > MAX_REACH
    })
}

/// The cells that `statement` loads or stores in.
fn cells(statement: &Statement) -> impl Iterator<Item = &ir::Cell> {
    let parts = statement.operands().into_iter().flat_map(Expr::parts);
    let loads = parts.filter_map(|part| if let Expr::Load(cell) = part { Some(cell) } else { None });
    loads.chain(statement.targets(|_| Some(0)).into_iter().map(|(cell, _)| cell))
}

/// Adds to the footprint of each location those of all the locations that `onward` leads to from it.
fn spread<I: Iterator<Item = ir::LocationId>>(
    mut footprints: Vec<Footprint>,
    order: &[usize],
    onward: impl Fn(usize) -> I,
) -> Vec<Footprint> {
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for &location in order {
            let all = footprints[location] | onward(location).map(|target| footprints[target.0 as usize]).sum();
            has_grown |= std::mem::replace(&mut footprints[location], all) != all;
        }
    }
    footprints
}

impl Identity {
    fn of(program: &Program, proctype: &ir::Proctype) -> Self {
        let edges = proctype.automaton.edges().map(|edge| edge.command);
        let statements = edges.chain(proctype.provided).flat_map(|command| &program.command(command).statements);
        let mut identity = Self::default();
        for part in statements.clone().flat_map(addresses).flat_map(Expr::parts) {
            match part {
                Expr::Pid => identity.has_pid = true,
                Expr::Load(cell) if cell.scope == Scope::Local && cell.indices.is_empty() => {
                    identity.locals.insert(cell.offset, cell.scalar.width);
                }
                _ => {}
            }
        }
        for (_, offsets) in statements.flat_map(|it| it.targets(|_| None)).filter(|it| it.0.scope == Scope::Local) {
            for offset in &offsets {
                identity.locals.remove(offset);
            }
        }
        identity
    }
}

/// The expressions in `statement` that choose a channel or an element of a global array.
fn addresses(statement: &Statement) -> Vec<&Expr> {
    let globals = cells(statement).filter(|cell| cell.scope == Scope::Global);
    let indices = globals.flat_map(|cell| &cell.indices).map(|it| &it.value);
    let looked_at = statement.operands().into_iter().flat_map(Expr::parts).filter_map(|part| match part {
        Expr::Channel(_, channel) => Some(&**channel),
        Expr::Poll(poll) => Some(&poll.channel),
        _ => None,
    });
    let used = match statement {
        Statement::Send { channel, .. } => Some(channel),
        Statement::Receive { receive, .. } => Some(&receive.channel),
        _ => None,
    };
    indices.chain(looked_at).chain(used).collect()
}

/// A process in some state.
struct LiveProcess<'a> {
    analysis: &'a Analysis,
    identity: &'a Identity,
    pid: usize,
    state: &'a [u8],
    base: usize,
}

impl LiveProcess<'_> {
    /// The value of `expr`, if it depends only on the identity and on globals that nothing assigns.
    fn value(&self, expr: &Expr) -> Option<i32> {
        match expr {
            Expr::Constant(value) => Some(*value),
            Expr::Pid => self.identity.has_pid.then_some(self.pid as i32),
            Expr::Unary(op, operand) => Some(op.apply(self.value(operand)?)),
            Expr::Binary(op, operands) => op.apply(self.value(&operands[0])?, self.value(&operands[1])?),
            Expr::Conditional(parts) => self.value(&parts[if self.value(&parts[0])? != 0 { 1 } else { 2 }]),
            Expr::Load(cell) => {
                let [offset] = cell.offsets(|index| self.value(index))[..] else { return None };
                let base = match cell.scope {
                    Scope::Global if !self.analysis.catalogue.assigned.contains(&offset) => 0,
                    Scope::Local if self.identity.locals.contains_key(&offset) => self.base,
                    _ => return None,
                };
                Some(cell.scalar.width.load(self.state, base + offset as usize))
            }
            _ => None,
        }
    }
}
