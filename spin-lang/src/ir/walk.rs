//! The parts of statements and expressions, for analyses that treat most of them alike.

use super::{Capture, Captured, Cell, Expr, Pattern, Receive, Statement};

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

    pub(crate) fn size(&self) -> usize {
        self.parts().count()
    }
}

impl Cell {
    fn operands(&self) -> impl Iterator<Item = &Expr> {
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
