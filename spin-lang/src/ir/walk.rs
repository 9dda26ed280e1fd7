//! The parts of commands, statements and expressions, for analyses that treat most of them alike.

use super::{Capture, Captured, Cell, CommandId, Expr, Pattern, Program, Receive, Statement};

impl Program {
    /// For each proctype, whether some `run` starts it.
    pub fn started(&self) -> Vec<bool> {
        let mut started = vec![false; self.proctypes.len()];
        for part in (0..self.commands.len() as u32).flat_map(|command| self.parts(CommandId(command))) {
            if let Expr::Run { proctype, .. } = part {
                started[proctype.0 as usize] = true;
            }
        }
        started
    }

    /// Every expression in `command`, at any depth.
    pub fn parts(&self, command: CommandId) -> impl Iterator<Item = &Expr> {
        self.command(command).statements.iter().flat_map(Statement::operands).flat_map(Expr::parts)
    }

    /// Whether `command` has a `run` in it.
    pub(super) fn starts_process(&self, command: CommandId) -> bool {
        self.parts(command).any(|part| matches!(part, Expr::Run { .. }))
    }
}

impl Statement {
    /// The expressions that it evaluates, the indices of the cells that it stores in among them.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Guard(value) | Self::Evaluate(value) | Self::Assert(value) | Self::Fill { value, .. } => vec![value],
            Self::Assign(cell, value) => cell.operands().chain([value]).collect(),
            Self::Send { channel, fields, .. } => fields.iter().chain([channel]).collect(),
            Self::Receive { receive, .. } | Self::Sent(receive) => receive.operands(),
            Self::Print { arguments, .. } => arguments.iter().map(|(_, value)| value).collect(),
            Self::SetPriority { pid, priority } => vec![pid, priority],
            Self::Reserve { channel, .. } => vec![channel],
        }
    }

    /// The cells that it stores in, each with the offsets that it may reach. See [`Cell::offsets`] for `value_of`.
    pub fn targets(&self, value_of: impl Fn(&Expr) -> Option<i32>) -> Vec<(&Cell, Vec<u32>)> {
        match self {
            Self::Assign(cell, _) => vec![(cell, cell.offsets(value_of))],
            Self::Fill { first, count, .. } => {
                vec![(first, (0..*count).map(|index| first.offset + index * first.scalar.width as u32).collect())]
            }
            Self::Receive { receive, .. } | Self::Sent(receive) => (receive.fields.iter())
                .filter_map(|field| if let Pattern::Store(cell) = field { Some(cell) } else { None })
                .map(|cell| (cell, cell.offsets(&value_of)))
                .collect(),
            _ => Vec::new(),
        }
    }
}

impl Expr {
    /// The expressions directly within it.
    pub fn operands(&self) -> Vec<&Self> {
        match self {
            Self::Constant(_)
            | Self::OwnChannel(_)
            | Self::Pid
            | Self::ProcessCount
            | Self::Timeout
            | Self::NonProgress
            | Self::FirstPid(_) => Vec::new(),
            Self::Load(cell) => cell.operands().collect(),
            Self::Unary(_, it) | Self::Channel(_, it) | Self::Process(_, it) | Self::RemoteLabel { pid: it, .. } => {
                vec![it]
            }
            Self::Binary(_, operands) => operands.iter().collect(),
            Self::Conditional(operands) => operands.iter().collect(),
            Self::Poll(receive) => receive.operands(),
            Self::Run { arguments, priority, .. } => arguments.iter().chain(priority.as_deref()).collect(),
            Self::RemoteLoad { pid, cell, .. } => cell.operands().chain([&**pid]).collect(),
            Self::Rust { captures, .. } => captures.iter().flat_map(|capture| capture.value.operands()).collect(),
        }
    }

    /// It and every expression within it, at any depth.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|part| pending.extend(part.operands())))
    }

    /// The parts whose values decide whether evaluating it faults or has an effect.
    pub(super) fn fallible_parts(&self) -> Vec<&Self> {
        use crate::BinaryOp::{Add, Mul, Sub};
        match self {
            Self::Load(_) => self.operands(),
            Self::Unary(..) | Self::Binary(Add | Sub | Mul, _) => {
                self.operands().into_iter().flat_map(Self::fallible_parts).collect()
            }
            _ if self.is_harmless() => Vec::new(),
            _ => vec![self],
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.parts().count()
    }
}

impl Cell {
    /// The offsets at which it may lie, given the `value_of` those of its indices that are known.
    pub fn offsets(&self, value_of: impl Fn(&Expr) -> Option<i32>) -> Vec<u32> {
        self.indices.iter().fold(vec![self.offset], |offsets, index| {
            let known = value_of(&index.value).map(i32::cast_unsigned).filter(|&value| value < index.length);
            let values = known.map_or(0..index.length, |value| value..value + 1);
            offsets.iter().flat_map(|offset| values.clone().map(move |value| offset + value * index.stride)).collect()
        })
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = &Expr> {
        self.indices.iter().map(|index| &index.value)
    }
}

impl Receive {
    fn operands(&self) -> Vec<&Expr> {
        let mut operands = vec![&self.channel];
        for field in &self.fields {
            match field {
                Pattern::Match(value) => operands.push(value),
                Pattern::Store(cell) => operands.extend(cell.operands()),
                Pattern::Discard => {}
            }
        }
        operands
    }
}

impl Captured {
    fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Scalar(_, value) => vec![value],
            Self::Array(elements) => elements.iter().flat_map(Self::operands).collect(),
            Self::Record(fields) => fields.iter().flat_map(|Capture { value, .. }| value.operands()).collect(),
        }
    }
}
