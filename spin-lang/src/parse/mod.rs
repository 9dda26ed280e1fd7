//! Parses Promela by recursive descent. This file has the entry points and the cursor that the grammar's parts share.
//!
//! A rule that fails has reported why, and the nearest statement or item recovers. Every rule that deepens the tree
//! goes through [`Parser::nested`] or [`Parser::sink`], so no tree is deeper than [`limits::NESTING`].

mod declaration;
mod expr;
mod formula;
mod inline;
mod item;
mod message;
mod recover;
mod simple;
mod statement;
mod text;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub(crate) use self::expr::binary_operator;
use self::inline::{Call, Inline};
use crate::ast::{Expr, Item, Model, Name};
use crate::diagnostic::Reported;
use crate::limits::{self, Budget};
use crate::ltl::Formula;
use crate::preprocess::Reader;
use crate::token::{Gap, Kind, Lexicon, Symbol, Token};
use crate::{Diagnostics, Disk, FileId, Files, Macros, Preprocessor, Sources, Span};

/// Preprocesses and parses the model in `root`, adding the files that it includes to `sources`.
///
/// Returns the model and the macros defined at its end. If this adds errors to `diagnostics`, parts of the model are
/// missing, and checking it further would report their absence.
///
/// ```
/// use spin_lang::{Diagnostics, Disk, Preprocessor, Sources, parse};
///
/// let (mut sources, mut diagnostics) = (Sources::default(), Diagnostics::default());
/// let root = sources.add("count.pml", "byte n; active proctype P() { n++ }", 1);
/// let (model, _) = parse(&mut sources, root, &Preprocessor::default(), &mut Disk, &mut diagnostics);
/// assert!(!diagnostics.has_errors());
/// assert_eq!(model.items.len(), 2);
/// ```
pub fn parse(
    sources: &mut Sources,
    root: FileId,
    preprocessor: &Preprocessor,
    files: &mut dyn Files,
    diagnostics: &mut Diagnostics,
) -> (Model, Macros) {
    let (mut macros, mut budget) = (Macros::default(), Budget::default());
    let model = match Reader::new(sources, preprocessor, files, &mut macros, &mut budget, diagnostics).run(root) {
        Ok(tokens) => Parser::new(tokens, sources, &macros.lexicon, budget, diagnostics).model(),
        Err(Reported) => Model::default(),
    };
    (model, macros)
}

/// Parses all of `file` as the inside of an `ltl` block that stands at the end of the model that left `macros`.
pub fn parse_formula(
    sources: &mut Sources,
    file: FileId,
    macros: &Macros,
    diagnostics: &mut Diagnostics,
) -> Option<Formula<Expr>> {
    read_formula(sources, file, macros, diagnostics, |_| {})
}

/// Like [`parse_formula`], for a model that is not Promela, and so may have a variable called `full` or `timeout`.
/// `true` and `false` come out as names too, so that they can be told from 1 and 0.
pub fn parse_formula_over_names(
    sources: &mut Sources,
    file: FileId,
    diagnostics: &mut Diagnostics,
) -> Option<Formula<Expr>> {
    read_formula(sources, file, &Macros::default(), diagnostics, |tokens| {
        for at in 1..tokens.len() {
            let (is_called, token) = (tokens[at].kind == Kind::OpenParen, &mut tokens[at - 1]);
            if token.kind.is_word() && !is_called {
                token.kind = Kind::Name;
            }
        }
    })
}

fn read_formula(
    sources: &mut Sources,
    file: FileId,
    macros: &Macros,
    diagnostics: &mut Diagnostics,
    adjust: fn(&mut [Token]),
) -> Option<Formula<Expr>> {
    let (mut macros, mut budget, options) = (macros.clone(), Budget::default(), Preprocessor::default());
    let mut tokens = Reader::new(sources, &options, &mut Disk, &mut macros, &mut budget, diagnostics).run(file).ok()?;
    adjust(&mut tokens);
    Parser::new(tokens, sources, &macros.lexicon, budget, diagnostics).lone_formula().ok()
}

type Parsed<T> = Result<T, Reported>;

struct Parser<'a> {
    sources: &'a Sources,
    lexicon: &'a Lexicon,
    diagnostics: &'a mut Diagnostics,
    budget: Budget,

    /// The model's tokens, or those of the inline call being read. The last is [`Kind::End`].
    tokens: Vec<Token>,
    at: usize,
    context: Context,
    /// Where the innermost simple statement starts, which is the only place for a send or a receive.
    statement_start: usize,
    /// Among the fields of a send, `a(b)` is not a call.
    in_send: bool,

    /// The depth of the node being read.
    depth: usize,
    /// The depth of the deepest node in the innermost [`Parser::chain`].
    deepest: usize,

    items: Vec<Item>,
    typedefs: HashSet<Symbol>,
    proctypes: HashSet<Symbol>,
    /// `None` for one whose definition was refused.
    inlines: HashMap<Symbol, Option<Rc<Inline>>>,
    calls: Vec<Call>,

    /// The `}`, `fi` and `od` that the enclosing statements wait for.
    closers: Vec<Kind>,
    /// One of them was missing in this item, so that later ones may seem out of place without being so.
    unbalanced: bool,
    /// A limit was passed, and the input is treated as ended.
    halted: bool,
}

