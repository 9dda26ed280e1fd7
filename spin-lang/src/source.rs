//! The texts that a model is made of, and positions in them.

use std::fmt;
use std::sync::Arc;

/// A text in [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u32);

/// A range of bytes in one text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The text.
    pub file: FileId,
    /// The offset of the first byte.
    pub start: u32,
    /// The offset after the last byte.
    pub end: u32,
}

impl Span {
    /// From the start of `self` to the end of `last`, or just `self` if `last` does not follow it in the same text.
    #[must_use]
    pub fn to(self, last: Span) -> Span {
        if self.file == last.file && self.end <= last.end { Span { end: last.end, ..self } } else { self }
    }
}

/// A line of a file, as people cite it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// The file's name.
    pub file: Arc<str>,
    /// The line, counted from 1.
    pub line: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Every text read for one model.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<File>,
}

#[derive(Clone, Debug)]
struct File {
    name: Arc<str>,
    text: Arc<str>,
    first_line: u32,
    line_starts: Vec<u32>,
}

impl Sources {
    /// Adds a text whose first line is line `first_line` of the file `name`. That is 1 except in a macro's body.
    pub fn add(&mut self, name: &str, text: &str, first_line: u32) -> FileId {
        // As in GCC, a carriage return by itself ends a line too. The offsets stay as they are.
        let text = text.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n");
        let line_starts = text.match_indices('\n').map(|(at, _)| at as u32 + 1).collect();
        self.files.push(File { name: name.into(), text: text.into(), first_line, line_starts });
        FileId(self.files.len() as u32 - 1)
    }

    /// Every text, in the order in which they were added.
    pub fn texts(&self) -> impl Iterator<Item = crate::Text<'_>> {
        self.files.iter().map(|it| crate::Text { file: &it.name, first_line: it.first_line, text: &it.text })
    }

    /// The name that the text was added under.
    pub fn name(&self, file: FileId) -> &Arc<str> {
        &self.file(file).name
    }

    /// The whole text.
    pub fn text(&self, file: FileId) -> &Arc<str> {
        &self.file(file).text
    }

    /// The number of the text's first line.
    pub(crate) fn first_line(&self, file: FileId) -> u32 {
        self.file(file).first_line
    }

    /// The text that `span` covers.
    pub fn slice(&self, span: Span) -> &str {
        &self.text(span.file)[span.start as usize..span.end as usize]
    }

    /// The line on which `span` starts.
    pub fn position(&self, span: Span) -> Position {
        let file = self.file(span.file);
        let lines_before = file.line_starts.partition_point(|&start| start <= span.start);
        Position { file: file.name.clone(), line: file.first_line + lines_before as u32 }
    }

    fn file(&self, id: FileId) -> &File {
        &self.files[id.0 as usize]
    }
}
