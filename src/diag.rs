//! Spans and diagnostics.

use std::fmt;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::{Deserialize, Serialize};

/// A message can quote a name, which is as long as the file makes it.
const LONGEST_LINE: usize = 1000;

/// A range of bytes in one of the [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        if last.file == self.file { Span { end: last.end.max(self.end), ..self } } else { self }
    }
}

/// A problem with the input, and how to mend it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnostic {
    pub message: String,
    pub span: Option<Span>,
    pub notes: Vec<String>,
    pub hints: Vec<String>,
}

pub type Result<T> = std::result::Result<T, Box<Diagnostic>>;

impl Diagnostic {
    pub fn at(span: Span, message: impl fmt::Display) -> Box<Self> {
        Box::new(Self { span: Some(span), ..*Self::unplaced(message) })
    }

    pub fn unplaced(message: impl fmt::Display) -> Box<Self> {
        Box::new(Self { message: message.to_string(), span: None, notes: Vec::new(), hints: Vec::new() })
    }

    pub fn note(mut self: Box<Self>, note: impl fmt::Display) -> Box<Self> {
        self.notes.push(note.to_string());
        self
    }

    pub fn hint(mut self: Box<Self>, hint: impl fmt::Display) -> Box<Self> {
        self.hints.push(hint.to_string());
        self
    }

    /// Hints at the name nearest to `name`, or else lists the names if they are few.
    pub fn suggest<'a>(self: Box<Self>, name: &str, known: impl IntoIterator<Item = &'a str>) -> Box<Self> {
        let mut known: Vec<&str> = known.into_iter().collect();
        known.sort_unstable();
        known.dedup();
        match nearest(name, known.iter().copied()) {
            Some(near) => self.hint(format_args!("did you mean `{near}`?")),
            None if (1..=12).contains(&known.len()) => self.hint(format_args!("choose from `{}`", known.join("`, `"))),
            None => self,
        }
    }
}

/// The known name that `name` most likely misspells.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = Some(name).filter(|name| name.len() <= LONGEST_LINE)?.to_lowercase();
    let slips = name.chars().count().div_ceil(3).min(name.chars().count().saturating_sub(1));
    known
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 4 * slips)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= slips)
        .min()
        .map(|(_, candidate)| candidate)
}

fn abridged(text: &str) -> String {
    if text.len() <= LONGEST_LINE {
        return text.to_owned();
    }
    let kept = LONGEST_LINE / 4;
    format!("{}…{}", &text[..text.floor_char_boundary(kept)], &text[text.ceil_char_boundary(text.len() - kept)..])
}

/// The texts that spans point into.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<(String, Arc<str>)>,
}

impl Sources {
    pub fn add(&mut self, name: impl Into<String>, text: &str) -> u32 {
        self.files.push((name.into(), text.into()));
        self.files.len() as u32 - 1
    }

    /// Adds a text, and gives the span of all of it.
    pub fn add_whole(&mut self, name: &str, text: &str) -> Span {
        Span { file: self.add(name, text), start: 0, end: text.len() as u32 }
    }

    /// The name and the text of each.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|(name, text)| (name.as_str(), &**text))
    }

    /// The text of a span, on one line and without its comments.
    pub fn quote(&self, span: Span) -> String {
        let lines = self.files[span.file as usize].1[span.start as usize..span.end as usize].lines();
        lines.flat_map(|line| line.split("//").take(1)).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    }

    /// Where a span starts, in words.
    pub fn locate(&self, span: Span) -> String {
        let (name, text) = &self.files[span.file as usize];
        format!("line {} of {name}", 1 + text[..span.start as usize].matches('\n').count())
    }

    /// The beginning of a span's text, and where it is.
    pub fn cite(&self, span: Span) -> String {
        let text = self.quote(span);
        let end = text.char_indices().nth(60).map_or(text.len(), |(index, _)| index);
        format!("`{}{}` at {}", &text[..end], if end < text.len() { "…" } else { "" }, self.locate(span))
    }

    /// Shows the line, a caret, the notes and the hints.
    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        let snippet = diagnostic.span.map(|span| {
            let (name, text) = &self.files[span.file as usize];
            let range = span.start as usize..span.end as usize;
            Snippet::source(&**text).path(name).annotation(AnnotationKind::Primary.span(range))
        });
        let group = Level::ERROR
            .primary_title(abridged(&diagnostic.message))
            .elements(snippet)
            .elements(diagnostic.notes.iter().map(|note| Level::NOTE.message(abridged(note))))
            .elements(diagnostic.hints.iter().map(|hint| Level::HELP.message(abridged(hint))));
        Renderer::plain().render(&[group])
    }
}

/// Writes a number as an engineer would, with at most ten significant digits.
pub struct Number(pub f64);

impl Number {
    pub fn rounded(&self) -> f64 {
        format!("{:.9e}", self.0).parse().unwrap_or(self.0)
    }

    /// With at most six significant digits.
    pub fn short(&self) -> Number {
        Number(format!("{:.5e}", self.0).parse().unwrap_or(self.0))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let value = self.rounded();
        if value == 0.0 || (1e-5..1e15).contains(&value.abs()) {
            write!(f, "{}", value + 0.0)
        } else {
            write!(f, "{value:e}")
        }
    }
}
