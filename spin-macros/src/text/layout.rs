//! Finds the blank space between tokens, as it would be if each `$name` were replaced with its text.
//!
//! Tokens that were written side by side keep their gap. Where a fragment starts or ends, the gap is the one beside its
//! `$name`. A fragment may itself come from a template, so the templates being filled in form a stack.

use std::collections::BTreeMap;
use std::ops::Range;

use proc_macro2::{Delimiter, LineColumn, Spacing, Span, TokenTree};

use super::source::{Gap, Source};

/// A token, or one delimiter of a group.
pub(super) struct Piece {
    pub(super) text: String,
    pub(super) role: Role,
    pub(super) range: Range<LineColumn>,
    pub(super) span: Span,
    pub(super) token: TokenTree,
}

impl Piece {
    /// Whether it is this delimiter of the invisible group that holds a fragment such as `$e:expr`.
    pub(super) fn bounds_fragment(&self, role: Role) -> bool {
        self.role == role && matches!(&self.token, TokenTree::Group(it) if it.delimiter() == Delimiter::None)
    }

    /// Whether it is a mark that another followed directly where it was written.
    pub(super) fn is_joint(&self) -> bool {
        matches!(&self.token, TokenTree::Punct(it) if it.spacing() == Spacing::Joint)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Leaf,
    Open,
    Close,
}

/// Where a piece was written: its file, and its first and last lexemes there.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Location {
    file: usize,
    first: usize,
    last: usize,
}

/// The latest lexeme that has been reached in one text.
#[derive(Clone, Copy)]
struct Cursor {
    file: usize,
    lexeme: usize,
}

/// The gap before each of `pieces`.
pub(super) fn gaps(pieces: &[Piece]) -> Vec<Gap> {
    let (sources, locations) = locate(pieces);
    let (mut walk, mut outer) = (Walk { sources, cursors: Vec::new() }, Vec::new());
    let gap = |(index, piece): (usize, &Piece)| {
        let (here, next) = (locations[index], locations.get(index + 1).copied().flatten());
        // The marks of one operator can share a position, such as that of the `$name` that they replace.
        let is_joined = index > 0 && pieces[index - 1].is_joint() && locations[index - 1] == here;
        let gap = if is_joined { Gap::default() } else { walk.step(here, next.filter(|_| piece.role != Role::Open)) };
        match piece.role {
            Role::Leaf => {}
            Role::Open => {
                let inside = here.filter(|it| !walk.sources[it.file].is_metavariable(it.first));
                let inside = Vec::from_iter(inside.map(|it| walk.cursor(it)));
                outer.push((std::mem::replace(&mut walk.cursors, inside), here));
            }
            Role::Close => {
                let (cursors, open) = outer.pop().expect("delimiters come in pairs");
                walk.cursors = cursors;
                walk.leave_group(open, here);
            }
        }
        gap
    };
    let mut gaps: Vec<_> = pieces.iter().enumerate().map(gap).collect();
    separate_directives(pieces, &locations, &walk.sources, &mut gaps);
    gaps
}

/// A directive that was written on a line of its own keeps that line, wherever a template puts it.
fn separate_directives(pieces: &[Piece], locations: &[Option<Location>], sources: &[Source], gaps: &mut [Gap]) {
    let mut directive = None;
    for (index, (piece, location)) in pieces.iter().zip(locations).enumerate() {
        let Some(Location { file, first, last }) = location.filter(|it| sources[it.file].is_whole) else { continue };
        let line = Some((file, piece.range.start.line));
        if piece.text == "#" && sources[file].starts_line(first) {
            directive = line;
            gaps[index].lines = gaps[index].lines.max(1);
        }
        if directive == line && sources[file].starts_line(last + 1) {
            directive = None;
            if let Some(gap) = gaps.get_mut(index + 1) {
                gap.lines = gap.lines.max(1);
            }
        }
    }
}