/// What the surroundings make of the tokens that could be read in two ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Context {
    Plain,
    /// In a body and outside parentheses, where a line end can stand for `;`.
    Statement,
    /// Between the `->` and the `:` of a conditional, where `a : b` is not likely to be a remote reference.
    Consequent,
}

impl<'a> Parser<'a> {
    fn new(
        tokens: Vec<Token>,
        sources: &'a Sources,
        lexicon: &'a Lexicon,
        budget: Budget,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        Self {
            sources,
            lexicon,
            diagnostics,
            budget,
            tokens,
            at: 0,
            context: Context::Plain,
            statement_start: usize::MAX,
            in_send: false,
            depth: 0,
            deepest: 0,
            items: Vec::new(),
            typedefs: HashSet::new(),
            proctypes: HashSet::new(),
            inlines: HashMap::new(),
            calls: Vec::new(),
            closers: Vec::new(),
            unbalanced: false,
            halted: false,
        }
    }

    fn nth(&self, ahead: usize) -> Token {
        let last = self.tokens.len() - 1;
        self.tokens[if self.halted { last } else { last.min(self.at + ahead) }]
    }

    fn peek(&self) -> Token {
        self.nth(0)
    }

    fn kind(&self) -> Kind {
        self.peek().kind
    }

    fn previous(&self) -> Token {
        self.tokens[self.at.saturating_sub(1)]
    }

    fn bump(&mut self) -> Token {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.kind() == kind;
        if found {
            self.bump();
        }
        found
    }

    fn expect(&mut self, kind: Kind) -> Parsed<Token> {
        if self.kind() == kind {
            return Ok(self.bump());
        }
        Err(self.expected(&format!("`{}`", kind.spelling().expect("only keywords and punctuation are expected"))))
    }

    fn name(&mut self) -> Parsed<Name> {
        if self.kind() == Kind::Name { Ok(self.lexicon.name(self.bump())) } else { Err(self.expected_name()) }
    }

    fn optional_name(&mut self) -> Option<Name> {
        (self.kind() == Kind::Name).then(|| self.lexicon.name(self.bump()))
    }

    /// From `start` through the last token read.
    fn span_from(&self, start: Span) -> Span {
        start.to(self.previous().span)
    }

    /// The kind of the next token, if it can go on with an operand that is complete without it.
    ///
    /// SPIN puts a `;` at a line end after such an operand. That makes a difference only if the next line could be a
    /// statement; before a token such as `&&` it is an error there, and here the statement goes on.
    fn continuation(&self) -> Option<Kind> {
        let Token { kind, gap, .. } = self.peek();
        let could_start = matches!(kind, Kind::Minus | Kind::Bang | Kind::BangBang | Kind::OpenParen | Kind::Name);
        (!(could_start && gap >= Gap::Wrap && self.context == Context::Statement)).then_some(kind)
    }

    fn within<T>(&mut self, context: Context, rule: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = rule(self);
        self.context = outer;
        result
    }

    fn delimited<T>(&mut self, open: Kind, close: Kind, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(open)?;
        let inside = self.within(Context::Plain, rule)?;
        self.expect(close)?;
        Ok(inside)
    }

    fn parenthesised<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.delimited(Kind::OpenParen, Kind::CloseParen, rule)
    }

    fn braced<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.delimited(Kind::OpenBrace, Kind::CloseBrace, rule)
    }

    /// `[e]`, if there is one.
    fn subscript(&mut self) -> Parsed<Option<Expr>> {
        if self.kind() != Kind::OpenBracket {
            return Ok(None);
        }
        self.delimited(Kind::OpenBracket, Kind::CloseBracket, Self::expr).map(Some)
    }

    /// One or more, with commas between.
    fn list<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(Kind::Comma) {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    /// Zero or more in parentheses, with commas between.
    fn arguments<T>(&mut self, rule: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.parenthesised(|this| if this.kind() == Kind::CloseParen { Ok(Vec::new()) } else { this.list(rule) })
    }

    /// Reads a child of the current node.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.reach(self.depth + 1)?;
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// Reads a node that grows upwards, as `a + b + c` does.
    fn chain<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let result = rule(self);
        self.deepest = self.deepest.max(outer);
        result
    }

    /// Puts `levels` new nodes above all that the innermost [`Parser::chain`] has read.
    fn sink(&mut self, levels: usize) -> Parsed<()> {
        self.reach(self.deepest + levels)
    }

    fn reach(&mut self, depth: usize) -> Parsed<()> {
        if depth <= limits::NESTING {
            self.deepest = self.deepest.max(depth);
            return Ok(());
        }
        let message = format!("this is nested more than {} levels deep", limits::NESTING);
        let help = "each block, parenthesis and operator of a chain is a level; split it up";
        let reported = self.error_with_help(self.peek().span, message, help);
        self.halted = true;
        Err(reported)
    }

    fn spend(&mut self, tokens: usize, span: Span) -> Parsed<()> {
        if self.halted {
            return Err(Reported);
        }
        self.budget.spend(tokens, span, self.diagnostics).inspect_err(|_| self.halted = true)
    }
}
