//! Cuts text into tokens, for the preprocessor and the parser alike.
//! It runs over skipped regions too, so it accepts anything: what is no token becomes [`Kind::Unknown`].
//! A backslash before a line end vanishes with it, even in the middle of a token.

mod rust;

use std::borrow::Cow;

use crate::token::{Gap, Kind, Lexicon, RustBlock, Symbol, Token};
use crate::{FileId, Span};

pub(crate) struct Lexer<'a> {
    text: &'a str,
    file: FileId,
    at: usize,
    /// What has been passed over since the last token.
    gap: Gap,
    previous: Kind,
    /// Whether `rust {` opens a block. It does not in a skipped region, where braces need not balance.
    pub(crate) reads_rust: bool,
    /// The opening of a comment or a block that swallowed the rest of the text, and which of the two it is.
    pub(crate) unclosed: Option<(Span, &'static str)>,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a str, file: FileId) -> Self {
        Self { text, file, at: 0, gap: Gap::Line, previous: Kind::End, reads_rust: true, unclosed: None }
    }

    pub(crate) fn next(&mut self, lexicon: &mut Lexicon) -> Option<Token> {
        self.skip_blanks();
        self.token(lexicon)
    }

    /// The next token, unless it starts a line.
    pub(crate) fn next_in_line(&mut self, lexicon: &mut Lexicon) -> Option<Token> {
        self.skip_blanks();
        if self.gap == Gap::Line { None } else { self.token(lexicon) }
    }

    fn skip_blanks(&mut self) {
        loop {
            let start = self.at;
            let gap = match self.bump() {
                Some(b'\n') => Gap::Line,
                // The last is the end-of-file mark of DOS editors.
                Some(b' ' | b'\t' | b'\r' | 0x0b | 0x0c | 0x1a) => self.space_since(start),
                Some(b'/') if self.eat(b'/') => {
                    self.eat_while(|byte| byte != b'\n');
                    Gap::Space
                }
                Some(b'/') if self.eat(b'*') => {
                    self.skip_block_comment(start);
                    self.space_since(start)
                }
                // SPIN ignores the `*/` that is left over when a comment is put around another.
                Some(b'*') if self.eat(b'/') && !matches!(self.peek(), Some(b'*' | b'/')) => Gap::Space,
                _ => {
                    self.at = self.after_splices(start);
                    if self.at > start && self.gap == Gap::Space {
                        self.gap = Gap::Wrap;
                    }
                    return;
                }
            };
            self.gap = self.gap.max(gap);
        }
    }

    fn space_since(&self, start: usize) -> Gap {
        if self.text.as_bytes()[start..self.at].contains(&b'\n') { Gap::Wrap } else { Gap::Space }
    }

    fn skip_block_comment(&mut self, start: usize) {
        let opening = self.span_since(start);
        while let Some(byte) = self.bump() {
            if byte == b'*' && self.eat(b'/') {
                return;
            }
        }
        self.unclosed = Some((opening, "comment"));
    }

    fn token(&mut self, lexicon: &mut Lexicon) -> Option<Token> {
        let start = self.at;
        let kind = match self.bump()? {
            first if is_word_byte(first) => {
                self.eat_while(is_word_byte);
                if first.is_ascii_digit() { Kind::Number } else { Kind::Name }
            }
            b'"' => self.string(),
            b'\'' => self.character(),
            first => self.punctuation(first),
        };
        let (kind, symbol) = if kind.spelling().is_some() {
            (kind, Symbol::default())
        } else {
            let text = self.text_since(start);
            if text == "rust" && self.opens_rust_block() {
                (Kind::Rust, self.rust_block(start, lexicon))
            } else {
                (if kind == Kind::Name { Kind::of_word(&text) } else { kind }, lexicon.intern(&text))
            }
        };
        self.previous = kind;
        Some(Token::new(kind, symbol, self.span_since(start), std::mem::replace(&mut self.gap, Gap::None)))
    }

    fn string(&mut self) -> Kind {
        loop {
            self.eat_while(|byte| !matches!(byte, b'"' | b'\\' | b'\n'));
            if !self.eat(b'\\') {
                return if self.eat(b'"') { Kind::String } else { Kind::Unknown };
            }
            self.eat_if(|byte| byte != b'\n');
        }
    }

    fn character(&mut self) -> Kind {
        let after_quote = self.at;
        self.eat(b'\\');
        if self.eat_if(|byte| byte.is_ascii() && byte != b'\n') && self.eat(b'\'') {
            return Kind::Character;
        }
        self.at = after_quote;
        Kind::Unknown
    }

    /// Takes the longest mark. Every prefix of a mark is itself a mark.
    fn punctuation(&mut self, first: u8) -> Kind {
        let Some(mut kind) = Kind::of_punctuation(&[first]) else {
            while !self.text.is_char_boundary(self.at) {
                self.at += 1;
            }
            return Kind::Unknown;
        };
        let mut mark = [first; 3];
        for length in 2..=mark.len() {
            mark[length - 1] = self.peek().unwrap_or(b' ');
            let Some(longer) = Kind::of_punctuation(&mark[..length]) else { break };
            kind = longer;
            self.bump();
        }
        // SPIN reads `-->` as one arrow, even straight after a name.
        if kind == Kind::MinusMinus && self.eat(b'>') { Kind::Arrow } else { kind }
    }

    fn opens_rust_block(&self) -> bool {
        let names_an_item = matches!(self.previous, Kind::Ltl | Kind::Never | Kind::Typedef);
        self.reads_rust && !names_an_item && self.text[self.at..].trim_start().starts_with('{')
    }

    fn rust_block(&mut self, start: usize, lexicon: &mut Lexicon) -> Symbol {
        let (identifiers, end) = rust::scan_block(self.text, self.file, self.at);
        if end.is_none() {
            self.unclosed = Some((self.span_since(start), "`rust` block"));
        }
        self.at = end.unwrap_or(self.text.len());
        let text = self.text[start..self.at].split_whitespace().collect::<Vec<_>>().join(" ").into();
        lexicon.add_rust_block(RustBlock { text, span: self.span_since(start), identifiers })
    }

    fn span_since(&self, start: usize) -> Span {
        Span { file: self.file, start: start as u32, end: self.at as u32 }
    }

    fn text_since(&self, start: usize) -> Cow<'a, str> {
        let text = &self.text[start..self.at];
        if !text.contains('\n') {
            return text.into();
        }
        let unsplice = |line: &'a str| match line.strip_suffix('\n') {
            Some(line) => line.rsplit_once('\\').map_or(line, |(kept, _)| kept),
            None => line,
        };
        text.split_inclusive('\n').map(unsplice).collect()
    }

    /// Skips escaped line ends. As in GCC, blanks may stand between the backslash and the line end.
    fn after_splices(&self, mut at: usize) -> usize {
        let bytes = self.text.as_bytes();
        while bytes.get(at) == Some(&b'\\') {
            let blanks = bytes[at + 1..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
            if bytes.get(at + 1 + blanks) != Some(&b'\n') {
                break;
            }
            at += blanks + 2;
        }
        at
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.after_splices(self.at)).copied()
    }

    fn bump(&mut self) -> Option<u8> {
        let at = self.after_splices(self.at);
        let byte = *self.text.as_bytes().get(at)?;
        self.at = at + 1;
        Some(byte)
    }

    fn eat(&mut self, expected: u8) -> bool {
        self.eat_if(|byte| byte == expected)
    }

    fn eat_if(&mut self, accept: impl Fn(u8) -> bool) -> bool {
        let at = self.after_splices(self.at);
        let accepted = self.text.as_bytes().get(at).is_some_and(|&byte| accept(byte));
        if accepted {
            self.at = at + 1;
        }
        accepted
    }

    fn eat_while(&mut self, accept: impl Fn(u8) -> bool) {
        while self.eat_if(&accept) {}
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The value of a character literal. As in SPIN, an escape other than `\n`, `\r`, `\t` and `\f` is the letter itself.
pub(crate) fn character_value(literal: &str) -> u8 {
    match literal.as_bytes() {
        br"'\n'" => b'\n',
        br"'\r'" => b'\r',
        br"'\t'" => b'\t',
        br"'\f'" => 0x0c,
        bytes => bytes[bytes.len() - 2],
    }
}
