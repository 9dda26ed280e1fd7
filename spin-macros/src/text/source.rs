//! The layout of a Rust file: where its tokens lie, and which of them are the `$` syntax of a `macro_rules!`.
//!
//! A token that a macro has put in place of `$name` keeps the position of the call. Only the file still shows where the
//! `$name` stood, and so whether a line ends before or after it.

use std::collections::HashSet;
use std::iter::Peekable;
use std::ops::Range;
use std::str::Chars;

use proc_macro2::LineColumn;

/// The lexemes of one file, in order.
pub(super) struct Source {
    lexemes: Vec<Lexeme>,
    /// Whether it was read from the file. If not, it has only the tokens that the macro was given.
    pub(super) is_whole: bool,
}

struct Lexeme {
    range: Range<LineColumn>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A word, a literal or one mark, with its first character.
    Plain(char),
    /// `$name`
    Metavariable,
    /// `$(`, with the index of its end.
    Repetition { end: usize },
    /// `)*` or `),*` and their kin, with the index of their start.
    RepetitionEnd { start: usize, has_separator: bool },
}

/// The blank space before a token: some line ends, and then some spaces.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Gap {
    pub(super) lines: usize,
    pub(super) spaces: usize,
}

impl Gap {
    pub(super) const SPACE: Self = Self { lines: 0, spaces: 1 };

    pub(super) fn then(self, next: Self) -> Self {
        Self { lines: self.lines + next.lines, spaces: next.spaces + if next.lines == 0 { self.spaces } else { 0 } }
    }
}

impl Source {
    /// A file of which only the `ranges` of some tokens are known.
    pub(super) fn of_tokens(mut ranges: Vec<Range<LineColumn>>) -> Self {
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by_key(|range| range.start);
        let lexemes = ranges.into_iter().map(|range| Lexeme { range, kind: Kind::Plain(' ') });
        Self { lexemes: lexemes.collect(), is_whole: false }
    }

    pub(super) fn of_text(text: &str) -> Self {
        let chars = text.strip_prefix('\u{feff}').unwrap_or(text).chars().peekable();
        let mut scanner = Scanner { chars, at: LineColumn { line: 1, column: 0 } };
        // For each `(` that is open, the index of its repetition if it starts one.
        let (mut lexemes, mut open) = (Vec::<Lexeme>::new(), Vec::new());
        while let Some((start, first)) = scanner.lexeme() {
            let kind = match first {
                '$' if scanner.eat('(') => {
                    open.push(Some(lexemes.len()));
                    Kind::Repetition { end: lexemes.len() }
                }
                '$' if !scanner.word().is_empty() => Kind::Metavariable,
                '(' => {
                    open.push(None);
                    Kind::Plain(first)
                }
                ')' => open.pop().flatten().map_or(Kind::Plain(first), |start| {
                    lexemes[start].kind = Kind::Repetition { end: lexemes.len() };
                    Kind::RepetitionEnd { start, has_separator: scanner.repetition_operator() }
                }),
                _ => Kind::Plain(first),
            };
            lexemes.push(Lexeme { range: start..scanner.at, kind });
        }
        Self { lexemes, is_whole: true }
    }

    /// The first and the last of the lexemes that lie in `range`.
    pub(super) fn find(&self, range: &Range<LineColumn>) -> Option<(usize, usize)> {
        let first = self.lexemes.partition_point(|it| it.range.start <= range.start).checked_sub(1)?;
        let end = self.lexemes.partition_point(|it| it.range.start < range.end);
        (range.start < self.lexemes[first].range.end).then_some((first, end.max(first + 1) - 1))
    }

    /// Whether `word` can lie at `range`. It may not if the compiler was given another text than the file has.
    pub(super) fn has_word(&self, range: &Range<LineColumn>, word: &str) -> bool {
        self.find(range).is_some_and(|(index, _)| match self.lexemes[index].kind {
            Kind::Plain(first) => word.starts_with(first),
            _ => true,
        })
    }

    /// What lies between the `{` that `range` is within and the end of the item or the `{` before that.
    pub(super) fn enclosing_header(&self, range: &Range<LineColumn>) -> Option<Range<LineColumn>> {
        let unmatched = |before: usize, stops: &str| {
            let mut depth = 0;
            self.lexemes[..before].iter().rposition(|lexeme| {
                let Kind::Plain(mark) = lexeme.kind else { return false };
                let is_stop = depth == 0 && stops.contains(mark);
                depth += i32::from("]}".contains(mark)) - i32::from("[{".contains(mark));
                is_stop
            })
        };
        let brace = unmatched(self.find(range)?.0, "{")?;
        let first = unmatched(brace, "{};").map_or(0, |before| before + 1);
        Some(self.lexemes[first].range.start..self.lexemes[brace].range.start)
    }

    pub(super) fn gap_before(&self, index: usize) -> Gap {
        let start = self.lexemes[index].range.start;
        let end = index.checked_sub(1).map_or(start, |before| self.lexemes[before].range.end.min(start));
        let lines = start.line - end.line;
        Gap { lines, spaces: start.column - if lines == 0 { end.column } else { 0 } }
    }

    pub(super) fn starts_line(&self, index: usize) -> bool {
        index < self.lexemes.len() && self.gap_before(index).lines > 0
    }

