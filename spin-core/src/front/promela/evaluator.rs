//! Compiles commands to closures, for models that are loaded at run time.
//!
//! PERF: a call costs more than most operators, so constants and plain variables are not closures of their own. Each
//! closure is compiled for the shapes of its operands, and `k < 4` or `x = y` is a single call. Without that, a
//! search whose steps read too much for the transition cache takes 12% longer.

use std::sync::Arc;

use spin_lang::BinaryOp;
use spin_lang::ir::{Cell, Command, Expr, Index, Pattern, Receive, Scope, Statement, Width};

use super::condition::{self, Interval};
use crate::machine::frame::channel::Message;
use crate::machine::frame::{Code, Frame, Outcome};

pub(super) type Value = Box<dyn Fn(&mut Frame) -> i32 + Send + Sync>;
type Effect = Box<dyn Fn(&mut Frame) + Send + Sync>;

/// An expression whose shape is known when the closure around it is compiled.
trait Operand: Send + Sync + 'static {
    fn get(&self, frame: &mut Frame) -> i32;
}

impl Operand for i32 {
    #[inline(always)]
    fn get(&self, _: &mut Frame) -> i32 {
        *self
    }
}

struct Variable<const INT: bool>(Scope, usize);

impl<const INT: bool> Operand for Variable<INT> {
    #[inline(always)]
    fn get(&self, frame: &mut Frame) -> i32 {
        frame.load(self.0, self.1, if INT { Width::Int } else { Width::Byte })
    }
}

impl Operand for Value {
    #[inline(always)]
    fn get(&self, frame: &mut Frame) -> i32 {
        self(frame)
    }
}

/// An operand of any shape, for where a branch costs less than the copies of the code would.
enum Shape {
    Constant(i32),
    Byte(Variable<false>),
    Int(Variable<true>),
    Other(Value),
}

/// Compiles `$body` once for each shape that `$name` can have.
macro_rules! specialise {
    ($name:ident = $shape:expr => $body:expr) => {
        match $shape {
            Shape::Constant($name) => $body,
            Shape::Byte($name) => $body,
            Shape::Int($name) => $body,
            Shape::Other($name) => $body,
        }
    };
}

impl Operand for Shape {
    #[inline(always)]
    fn get(&self, frame: &mut Frame) -> i32 {
        specialise!(operand = self => operand.get(frame))
    }
}

fn shape(expr: &Expr) -> Shape {
    match expr {
        Expr::Constant(value) => Shape::Constant(*value),
        Expr::Load(Cell { scope, offset, indices, scalar }) if indices.is_empty() => match scalar.width {
            Width::Byte => Shape::Byte(Variable(*scope, *offset as usize)),
            Width::Int => Shape::Int(Variable(*scope, *offset as usize)),
            Width::Short => Shape::Other(value(expr)),
        },
        _ => Shape::Other(value(expr)),
    }
}

pub(super) fn compile(command: &Command) -> Code {
    if let [Statement::Assign(cell, value)] = &command.statements[..]
        && cell.indices.is_empty()
    {
        let Cell { scope, offset, scalar, .. } = *cell;
        return specialise!(value = shape(value) => closure(move |frame| {
            let value = value.get(frame);
            frame.store(scope, offset as usize, scalar, value);
            Outcome::Done
        }));
    }
    let Some((first, rest)) = command.statements.split_first() else { return Code::Skip };
    let effects = |statements: &[Statement]| statements.iter().map(effect).collect::<Box<[_]>>();
    match first {
        Statement::Guard(condition) => guard(condition, effects(rest)),
        Statement::Send { channel, sorted, fields } => send(channel, *sorted, fields),
        Statement::Receive { receive: wanted, keep } => receive(wanted, *keep, effects(rest)),
        Statement::Sent(wanted) => receive(wanted, false, effects(rest)),
        _ => guard(&Expr::Constant(1), effects(&command.statements)),
    }
}

fn closure(code: impl Fn(&mut Frame) -> Outcome + Send + Sync + 'static) -> Code {
    Code::Closure(Arc::new(code))
}

#[inline(always)]
fn finish(effects: &[Effect], frame: &mut Frame) -> Outcome {
    effects.iter().for_each(|effect| effect(frame));
    Outcome::Done
}

fn guard(condition: &Expr, effects: Box<[Effect]>) -> Code {
    let conjuncts = condition::terms(condition, BinaryOp::And);
    let (first, rest) = (Test::of(conjuncts[0]), conjuncts[1..].iter().copied().map(Test::of).collect::<Box<[_]>>());
    let Test { operand, range } = first;
    specialise!(operand = operand => closure(move |frame| {
        let holds = range.contains(operand.get(frame)) && rest.iter().all(|test| test.holds(frame));
        if holds { finish(&effects, frame) } else { Outcome::Blocked }
    }))
}

/// A condition in the form "the operand is in this range".
struct Test {
    operand: Shape,
    range: Interval,
}

impl Test {
    fn of(condition: &Expr) -> Self {
        let (operand, range) = condition::as_range(condition);
        Self { operand: shape(operand), range }
    }