/// The files that `pieces` come from, and where each piece lies in its own.
fn locate(pieces: &[Piece]) -> (Vec<Source>, Vec<Option<Location>>) {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    pieces.iter().enumerate().for_each(|(index, piece)| files.entry(piece.span.file()).or_default().push(index));
    let read = |indices: &Vec<usize>| std::fs::read_to_string(pieces[indices[0]].span.local_file()?).ok();
    let texts: Vec<_> = files.values().map(read).collect();
    let has_templates = texts.iter().flatten().any(|text| text.contains('$'));

    let (mut sources, mut locations) = (Vec::new(), vec![None; pieces.len()]);
    for (file, (indices, text)) in files.values().zip(texts).enumerate() {
        let own = || indices.iter().map(|&index| &pieces[index]);
        let fits = |source: &Source| {
            own().all(|it| !matches!(it.token, TokenTree::Ident(_)) || source.has_word(&it.range, &it.text))
        };
        let whole = text.filter(|_| has_templates).map(|text| Source::of_text(&text)).filter(fits);
        let source = whole.unwrap_or_else(|| Source::of_tokens(own().map(|it| it.range.clone()).collect()));
        for &index in indices {
            locations[index] = source.find(&pieces[index].range).map(|(first, last)| Location { file, first, last });
        }
        sources.push(source);
    }
    (sources, locations)
}

struct Walk {
    sources: Vec<Source>,
    /// Within the innermost group: the template, and then each run of tokens that is being pasted into the one before.
    cursors: Vec<Cursor>,
}

impl Walk {
    /// Moves on to the piece at `here`, and gives the gap before it.
    fn step(&mut self, here: Option<Location>, next: Option<Location>) -> Gap {
        let Some(here) = here else { return Gap::SPACE };
        self.continue_text(here).or_else(|| self.start_fragment(here, next)).unwrap_or_else(|| {
            self.cursors.push(self.cursor(here));
            let source = &self.sources[here.file];
            let gap = source.gap_before(here.first);
            if source.is_whole && gap.lines > 0 { gap } else { Gap::SPACE }
        })
    }

    /// The gap, if `here` comes next in one of the texts.
    fn continue_text(&mut self, here: Location) -> Option<Gap> {
        let mut cursors = self.cursors.iter().enumerate().rev();
        let (depth, gap) = cursors.find_map(|(depth, &cursor)| Some((depth, self.gap_to(cursor, here)?)))?;
        self.cursors.truncate(depth);
        self.cursors.push(self.cursor(here));
        Some(gap)
    }

    /// The gap, if a `$name` comes next in one of the texts. Of several, one that the `next` piece can follow is taken.
    fn start_fragment(&mut self, here: Location, next: Option<Location>) -> Option<Gap> {
        let slots = self.cursors.iter().enumerate().rev().flat_map(|(depth, &Cursor { file, lexeme })| {
            let source = &self.sources[file];
            let metavariables = source.successors(lexeme).into_iter().filter(|it| source.is_metavariable(it.0));
            metavariables.map(move |(lexeme, gap)| (depth, Cursor { file, lexeme }, gap))
        });
        let (depth, slot, gap) =
            slots.min_by_key(|&(_, slot, _)| next.and_then(|it| self.gap_to(slot, it)).is_none())?;
        self.cursors.truncate(depth);
        self.cursors.push(slot);
        if self.sources[slot.file].repeats_alone(slot.lexeme) {
            self.cursors.push(self.cursor(here));
        }
        Some(gap)
    }

    /// Moves the text that has reached the `open` delimiter of a group, if any has, on to its `close`.
    fn leave_group(&mut self, open: Option<Location>, close: Option<Location>) {
        if let (Some(open), Some(close), Some(cursor)) = (open, close, self.cursors.last_mut())
            && (cursor.file, cursor.lexeme, close.file) == (open.file, open.last, open.file)
        {
            cursor.lexeme = close.last;
        }
    }

    fn gap_to(&self, cursor: Cursor, target: Location) -> Option<Gap> {
        let successors = (cursor.file == target.file).then(|| self.sources[cursor.file].successors(cursor.lexeme))?;
        successors.into_iter().find(|&(lexeme, _)| lexeme == target.first).map(|(_, gap)| gap)
    }

    fn cursor(&self, Location { file, last, .. }: Location) -> Cursor {
        Cursor { file, lexeme: self.sources[file].resumption(last) }
    }
}
