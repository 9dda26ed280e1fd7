//! Shows diagnostics as excerpts of the source, in the manner of rustc.

use std::borrow::Cow;
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::{Diagnostic, Diagnostics, Severity, Sources, Span};

/// The most diagnostics shown. Errors take the places first.
const SHOWN: usize = 20;
/// The most bytes shown of a line on either side of a span's start, and of the span itself.
const REACH: usize = 160;
/// The most characters shown of a message.
const MESSAGE_LENGTH: usize = 1000;

impl Diagnostics {
    /// The diagnostics as text for a terminal, each followed by an empty line. `colour` allows ANSI escapes.
    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        // Long lines are cut here, so the renderer is given room for whatever is left, tabs included.
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() }.term_width(16 * REACH);
        let mut shown: Vec<_> = self.iter().enumerate().collect();
        let hidden = shown.len().saturating_sub(SHOWN);
        shown.sort_by_key(|(_, diagnostic)| diagnostic.severity != Severity::Error);
        shown.truncate(SHOWN);
        shown.sort_by_key(|&(order, _)| order);

        let mut groups: Vec<_> = shown.into_iter().map(|(_, diagnostic)| group(diagnostic, sources)).collect();
        if hidden > 0 {
            groups.push(Group::with_title(Level::NOTE.primary_title(format!("{hidden} more not shown"))));
        }
        groups.into_iter().map(|group| renderer.render(&[group]) + "\n\n").collect()
    }
}

fn group<'a>(diagnostic: &'a Diagnostic, sources: &'a Sources) -> Group<'a> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let mut excerpts = vec![Excerpt::new(Mark { span: diagnostic.span, label: None }, sources)];
    for (span, label) in &diagnostic.related {
        let excerpt = Excerpt::new(Mark { span: *span, label: Some(label) }, sources);
        match excerpts.iter_mut().find(|other| other.can_take(&excerpt)) {
            Some(other) => other.take(excerpt),
            None => excerpts.push(excerpt),
        }
    }
    let mut group = Group::with_title(level.primary_title(shorten(&diagnostic.message)));
    for excerpt in excerpts {
        group = excerpt.add_to(group, sources);
    }
    group.elements(diagnostic.help.as_deref().map(|help| Level::HELP.message(shorten(help))))
}

fn shorten(message: &str) -> Cow<'_, str> {
    match message.char_indices().nth(MESSAGE_LENGTH) {
        Some((end, _)) => format!("{}...", &message[..end]).into(),
        None => message.into(),
    }
}

/// An underlined span. The one without a label is the diagnostic's own.
struct Mark<'a> {
    span: Span,
    label: Option<&'a str>,
}

/// A stretch of one file and the marks in it, of which there is at least one.
struct Excerpt<'a> {
    text: &'a str,
    range: Range<usize>,
    /// Whether it is only part of a long line.
    is_cut: bool,
    marks: Vec<Mark<'a>>,
}

impl<'a> Excerpt<'a> {
    /// The line on which the mark starts. The mark is cut to what is shown.
    fn new(mut mark: Mark<'a>, sources: &'a Sources) -> Self {
        let text = &**sources.text(mark.span.file);
        let boundary = |at: usize| (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        let start = boundary(mark.span.start as usize);
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = start + text[start..].lines().next().map_or(0, str::len);
        let range = line_start.max(boundary(start.saturating_sub(REACH)))..line_end.min(boundary(start + REACH));
        mark.span.start = start as u32;
        mark.span.end = boundary(mark.span.end as usize).clamp(start, range.end) as u32;
        Self { text, is_cut: range != (line_start..line_end), range, marks: vec![mark] }
    }

    fn union(&self, other: &Self) -> Range<usize> {
        self.range.start.min(other.range.start)..self.range.end.max(other.range.end)
    }

    /// The renderer folds the lines between two marks, but shows them if they are few, so none may be long.
    fn can_take(&self, other: &Self) -> bool {
        self.marks[0].span.file == other.marks[0].span.file
            && !(self.is_cut || other.is_cut)
            && self.text[self.union(other)].lines().all(|line| line.len() <= 2 * REACH)
    }

    fn take(&mut self, other: Self) {
        self.range = self.union(&other);
        self.marks.extend(other.marks);
    }

    fn add_to(self, group: Group<'a>, sources: &'a Sources) -> Group<'a> {
        let Self { text, range, .. } = &self;
        let first = self.marks[0].span;
        let path = &**sources.name(first.file);
        let line = sources.position(Span { start: range.start as u32, ..first }).line as usize;
        let snippet = Snippet::source(&text[range.clone()])
            .line_start(line)
            .annotations(self.marks.iter().map(|mark| mark.annotation(range.start)));
        if !self.is_cut {
            return group.element(snippet.path(path));
        }
        let column = 1 + text[..first.start as usize].chars().rev().take_while(|&character| character != '\n').count();
        group.element(Origin::path(path).line(line).char_column(column)).element(snippet)
    }
}

impl<'a> Mark<'a> {
    fn annotation(&self, offset: usize) -> Annotation<'a> {
        let range = self.span.start as usize - offset..self.span.end as usize - offset;
        match self.label {
            Some(label) => AnnotationKind::Context.span(range).label(shorten(label)),
            None => AnnotationKind::Primary.span(range),
        }
    }
}
