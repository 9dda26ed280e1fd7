//! Whether the processes of some proctypes can be exchanged without anything noticing.
//!
//! Exchanging two processes gives each the other's pid. That maps steps to steps unless the model looks at a pid, which
//! is what is refused here. A pid that an initialiser has copied is just data, and goes along with its process.
//!
//! Only the youngest process can exit, so where such processes can finish, an exchange also changes which of the
//! finished ones linger. Two states then have the same runs but for the exits in them, provided that nothing can tell a
//! process that lingers from one that is gone, and that none is started any more, since its pid would show it.

use super::{CommandId, Expr, Proctype, ProctypeId, Program, Statement, Turn};
use crate::{BinaryOp, Diagnostics, Span};

/// What may be exchanged in a [`Program`].
#[derive(Clone, Debug)]
pub struct Symmetry {
    /// By proctype.
    roles: Vec<Role>,
    /// Whether `_nr_pr` is 1 in the same states, whichever processes linger.
    keeps_solitude: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Role {
    is_symmetric: bool,
    /// Whether an exchange can change when its processes exit.
    may_linger: bool,
}

impl Program {
    /// The symmetry among the processes of each of `proctypes`. What breaks it is an error in `diagnostics`.
    pub fn symmetry(&self, proctypes: &[ProctypeId], diagnostics: &mut Diagnostics) -> Symmetry {
        let symmetry = Symmetry::of(self, proctypes);
        let names = Vec::from_iter(proctypes.iter().map(|&id| &*self.proctype(id).name)).join("` and `");
        let mut refuse = |span: Span, cause: &str| {
            diagnostics.error(span, format!("the processes of `{names}` are not symmetric: {cause}"));
        };
        for (proctype, role) in self.proctypes.iter().zip(&symmetry.roles) {
            if let Some(cause) = role.declaration_flaw(self, proctype) {
                refuse(proctype.span, cause);
            }
            let steps = proctype.automaton.edges().map(|edge| edge.command).chain(proctype.provided);
            let initialisers = proctype.locals.initialisers.iter().map(|&command| (command, false));
            for (command, pid_varies) in steps.map(|command| (command, role.is_symmetric)).chain(initialisers) {
                if let Some(cause) = symmetry.flaw(self, command, pid_varies) {
                    refuse(self.command(command).span, cause);
                }
            }
        }
        for edge in self.trace.iter().flat_map(|block| block.automaton.edges()) {
            if let Some(cause) = symmetry.flaw(self, edge.command, true) {
                refuse(self.command(edge.command).span, cause);
            }
        }
        symmetry
    }

    /// For each location of `proctype`, whether a process that is there can still start another.
    pub fn prolific_locations(&self, proctype: &Proctype) -> Vec<bool> {
        let locations = &proctype.automaton.locations;
        let (mut sources, mut pending) = (vec![Vec::new(); locations.len()], Vec::new());
        for (source, location) in locations.iter().enumerate() {
            for edge in &location.edges {
                if let Some(target) = edge.target {
                    sources[target.0 as usize].push(source);
                }
                if self.starts_process(edge.command) {
                    pending.push(source);
                }
            }
        }
        let mut prolific = vec![false; locations.len()];
        while let Some(location) = pending.pop() {
            prolific[location] = true;
            pending.append(&mut sources[location]);
        }
        prolific
    }
}

impl Symmetry {
    fn of(program: &Program, symmetric: &[ProctypeId]) -> Self {
        let can_end = |proctype: &Proctype| proctype.automaton.edges().any(|edge| edge.target.is_none());
        let ending: Vec<_> = symmetric.iter().filter(|&&id| can_end(program.proctype(id))).collect();
        let role = |((id, proctype), is_started): ((u32, &Proctype), bool)| {
            // A process that is older than every symmetric one that can end exits only after them all.
            let is_elder = !is_started && ending.iter().all(|it| id < it.0 || program.proctype(**it).active == 0);
            let may_linger = !ending.is_empty() && can_end(proctype) && !is_elder;
            Role { is_symmetric: symmetric.contains(&ProctypeId(id)), may_linger }
        };
        let roles: Vec<_> = (0..).zip(&program.proctypes).zip(program.started()).map(role).collect();

        let proctypes = || program.proctypes.iter().zip(&roles);
        let eldest_stays = proctypes().find(|(it, _)| it.active > 0).is_none_or(|(_, role)| !role.is_symmetric);
        let keeps_solitude = eldest_stays && !proctypes().any(|(it, role)| role.may_linger && exits_in_atomic(it));
        Self { roles, keeps_solitude }
    }