    pub(super) fn is_metavariable(&self, index: usize) -> bool {
        self.lexemes[index].kind == Kind::Metavariable
    }

    /// Whether the lexeme is all of a repetition with no separator, as in `$($tokens)*`, which passes on a run of tokens.
    pub(super) fn repeats_alone(&self, index: usize) -> bool {
        matches!(
            self.lexemes.get(index + 1).map(|it| it.kind),
            Some(Kind::RepetitionEnd { start, has_separator: false }) if start + 1 == index
        )
    }

    /// Where the template goes on from after the lexeme. After a separator, that is the start of its repetition.
    pub(super) fn resumption(&self, index: usize) -> usize {
        if let Kind::RepetitionEnd { start, .. } = self.lexemes[index].kind { start } else { index }
    }

    /// The lexemes that the next token can come from after the one at `index`, likeliest first, each with its gap.
    pub(super) fn successors(&self, index: usize) -> Vec<(usize, Gap)> {
        let (mut successors, mut pending, mut seen) = (Vec::new(), vec![(index, Gap::default())], HashSet::new());
        while let Some((at, gap)) = pending.pop() {
            let Some(next) = self.lexemes.get(at + 1).filter(|_| seen.insert(at)) else { continue };
            let gap = gap.then(self.gap_before(at + 1));
            match next.kind {
                Kind::Plain(_) | Kind::Metavariable => successors.push((at + 1, gap)),
                Kind::Repetition { end } => pending.extend([(end, gap), (at + 1, gap)]),
                Kind::RepetitionEnd { has_separator: true, .. } => {
                    successors.push((at + 1, gap));
                    pending.push((at + 1, gap));
                }
                // Where a run of tokens breaks off, the next is more likely to belong to another fragment.
                Kind::RepetitionEnd { start, .. } if self.repeats_alone(at) => {
                    pending.extend([(start, gap), (at + 1, gap)]);
                }
                Kind::RepetitionEnd { start, .. } => pending.extend([(at + 1, gap), (start, gap)]),
            }
        }
        successors
    }
}

/// Enough of Rust's lexer to skip comments and to pair parentheses.
struct Scanner<'a> {
    chars: Peekable<Chars<'a>>,
    at: LineColumn,
}

impl Scanner<'_> {
    /// Passes the next lexeme, and gives where it starts and with what.
    fn lexeme(&mut self) -> Option<(LineColumn, char)> {
        loop {
            let (start, first) = (self.at, self.bump()?);
            match first {
                _ if first.is_whitespace() => continue,
                '/' if self.eat('/') => {
                    while self.bump().is_some_and(|it| it != '\n') {}
                    continue;
                }
                '/' if self.eat('*') => {
                    self.block_comment();
                    continue;
                }
                '"' => self.quoted('"'),
                '\'' => {
                    let mut ahead = self.chars.clone();
                    // Anything else is the mark of a lifetime.
                    if ahead.next() == Some('\\') || ahead.next() == Some('\'') {
                        self.quoted('\'');
                    }
                }
                _ if is_in_word(first) => {
                    if matches!((first, &*self.word()), ('r', "") | ('b' | 'c', "r")) {
                        self.raw_string();
                    }
                }
                _ => {}
            }
            return Some((start, first));
        }
    }

    /// Passes what follows the `)` of a repetition. Returns whether that has a separator.
    fn repetition_operator(&mut self) -> bool {
        let is_operator = |(_, first)| matches!(first, '*' | '+' | '?');
        let mut has_separator = false;
        while self.lexeme().is_some_and(|it| !is_operator(it)) {
            has_separator = true;
        }
        has_separator
    }

    fn block_comment(&mut self) {
        let mut depth = 1;
        while depth > 0 {
            match self.bump() {
                Some('/') if self.eat('*') => depth += 1,
                Some('*') if self.eat('/') => depth -= 1,
                Some(_) => {}
                None => return,
            }
        }
    }

    fn quoted(&mut self, quote: char) {
        while let Some(next) = self.bump().filter(|&it| it != quote) {
            if next == '\\' {
                self.bump();
            }
        }
    }

    /// Passes the rest of a raw string, if its `r` starts one.
    fn raw_string(&mut self) {
        let hashes = self.chars.clone().take_while(|&it| it == '#').count();
        if self.chars.clone().nth(hashes) != Some('"') {
            return;
        }
        (0..=hashes).for_each(|_| _ = self.bump());
        while self.bump().is_some_and(|it| it != '"' || !(0..hashes).all(|_| self.eat('#'))) {}
    }

    fn word(&mut self) -> String {
        let word: String = std::iter::from_fn(|| self.chars.next_if(|&it| is_in_word(it))).collect();
        self.at.column += word.chars().count();
        word
    }

    fn eat(&mut self, expected: char) -> bool {
        self.chars.peek() == Some(&expected) && self.bump().is_some()
    }

    fn bump(&mut self) -> Option<char> {
        let next = self.chars.next()?;
        let LineColumn { line, column } = self.at;
        self.at = if next == '\n' {
            LineColumn { line: line + 1, column: 0 }
        } else {
            LineColumn { line, column: column + 1 }
        };
        Some(next)
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