    #[inline(always)]
    fn holds(&self, frame: &mut Frame) -> bool {
        self.range.contains(self.operand.get(frame))
    }
}

fn send(channel: &Expr, sorted: bool, fields: &[Expr]) -> Code {
    let (channel, fields) = (shape(channel), fields.iter().map(shape).collect::<Box<[_]>>());
    closure(move |frame| {
        let channel = channel.get(frame);
        let Some(queue) = frame.start_send(channel) else { return Outcome::Blocked };
        for field in &fields {
            let value = field.get(frame);
            frame.put(value);
        }
        frame.send(queue, sorted)
    })
}

/// The part of a receive or poll that looks for a message.
struct Wanted {
    channel: Shape,
    random: bool,
    fields: usize,
    matches: Box<[(usize, Shape)]>,
}

impl Wanted {
    fn of(receive: &Receive) -> Self {
        let matches = receive.fields.iter().enumerate().filter_map(|(index, field)| match field {
            Pattern::Match(value) => Some((index, shape(value))),
            Pattern::Store(_) | Pattern::Discard => None,
        });
        let (random, fields) = (receive.random, receive.fields.len());
        Self { channel: shape(&receive.channel), random, fields, matches: matches.collect() }
    }

    #[inline(always)]
    fn find(&self, frame: &mut Frame, queue: Option<crate::machine::frame::channel::Queue>) -> Option<Message> {
        frame.find(queue, self.random, |frame, message| {
            self.matches.iter().all(|(index, value)| {
                let value = value.get(frame);
                frame.has_field(message, *index, value)
            })
        })
    }
}

fn receive(receive: &Receive, keep: bool, effects: Box<[Effect]>) -> Code {
    let wanted = Wanted::of(receive);
    let stores = receive.fields.iter().enumerate().filter_map(|(index, field)| match field {
        Pattern::Store(cell) => Some((index, cell.scope, Address::of(cell), cell.scalar)),
        Pattern::Match(_) | Pattern::Discard => None,
    });
    let stores: Box<[_]> = stores.collect();
    closure(move |frame| {
        let channel = wanted.channel.get(frame);
        let queue = frame.queue(channel, wanted.fields, keep);
        let Some(message) = wanted.find(frame, queue) else { return Outcome::Blocked };
        for (index, scope, address, scalar) in &stores {
            let offset = address.get(frame);
            frame.store(*scope, offset, *scalar, frame.field(message, *index));
        }
        frame.finish_receive(message, keep);
        finish(&effects, frame)
    })
}

/// The offset of a cell in its segment.
struct Address {
    offset: usize,
    indices: Box<[(Shape, u32, usize)]>,
}

impl Address {
    fn of(cell: &Cell) -> Self {
        let index = |Index { value, length, stride }: &Index| (shape(value), *length, *stride as usize);
        Self { offset: cell.offset as usize, indices: cell.indices.iter().map(index).collect() }
    }

    #[inline(always)]
    fn get(&self, frame: &mut Frame) -> usize {
        self.indices.iter().fold(self.offset, |offset, (index, length, stride)| {
            let index = index.get(frame);
            offset + frame.index(index, *length) * stride
        })
    }
}

fn effect(statement: &Statement) -> Effect {
    match statement {
        Statement::Assign(cell, value) => assign(cell, value),
        Statement::Fill { first, count, value } => {
            let (Cell { scope, offset, scalar, .. }, count, value) = (first.clone(), *count, shape(value));
            Box::new(move |frame| {
                let value = value.get(frame);
                frame.fill(scope, offset as usize, scalar, count as usize, value);
            })
        }
        Statement::Evaluate(value) => {
            let value = shape(value);
            Box::new(move |frame| _ = value.get(frame))
        }
        Statement::Assert(condition) => {
            let test = Test::of(condition);
            Box::new(move |frame| {
                let holds = test.holds(frame);
                frame.assert(holds.into());
            })
        }
        Statement::Print { format, arguments } => {
            let (format, arguments): (_, Box<[_]>) =
                (format.clone(), arguments.iter().map(|(kind, value)| (*kind, shape(value))).collect());
            Box::new(move |frame| {
                if frame.is_recording() {
                    let values: Vec<_> = arguments.iter().map(|(kind, value)| (*kind, value.get(frame))).collect();
                    frame.print(&format, &values);
                } else {
                    arguments.iter().for_each(|(_, value)| _ = value.get(frame));
                }
            })
        }
        Statement::SetPriority { pid, priority } => {
            let (pid, priority) = (shape(pid), shape(priority));
            Box::new(move |frame| {
                let (pid, priority) = (pid.get(frame), priority.get(frame));
                frame.set_priority(pid, priority);
            })
        }
        &Statement::Reserve { ref channel, end, offset } => {
            let channel = shape(channel);
            Box::new(move |frame| {
                let channel = channel.get(frame);
                frame.reserve(end, offset as usize, channel);
            })
        }
        Statement::Guard(_) | Statement::Send { .. } | Statement::Receive { .. } | Statement::Sent(_) => {
            unreachable!("only the first statement of a command can block")
        }
    }
}

