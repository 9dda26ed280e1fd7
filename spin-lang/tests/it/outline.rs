//! Prints a syntax tree on one line, so that a test can state the shape it expects.
//! A node is its name and its children in parentheses; the parts of a list are joined by spaces.

use spin_lang::ast::*;
use spin_lang::ltl::Formula;

pub(crate) trait Outline {
    fn outline(&self) -> String;
}

macro_rules! node {
    ($head:expr $(, $child:expr)*) => {{
        let children = [$($child.outline()),*];
        format!("{}({})", $head, children.into_iter().filter(|child| !child.is_empty()).collect::<Vec<_>>().join(" "))
    }};
}

fn flag(set: bool, name: &str) -> String {
    if set { name.to_owned() } else { String::new() }
}

impl Outline for String {
    fn outline(&self) -> String {
        self.clone()
    }
}

impl<T: Outline> Outline for [T] {
    fn outline(&self) -> String {
        self.iter().map(T::outline).collect::<Vec<_>>().join(" ")
    }
}

impl<T: Outline> Outline for Option<T> {
    fn outline(&self) -> String {
        self.as_slice().outline()
    }
}

impl Outline for Name {
    fn outline(&self) -> String {
        self.text.to_string()
    }
}

impl Outline for Item {
    fn outline(&self) -> String {
        match self {
            Self::Variables(variables) => variables.outline(),
            Self::Mtype { subtype, names } => node!("mtype", subtype, node!("", names)),
            Self::Typedef { name, fields } => node!("typedef", name, fields),
            Self::Proctype(proctype) => {
                let Proctype { name, active, deterministic, parameters, priority, provided, body } = &**proctype;
                let head = if *deterministic { "D_proctype" } else { "proctype" };
                node!(head, active, name, parameters, priority, provided, body)
            }
            Self::Never { name, body } => node!("never", name, body),
            Self::Trace { negated, body } => node!(if *negated { "notrace" } else { "trace" }, body),
            Self::Ltl { name, formula, .. } => node!("ltl", name, formula),
        }
    }
}

impl Outline for Variable {
    fn outline(&self) -> String {
        node!("var", flag(self.hidden, "hidden"), self.ty, self.name, self.length, self.initialiser)
    }
}

impl Outline for Type {
    fn outline(&self) -> String {
        match self {
            Self::Unsigned { width } => node!("Unsigned", width),
            Self::Mtype { subtype } => node!("Mtype", subtype),
            Self::Record(name) => name.outline(),
            basic => format!("{basic:?}"),
        }
    }
}

impl Outline for Initialiser {
    fn outline(&self) -> String {
        match self {
            Self::Value(value) => node!("=", value),
            Self::List(values) => node!("list", values),
            Self::Channel { capacity, fields } => node!("of", capacity, fields),
        }
    }
}

impl Outline for Block {
    fn outline(&self) -> String {
        format!("{{{}}}", self.statements.outline())
    }
}

impl Outline for Statement {
    fn outline(&self) -> String {
        self.labels.iter().map(|label| format!("{}:", label.text)).chain([self.kind.outline()]).collect()
    }
}

impl Outline for StatementKind {
    fn outline(&self) -> String {
        let options = |options: &[Vec<Statement>]| options.iter().map(|option| node!("", option)).collect::<Vec<_>>();
        match self {
            Self::Declare(variables) => variables.outline(),
            Self::Exclusive(_, channels) => node!("exclusive", channels),
            Self::Condition(condition) => condition.outline(),
            Self::Assign(target, value) => node!("set", target, value),
            Self::Send { channel, sorted, fields } => node!("send", flag(*sorted, "sorted"), channel, fields),
            Self::Receive { receive, keep } => node!("receive", flag(*keep, "keep"), receive),
            Self::Assert(condition) => node!("assert", condition),
            Self::Print { format, arguments } => node!("print", format!("{format:?}"), arguments),
            Self::SetPriority { pid, priority } => node!("set_priority", pid, priority),
            Self::Goto(label) => node!("goto", label),
            Self::Else | Self::Break | Self::Empty => format!("{self:?}"),
            Self::If(list) => node!("if", options(list)),
            Self::Do(list) => node!("do", options(list)),
            Self::For { variable, domain: Domain::Range(low, high), body } => node!("for", variable, low, high, body),
            Self::For { variable, domain: Domain::In(path), body } => node!("for_in", variable, path, body),
            Self::Select { variable, low, high } => node!("select", variable, low, high),
            Self::Atomic(body) => format!("atomic{}", body.outline()),
            Self::DStep(body) => format!("d_step{}", body.outline()),
            Self::Inline(body) => format!("inline{}", body.outline()),
            Self::Block(body) => body.outline(),
            Self::Unless { main, escape } => node!("unless", main, escape),
        }
    }
}

impl Outline for Receive {
    fn outline(&self) -> String {
        format!("{}{} {}", flag(self.random, "random "), self.channel.outline(), self.fields.outline())
    }
}

impl Outline for Pattern {
    fn outline(&self) -> String {
        match self {
            Self::Path(path) => path.outline(),
            Self::Value(value) => format!("={}", value.outline()),
        }
    }
}

impl Outline for Path {
    fn outline(&self) -> String {
        let segment = |Segment { name, index }: &Segment| match index {
            Some(index) => format!("{}[{}]", name.text, index.outline()),
            None => name.outline(),
        };
        self.segments.iter().map(segment).collect::<Vec<_>>().join(".")
    }
}

impl Outline for Expr {
    fn outline(&self) -> String {
        match &*self.kind {
            ExprKind::Constant(value) => value.to_string(),
            ExprKind::Path(path) => path.outline(),
            ExprKind::Unary(operator, operand) => node!(format!("{operator:?}"), operand),
            ExprKind::Binary(operator, left, right) => node!(format!("{operator:?}"), left, right),
            ExprKind::Conditional(condition, then, otherwise) => node!("cond", condition, then, otherwise),
            ExprKind::Channel(query, channel) => node!(format!("{query:?}"), channel),
            ExprKind::Poll(receive) => node!("poll", receive),
            ExprKind::Run { proctype, arguments, priority } => node!("run", proctype, node!("", arguments), priority),
            leaf @ (ExprKind::Timeout | ExprKind::NonProgress) => format!("{leaf:?}"),
            ExprKind::Enabled(pid) => node!("enabled", pid),
            ExprKind::PcValue(pid) => node!("pc_value", pid),
            ExprKind::GetPriority(pid) => node!("get_priority", pid),
            ExprKind::RemoteLabel { proctype, pid, label } => node!("at", proctype, pid, label),
            ExprKind::RemoteVariable { proctype, pid, variable } => node!("remote", proctype, pid, variable),
            ExprKind::Rust(identifiers) => node!("rust", identifiers),
        }
    }
}

/// A proposition is shown in angle brackets.
impl Outline for Formula<Expr> {
    fn outline(&self) -> String {
        match self {
            Self::Constant(value) => value.to_string(),
            Self::Proposition(proposition) => format!("<{}>", proposition.outline()),
            Self::Prefix(connective, operand) => node!(format!("{connective:?}"), operand),
            Self::Infix(connective, left, right) => node!(format!("{connective:?}"), left, right),
        }
    }
}
