//! The tokens that the lexer, the preprocessor and the parser pass along, and the table that holds their text.

use std::sync::Arc;

use indexmap::IndexSet;

use crate::Span;
use crate::ast::Name;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    /// The key to its text in the [`Lexicon`]. Punctuation has none.
    pub(crate) symbol: Symbol,
    /// Where it is reported: the invocation if it came from a macro, the parameter if it is an inline's argument.
    pub(crate) span: Span,
    pub(crate) gap: Gap,
    pub(crate) origin: Origin,
    /// It named a macro within that macro's own expansion, and so is never expanded.
    pub(crate) inert: bool,
}

impl Token {
    pub(crate) fn new(kind: Kind, symbol: Symbol, span: Span, gap: Gap) -> Self {
        Self { kind, symbol, span, gap, origin: Origin::Source, inert: false }
    }

    /// The end of the input, which is reported at `span`.
    pub(crate) fn end(span: Span) -> Self {
        Self::new(Kind::End, Symbol::default(), span, Gap::Line)
    }
}

/// The widest thing between a token and the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    None,
    Space,
    /// A line end that is escaped or in a comment. It can end a statement, but not a directive.
    Wrap,
    Line,
}

/// How a token came to stand where it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Source,
    Macro,
    InlineArgument,
}

macro_rules! kinds {
    (keywords { $($keyword:ident $word:literal)* } punctuation { $($mark:ident $spelling:literal)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kind {
            Name,
            /// A digit and the letters and digits after it.
            Number,
            Character,
            String,
            /// A whole `rust { .. }` block.
            Rust,
            /// Text that is no token. It is an error only if it reaches the parser.
            Unknown,
            End,
            $($keyword,)*
            $($mark,)*
        }

        impl Kind {
            pub(crate) fn of_word(word: &str) -> Self {
                match word {
                    $($word => Self::$keyword,)*
                    _ => Self::Name,
                }
            }

            pub(crate) fn of_punctuation(text: &[u8]) -> Option<Self> {
                match str::from_utf8(text).ok()? {
                    $($spelling => Some(Self::$mark),)*
                    _ => None,
                }
            }

            /// Whether it is a name or a keyword, which are all the same to the preprocessor.
            pub(crate) fn is_word(self) -> bool {
                matches!(self, Self::Name $(| Self::$keyword)*)
            }

            /// The text of a keyword or of punctuation.
            pub(crate) fn spelling(self) -> Option<&'static str> {
                match self {
                    $(Self::$keyword => Some($word),)*
                    $(Self::$mark => Some($spelling),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    keywords {
        Active "active"  Assert "assert"  Atomic "atomic"  Bit "bit"  Bool "bool"  Break "break"  Byte "byte"
        CCode "c_code"  CDecl "c_decl"  CExpr "c_expr"  CState "c_state"  CTrack "c_track"  Chan "chan"
        DProctype "D_proctype"  DStep "d_step"  Do "do"  Else "else"  Empty "empty"  Enabled "enabled"  Eval "eval"
        False "false"  Fi "fi"  For "for"  Full "full"  GetPriority "get_priority"  Goto "goto"  Hidden "hidden"
        If "if"  Init "init"  Inline "inline"  Int "int"  Len "len"  Local "local"  Ltl "ltl"  Mtype "mtype"
        Nempty "nempty"  Never "never"  Nfull "nfull"  NonProgress "np_"  Notrace "notrace"  Od "od"  Of "of"
        PcValue "pc_value"  Pid "pid"  Printf "printf"  Printm "printm"  Priority "priority"  Proctype "proctype"
        Provided "provided"  Return "return"  Run "run"  Select "select"  SetPriority "set_priority"  Short "short"
        Show "show"  Skip "skip"  Timeout "timeout"  Trace "trace"  True "true"  Typedef "typedef"  Unless "unless"
        Unsigned "unsigned"  Xr "xr"  Xs "xs"
    }
    punctuation {
        OpenParen "("  CloseParen ")"  OpenBracket "["  CloseBracket "]"  OpenBrace "{"  CloseBrace "}"
        Comma ","  Semicolon ";"  Arrow "->"  Colon ":"  ColonColon "::"  Dot "."  DotDot ".."  Ellipsis "..."  At "@"
        Assign "="  PlusPlus "++"  MinusMinus "--"  Bang "!"  BangBang "!!"  Question "?"  QuestionQuestion "??"
        Plus "+"  Minus "-"  Star "*"  Slash "/"  Percent "%"  Shl "<<"  Shr ">>"  And "&"  Or "|"  Caret "^"  Tilde "~"
        Eq "=="  Ne "!="  Lt "<"  Le "<="  Gt ">"  Ge ">="  AndAnd "&&"  OrOr "||"  Hash "#"  HashHash "##"
    }
}

/// An entry in a [`Lexicon`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Symbol(u32);

impl Symbol {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The text of every token, each spelling once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lexicon {
    spellings: IndexSet<Arc<str>>,
    rust_blocks: Vec<RustBlock>,
}

/// A `rust { .. }` block where it was written, which is not where it is reported if a macro or an inline moved it.
#[derive(Clone, Debug)]
pub(crate) struct RustBlock {
    pub(crate) text: Arc<str>,
    pub(crate) span: Span,
    pub(crate) identifiers: Vec<Name>,
}

impl Lexicon {
    pub(crate) fn intern(&mut self, text: &str) -> Symbol {
        let index = self.spellings.get_index_of(text).unwrap_or_else(|| self.spellings.insert_full(text.into()).0);
        Symbol(index as u32)
    }

    pub(crate) fn add_rust_block(&mut self, block: RustBlock) -> Symbol {
        self.rust_blocks.push(block);
        Symbol(self.rust_blocks.len() as u32 - 1)
    }

    pub(crate) fn rust_block(&self, token: Token) -> &RustBlock {
        &self.rust_blocks[token.symbol.index()]
    }

    pub(crate) fn name(&self, word: Token) -> Name {
        Name { text: self.spellings[word.symbol.index()].clone(), span: word.span }
    }

    pub(crate) fn text(&self, token: Token) -> &str {
        match token.kind {
            Kind::End => "",
            Kind::Rust => &self.rust_block(token).text,
            kind => kind.spelling().unwrap_or_else(|| &self.spellings[token.symbol.index()]),
        }
    }

    /// The tokens on one line, with a space wherever they were written apart.
    pub(crate) fn join(&self, tokens: &[Token]) -> String {
        let mut line = String::new();
        for &token in tokens {
            if token.gap > Gap::None && !line.is_empty() {
                line.push(' ');
            }
            line.push_str(self.text(token));
        }
        line
    }

    /// The token as a message cites it.
    pub(crate) fn describe(&self, token: Token) -> String {
        const LONGEST: usize = 40;
        match token.kind {
            Kind::End => "the end of the text".to_owned(),
            Kind::Rust => "a `rust` block".to_owned(),
            Kind::String => "a string".to_owned(),
            _ => match self.text(token) {
                text if text.chars().nth(LONGEST).is_some() => format!("`{text:.LONGEST$}...`"),
                text if text.contains(char::is_control) => format!("`{}`", text.escape_debug()),
                text => format!("`{text}`"),
            },
        }
    }
}