    /// Whether the processes of `proctype` are exchanged.
    pub fn exchanges(&self, proctype: ProctypeId) -> bool {
        self.roles[proctype.0 as usize].is_symmetric
    }

    /// Whether an exchange can change what is at the pid of a process of `proctype`.
    pub fn blurs(&self, proctype: ProctypeId) -> bool {
        let role = self.roles[proctype.0 as usize];
        role.is_symmetric || role.may_linger
    }

    /// Whether an exchange can change when processes exit.
    pub fn moves_exits(&self) -> bool {
        self.roles.iter().any(|role| role.may_linger)
    }

    /// Whether `command`, which belongs to a property, does the same after an exchange.
    pub fn is_kept_by(&self, program: &Program, command: CommandId) -> bool {
        self.flaw(program, command, true).is_none()
    }

    /// Why `command` may do something else after an exchange.
    fn flaw(&self, program: &Program, command: CommandId, pid_varies: bool) -> Option<&'static str> {
        let mut pending = Vec::new();
        for statement in &program.command(command).statements {
            // A trace prints what the true run does.
            let is_only_printed = |it: &&Expr| matches!(statement, Statement::Print { .. }) && it.is_harmless();
            pending.extend(statement.operands().into_iter().filter(|it| !is_only_printed(it)));
        }
        while let Some(part) = pending.pop() {
            let remote = match *part {
                Expr::Pid if pid_varies => return Some("`_pid` tells them apart"),
                Expr::Process(..) => return Some("`enabled` and `pc_value` ask about one of them by its pid"),
                Expr::ProcessCount if self.moves_exits() => {
                    return Some("`_nr_pr` shows the order of their exits, unless an elder process compares it with 1");
                }
                _ if self.keeps_solitude && tests_solitude(part) => continue,
                Expr::FirstPid(proctype) | Expr::RemoteLoad { proctype, .. } => Some(proctype),
                Expr::RemoteLabel { label, .. } => Some(program.labels[label.0 as usize].0),
                _ => None,
            };
            match remote {
                Some(proctype) if self.exchanges(proctype) => return Some("a remote reference picks out one of them"),
                Some(proctype) if self.blurs(proctype) => return Some("a remote reference shows the order of exits"),
                _ => pending.extend(part.operands()),
            }
        }
        None
    }
}

impl Role {
    /// Why the declaration of `proctype`, which has this role, breaks the symmetry.
    fn declaration_flaw(self, program: &Program, proctype: &Proctype) -> Option<&'static str> {
        let has_channels = !proctype.locals.channels.is_empty();
        let flaws = [
            (self.is_symmetric && program.last.is_some(), "`_last` tells them apart"),
            (self.is_symmetric && program.priorities, "the model has priorities"),
            (self.is_symmetric && has_channels, "their own channels are numbered by pid"),
            (self.may_linger && has_channels, "the order in which they exit decides how long these channels last"),
            (self.may_linger && proctype.provided.is_some(), "`provided` can change the order of their exits"),
        ];
        flaws.into_iter().find_map(|(applies, cause)| applies.then_some(cause))
    }
}

/// Whether a process can finish and exit in one step.
fn exits_in_atomic(proctype: &Proctype) -> bool {
    let held = proctype.automaton.edges().filter(|edge| edge.turn != Turn::Yield).filter_map(|edge| edge.target);
    held.flat_map(|location| &proctype.automaton.locations[location.0 as usize].edges).any(|edge| edge.target.is_none())
}

/// Whether `expr` only asks if more than one process is left, as in `_nr_pr == 1`.
fn tests_solitude(expr: &Expr) -> bool {
    use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
    let Expr::Binary(op, operands) = expr else { return false };
    matches!(
        (op, &**operands),
        (Eq | Ne | Le | Gt, [Expr::ProcessCount, Expr::Constant(1)])
            | (Eq | Ne | Ge | Lt, [Expr::Constant(1), Expr::ProcessCount])
            | (Lt | Ge, [Expr::ProcessCount, Expr::Constant(2)])
    )
}