fn assign(cell: &Cell, value: &Expr) -> Effect {
    let (scope, scalar, address) = (cell.scope, cell.scalar, Address::of(cell));
    if cell.indices.is_empty() && scalar.width == Width::Byte {
        let offset = address.offset;
        return specialise!(value = shape(value) => Box::new(move |frame| {
            let value = value.get(frame);
            frame.store(scope, offset, spin_lang::ir::Scalar { width: Width::Byte, ..scalar }, value);
        }));
    }
    specialise!(value = shape(value) => Box::new(move |frame| {
        let value = value.get(frame);
        let offset = address.get(frame);
        frame.store(scope, offset, scalar, value);
    }))
}

pub(super) fn value(expr: &Expr) -> Value {
    match *expr {
        Expr::Constant(value) => Box::new(move |_| value),
        Expr::Load(ref cell) => load(cell),
        Expr::Unary(op, ref operand) => apply(operand, move |_, value| op.apply(value)),
        Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), _) => {
            let tests: Box<[_]> = condition::terms(expr, op).into_iter().map(Test::of).collect();
            match op {
                BinaryOp::And => Box::new(move |frame| tests.iter().all(|test| test.holds(frame)).into()),
                _ => Box::new(move |frame| tests.iter().any(|test| test.holds(frame)).into()),
            }
        }
        Expr::Binary(op, ref operands) => binary(op, shape(&operands[0]), shape(&operands[1])),
        Expr::Conditional(ref parts) => {
            let (test, then, otherwise) = (Test::of(&parts[0]), shape(&parts[1]), shape(&parts[2]));
            Box::new(move |frame| if test.holds(frame) { &then } else { &otherwise }.get(frame))
        }
        Expr::Channel(query, ref channel) => apply(channel, move |frame, channel| frame.query(query, channel)),
        Expr::Poll(ref poll) => {
            let wanted = Wanted::of(poll);
            Box::new(move |frame| {
                let channel = wanted.channel.get(frame);
                let queue = frame.polled(channel, wanted.fields);
                wanted.find(frame, queue).is_some().into()
            })
        }
        Expr::OwnChannel(index) => Box::new(move |frame| frame.own_channel(index)),
        Expr::Run { proctype, ref arguments, ref priority } => {
            let (arguments, priority) =
                (arguments.iter().map(shape).collect::<Vec<_>>(), priority.as_deref().map(shape));
            Box::new(move |frame| {
                let arguments: Vec<_> = arguments.iter().map(|argument| argument.get(frame)).collect();
                let priority = priority.as_ref().map(|priority| priority.get(frame));
                frame.run(proctype, &arguments, priority)
            })
        }
        Expr::Pid => Box::new(|frame| frame.pid()),
        Expr::ProcessCount => Box::new(|frame| frame.process_count()),
        Expr::Timeout => Box::new(|frame| frame.timeout().into()),
        Expr::NonProgress => Box::new(|frame| frame.non_progress().into()),
        Expr::Process(query, ref pid) => apply(pid, move |frame, pid| frame.ask(query, pid)),
        Expr::FirstPid(proctype) => Box::new(move |frame| frame.first_pid(proctype)),
        Expr::RemoteLabel { ref pid, label } => apply(pid, move |frame, pid| frame.is_at(pid, label).into()),
        Expr::RemoteLoad { proctype, ref pid, ref cell } => {
            let (address, width) = (Address::of(cell), cell.scalar.width);
            apply(pid, move |frame, pid| {
                let offset = address.get(frame);
                frame.remote_load(proctype, pid, offset, width)
            })
        }
        Expr::Rust { .. } => unreachable!("a model with Rust in it is refused when it is loaded"),
    }
}

fn apply(operand: &Expr, operation: impl Fn(&mut Frame, i32) -> i32 + Send + Sync + 'static) -> Value {
    let operand = shape(operand);
    Box::new(move |frame| {
        let value = operand.get(frame);
        operation(frame, value)
    })
}

fn load(cell: &Cell) -> Value {
    let (scope, offset, width) = (cell.scope, cell.offset as usize, cell.scalar.width);
    if let [Index { value, length, stride: 1 }] = &cell.indices[..] {
        let length = *length;
        return specialise!(index = shape(value) => Box::new(move |frame| {
            let index = index.get(frame);
            let index = frame.index(index, length);
            frame.load(scope, offset + index, Width::Byte)
        }));
    }
    let address = Address::of(cell);
    Box::new(move |frame| {
        let offset = address.get(frame);
        frame.load(scope, offset, width)
    })
}

fn binary(op: BinaryOp, left: Shape, right: Shape) -> Value {
    macro_rules! each_operator {
        ($($op:ident)*) => {
            match op {
                $(BinaryOp::$op => specialise!(left = left => specialise!(right = right => Box::new(move |frame| {
                    let (left, right) = (left.get(frame), right.get(frame));
                    frame.binary(BinaryOp::$op, left, right)
                }))),)*
                BinaryOp::And | BinaryOp::Or => unreachable!("these are lazy"),
            }
        };
    }
    each_operator!(Add Sub Mul Div Rem Shl Shr BitAnd BitOr BitXor Eq Ne Lt Le Gt Ge)
}
