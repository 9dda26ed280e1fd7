//! From a module's text to its syntax. After a mistake the parser skips to the next declaration.

mod expr;
mod lexer;
mod statement;

pub(super) use self::expr::balanced;
use self::lexer::{Kind, Token};
use super::Role;
use super::syntax::{Choice, Command, Expr, ExprKind, Item, Name, Range, Type, TypeKind};
use crate::diagnostic::Reported;
use crate::{Diagnostics, FileId, Span, limits};

type Parsed<T> = Result<T, Reported>;

const DECLARATIONS: [&str; 13] = [
    "input",
    "output",
    "local",
    "define",
    "transition",
    "parameter",
    "function",
    "axiom",
    "const",
    "enum",
    "sort",
    "type",
    "struct",
];

/// The words that start an expression or a command, and so cannot name anything.
const RESERVED: [&str; 8] = ["if", "else", "in", "next", "forall", "exists", "true", "false"];

/// The items of a module, and where its splices stand.
pub(super) fn module(text: &str, file: FileId, diagnostics: &mut Diagnostics) -> (Vec<Item>, Vec<Span>) {
    let mut parser = Parser { tokens: lexer::tokens(text, file), at: 0, depth: 0, splices: Vec::new(), diagnostics };
    let mut items = Vec::new();
    while parser.peek().kind != Kind::End && parser.diagnostics.error_count() < limits::ERRORS {
        let start = parser.at;
        if parser.item(&mut items).is_err() {
            parser.at = parser.at.max(start + 1);
            parser.depth = 0;
            parser.skip_to_declaration();
        }
    }
    (items, parser.splices)
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    at: usize,
    /// How deep the cursor lies in the syntax tree.
    depth: usize,
    splices: Vec<Span>,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Parser<'a> {
    fn item(&mut self, items: &mut Vec<Item>) -> Parsed<()> {
        if !DECLARATIONS.contains(&self.peek().text) {
            let Token { text, span, .. } = self.peek();
            let help = match crate::nearest(text, DECLARATIONS) {
                Some(keyword) => format!("did you mean `{keyword}`?"),
                None => format!("a declaration starts with one of `{}`", DECLARATIONS.join("`, `")),
            };
            return Err(self
                .diagnostics
                .error(span, format!("expected a declaration, found `{text}`"))
                .help(help)
                .into());
        }
        let keyword = self.bump();
        let item = match keyword.text {
            "input" => return self.variables(Role::Input, items),
            "output" => return self.variables(Role::Output, items),
            "local" => return self.variables(Role::Local, items),
            "parameter" => return self.variables(Role::Parameter, items),
            "transition" => Item::Transition { commands: self.commands()?, span: keyword.span },
            "axiom" => Item::Axiom(self.expr()?),
            _ => self.named_item(keyword.text)?,
        };
        items.push(item);
        if !self.eat(";") && !matches!(keyword.text, "transition" | "enum" | "struct") {
            return Err(self.expected("`;`"));
        }
        Ok(())
    }

    fn named_item(&mut self, keyword: &str) -> Parsed<Item> {
        let name = self.name()?;
        let declared = |name: Name, kind| Item::Type { ty: Type { kind: Box::new(kind), span: name.span }, name };
        Ok(match keyword {
            "define" if self.eat("(") => {
                let parameters = self.list(")", |this| Ok((this.name()?, this.after(":", Self::ty)?)))?;
                Item::Macro { name, parameters, body: self.after("=", Self::expr)? }
            }
            "define" => {
                let ty = self.eat(":").then(|| self.ty()).transpose()?;
                Item::Define { name, ty, value: self.after("=", Self::expr)? }
            }
            "function" => {
                let parameters = self.after("(", |this| this.list(")", Self::ty))?;
                Item::Function { name, parameters, result: self.after("->", Self::ty)? }
            }
            "const" => Item::Const { name, value: self.after("=", Self::expr)? },
            "type" => Item::Type { name, ty: self.after("=", Self::ty)? },
            "enum" => {
                let variants = self.after("{", |this| this.list("}", Self::variant))?;
                declared(name.clone(), TypeKind::Enum(Some(name), variants))
            }
            "struct" => {
                let fields =
                    self.after("{", |this| this.list("}", |this| Ok((this.name()?, this.after(":", Self::ty)?))))?;
                declared(name.clone(), TypeKind::Record(name, fields))
            }
            _ => declared(name.clone(), TypeKind::Sort(name)),
        })
    }

    /// `Idle`, or `Data(T, U)`
    fn variant(&mut self) -> Parsed<(Name, Vec<Type>)> {
        let name = self.name()?;
        if self.peek().text == "{" {
            let error = self.diagnostics.error(name.span, "what a variant carries has no names");
            return Err(error.help(format!("write `{}(T, U)`, or let it carry a `struct`", name.text)).into());
        }
        Ok((name, if self.eat("(") { self.list(")", Self::ty)? } else { Vec::new() }))
    }

    /// The name of a variable. An input's may be that of an instance's, such as `left.out`.
    fn variable(&mut self, role: Role) -> Parsed<Name> {
        let mut name = self.name()?;
        while role == Role::Input && self.eat(".") {
            let part = self.name()?;
            name = Name { text: format!("{}.{}", name.text, part.text).into(), span: name.span.to(part.span) };
        }
        Ok(name)
    }

    /// `i: T`, or `i in T`
    fn binder(&mut self) -> Parsed<(Name, Type)> {
        let name = self.name()?;
        if !self.eat("in") {
            self.expect(":")?;
        }
        Ok((name, self.ty()?))
    }

    /// `a, b: T = e;`
    fn variables(&mut self, role: Role, items: &mut Vec<Item>) -> Parsed<()> {
        let mut names = vec![self.variable(role)?];
        while self.eat(",") {
            names.push(self.variable(role)?);
        }
        let ty = self.after(":", Self::ty)?;
        let has_value = matches!(self.peek().text, "=" | "in");
        if has_value && matches!(role, Role::Input | Role::Parameter) {
            let error = self.diagnostics.error(self.tokens[self.at].span, "an input or parameter has no initial value");
            return Err(error.help("narrow its type, or state what you know of it as an assumption").into());
        }
        let value = has_value.then(|| self.choice()).transpose()?;
        items.extend(names.into_iter().map(|name| Item::Variable { role, name, ty: ty.clone(), value: value.clone() }));
        self.expect(";")
    }

    fn ty(&mut self) -> Parsed<Type> {
        let start = self.peek().span;
        let kind = self.nested(|this| {
            if this.eat("{") {
                return Ok(TypeKind::Enum(None, this.list("}", |this| Ok((this.name()?, Vec::new())))?));
            }
            if this.peek().text == "(" && this.is_tuple() {
                return Err(this.refuse_tuple());
            }
            if this.eat("[") {
                let (element, index) = (this.ty()?, this.after(";", Self::ty)?);
                return this.expect("]").map(|()| TypeKind::Array { element, index });
            }
            let first = this.bitwise()?;
            if this.peek().text.starts_with("..") {
                this.range(first).map(TypeKind::Range)
            } else {
                Ok(TypeKind::Expr(first))
            }
        })?;
        Ok(Type { kind: Box::new(kind), span: self.span_from(start) })
    }

    fn range(&mut self, low: Expr) -> Parsed<Range> {
        let is_inclusive = self.bump().text == "..=";
        Ok(Range { low, high: self.bitwise()?, is_inclusive })
    }

    fn commands(&mut self) -> Parsed<Vec<Command>> {
        self.expect("{")?;
        let mut commands = Vec::new();
        while !self.eat("}") {
            let mut label = None;
            if self.nth(1).text == ":" {
                label = Some(self.name()?);
                self.bump();
            }
            let start = self.peek().span;
            let guard = (!self.eat("else")).then(|| self.expr()).transpose()?;
            let span = self.span_from(start);
            self.expect("=>")?;
            let body = self.block()?;
            self.eat(",");
            commands.push(Command { label, guard, body, span });
        }
        Ok(commands)
    }

    /// `= e` or `in set`
    fn choice(&mut self) -> Parsed<Choice> {
        if self.eat("=") {
            self.expr().map(Choice::Exactly)
        } else if self.eat("in") {
            self.set()
        } else {
            Err(self.expected("`=` or `in`"))
        }
    }

    fn set(&mut self) -> Parsed<Choice> {
        if self.eat("{") {
            if self.nth(1).text != "|" {
                return self.list("}", Self::expr).map(Choice::OneOf);
            }
            let (name, predicate) = (self.name()?, self.after("|", Self::expr)?);
            return self.expect("}").map(|()| Choice::Such(name, predicate));
        }
        let first = self.bitwise()?;
        match &*first.kind {
            _ if self.peek().text.starts_with("..") => self.range(first).map(Choice::Between),
            ExprKind::Name(name) => Ok(Choice::All(name.clone())),
            _ => Err(self.expected("`..=` or `..`")),
        }
    }

    fn skip_to_declaration(&mut self) {
        while self.peek().kind != Kind::End
            && !(matches!(self.tokens[self.at - 1].text, ";" | "}") && DECLARATIONS.contains(&self.peek().text))
        {
            self.at += 1;
        }
    }

    /// Items with commas between them, up to and including `closer`.
    fn list<T>(&mut self, closer: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            items.push(item(self)?);
            if !self.eat(",") && self.peek().text != closer {
                return Err(self.expected(&format!("`,` or `{closer}`")));
            }
        }
        Ok(items)
    }

    fn name(&mut self) -> Parsed<Name> {
        if self.peek().kind != Kind::Word || RESERVED.contains(&self.peek().text) {
            return Err(self.expected("a name"));
        }
        let Token { text, span, .. } = self.bump();
        Ok(Name { text: text.into(), span })
    }

    /// Runs `parse` one level deeper, and comes back from any levels that it [descends](Self::descend).
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        self.descend()?;
        let parsed = parse(self)?;
        self.depth = depth;
        Ok(parsed)
    }

    fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        super::within_nesting(self.depth, self.peek().span, self.diagnostics)
    }

    fn after<T>(&mut self, mark: &str, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(mark).and_then(|()| parse(self))
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&mut self, what: &str) -> Reported {
        let Token { kind, text, span } = self.peek();
        let found = if kind == Kind::End { "the end of the module".to_owned() } else { format!("`{text}`") };
        self.diagnostics.error(span, format!("expected {what}, found {found}")).into()
    }

    fn eat(&mut self, text: &str) -> bool {
        let matches = self.peek().text == text;
        self.at += usize::from(matches);
        matches
    }

    /// Eats a `word` that has a meaning only where an operand follows it, and can otherwise be a name.
    fn eat_keyword(&mut self, word: &str) -> bool {
        let Token { kind, text, .. } = self.nth(1);
        let is_operand = matches!(kind, Kind::Word | Kind::Number | Kind::Splice) && !["in", "as"].contains(&text);
        (is_operand || word == "match" && ["(", "!"].contains(&text)) && self.eat(word)
    }

    /// Whether the parentheses that open here have a comma of their own.
    fn is_tuple(&self) -> bool {
        let depths = self.tokens[self.at..].iter().scan(0, |depth, token| {
            *depth +=
                i32::from(["(", "[", "{"].contains(&token.text)) - i32::from([")", "]", "}"].contains(&token.text));
            Some((*depth, token.text))
        });
        let mut own = depths.take_while(|&(depth, _)| depth > 0).filter(|&(depth, _)| depth == 1).map(|(_, text)| text);
        own.find(|text| [",", "forall", "exists"].contains(text)) == Some(",")
    }

    fn refuse_tuple(&mut self) -> Reported {
        let span = self.peek().span;
        self.diagnostics.error(span, "a module has no tuples").help("declare a `struct`, or use an array").into()
    }

    fn bump(&mut self) -> Token<'a> {
        self.at += 1;
        self.tokens[self.at - 1]
    }

    fn peek(&self) -> Token<'a> {
        self.nth(0)
    }

    fn nth(&self, ahead: usize) -> Token<'a> {
        self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    fn span_from(&self, start: Span) -> Span {
        start.to(self.tokens[self.at - 1].span)
    }
}
