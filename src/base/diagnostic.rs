//! Errors and warnings about input files, printed as a compiler would.

mod source;

use std::fmt;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::printable::printable;
pub use source::{Source, Span};

/// Longer source lines, as in generated one-line files, are cited by position only.
const MAX_QUOTED_LINE: usize = 2000;
/// Longer messages, which can only come from quoting the input, are cut.
const MAX_MESSAGE_BYTES: usize = 2000;
/// How many errors, and how many warnings, one pass reports.
pub(crate) const MAX_REPORTS: usize = 500;
/// Looking for a near match among more names than this would slow loading down.
pub(crate) const MAX_CANDIDATES: usize = 500;

/// Whether a [`Diagnostic`] stops a tree from loading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The tree cannot run.
    Error,
    /// The tree runs, but probably not as meant.
    Warning,
}

/// One thing that is wrong with an input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How bad it is.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// Where it is, unless it concerns a whole file.
    pub span: Option<Span>,
    /// How to fix it.
    pub help: Option<String>,
    /// Whether the fix is a name that the input has just missed.
    pub(crate) is_near_miss: bool,
}

impl Diagnostic {
    /// An error without a position.
    pub fn error(message: impl Into<String>) -> Self {
        let message = shorten(message.into());
        Self { severity: Severity::Error, message, span: None, help: None, is_near_miss: false }
    }

    /// A warning without a position.
    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Sets the position.
    #[must_use]
    pub fn at(self, span: &Span) -> Self {
        Self { span: Some(span.clone()), ..self }
    }

    /// Sets the fix.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(shorten(help.into())), ..self }
    }

    /// Suggests the candidate that `wrong` is a near miss of. Without one, the fix stays as it is.
    #[must_use]
    pub(crate) fn suggest<S: AsRef<str>>(
        self,
        wrong: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Self {
        match near_match(wrong, candidates) {
            Some(near) => Self {
                is_near_miss: true,
                ..self.with_help(format!("did you mean `{}`?", near.as_ref()))
            },
            None => self,
        }
    }

    /// Whether [`Self::suggest`] found a near match.
    pub(crate) fn has_suggestion(&self) -> bool {
        self.is_near_miss
    }

    /// Suggests a file beside `missing` that has a similar name.
    pub(crate) fn with_near_file(self, missing: &Path) -> Self {
        let folder = missing.parent().filter(|folder| !folder.as_os_str().is_empty());
        let entries = folder.unwrap_or(Path::new(".")).read_dir().into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        self.suggest(&missing.file_name().unwrap_or_default().to_string_lossy(), names)
    }

    fn repeats(&self, other: &Self) -> bool {
        let is_same_place = match (&self.span, &other.span) {
            (Some(a), Some(b)) => a.bytes() == b.bytes() && a.source().name() == b.source().name(),
            (a, b) => a.is_none() && b.is_none(),
        };
        is_same_place && (self.severity, &self.message) == (other.severity, &other.message)
    }

    /// The message with its source line and fix, on several lines.
    pub fn render(&self, colour: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(printable(&self.message)));
        if let Some(span) = &self.span {
            let file = printable(span.source().name());
            group = match quote(span) {
                Some((line, marked)) => {
                    let snippet = Snippet::source(line).path(file).line_start(span.line());
                    group.element(snippet.annotation(AnnotationKind::Primary.span(marked)))
                }
                None => {
                    group.element(Origin::path(file).line(span.line()).char_column(span.column()))
                }
            };
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(printable(help)));
        }
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

/// The line where `span` starts, made printable, and the bytes of it that `span` covers.
fn quote(span: &Span) -> Option<(String, Range<usize>)> {
    let line = span.source().line_range_at(span.bytes().start);
    if line.len() > MAX_QUOTED_LINE {
        return None;
    }
    let up_to = |end: usize| {
        let text = &span.source().text()[line.start..end.min(line.end)];
        text.split('\t').map(printable).collect::<Vec<_>>().join("\t")
    };
    Some((up_to(line.end), up_to(span.bytes().start).len()..up_to(span.bytes().end).len()))
}

/// One line: `file:line:column: message (fix)`.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(span) = &self.span {
            write!(f, "{span}: ")?;
        }
        f.write_str(&printable(&self.message))?;
        match &self.help {
            Some(help) => write!(f, " ({})", printable(help)),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Diagnostic {}

fn shorten(text: String) -> String {
    if text.len() <= MAX_MESSAGE_BYTES {
        return text;
    }
    format!("{}…", &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)])
}

/// Everything found wrong in one pass over the inputs.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    /// How many of each [`Severity`] are in the list.
    counts: [usize; 2],
    /// How many errors have come, repeats included.
    errors_met: usize,
}

impl Diagnostics {
    /// Adds one, unless there are too many, or it is a repeat, as from a subtree called twice.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        let severity = diagnostic.severity;
        self.errors_met += usize::from(severity == Severity::Error);
        let count = &mut self.counts[severity as usize];
        if *count > MAX_REPORTS || self.list.iter().any(|said| said.repeats(&diagnostic)) {
            return;
        }
        *count += 1;
        self.list.push(if *count <= MAX_REPORTS {
            diagnostic
        } else {
            let message = format!("only the first {MAX_REPORTS} of these are reported");
            Diagnostic { message, help: None, ..diagnostic }
        });
    }

    /// Whether so many errors have come that looking for more is a waste of time.
    pub(crate) fn is_full(&self) -> bool {
        self.errors_met > MAX_REPORTS
    }

    /// Sorts by file and position.
    pub(crate) fn sorted(mut self) -> Self {
        self.list.sort_by_cached_key(|diagnostic| {
            let span = diagnostic.span.as_ref()?;
            Some((span.source().name().to_owned(), span.bytes().start))
        });
        self
    }

    /// Keeps the error of `result`, if any, and returns its value.
    pub(crate) fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.push(diagnostic)).ok()
    }

    /// Whether any is an error.
    pub fn has_errors(&self) -> bool {
        self.errors_met > 0
    }
}

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.list
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::from_iter([diagnostic])
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        for diagnostic in diagnostics {
            self.push(diagnostic);
        }
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        let mut all = Self::default();
        all.extend(diagnostics);
        all
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}

/// One line each.
impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Diagnostics {}

/// The candidate within a few typing mistakes of `wrong`, ignoring case.
pub(crate) fn near_match<S: AsRef<str>>(
    wrong: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<S> {
    const LONGEST_NAME: usize = 80;
    if wrong.len() > LONGEST_NAME {
        return None;
    }
    let lower = wrong.to_lowercase();
    let allowed = (lower.chars().count() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .take(MAX_CANDIDATES)
        .filter(|name| name.as_ref() != wrong && name.as_ref().len().abs_diff(wrong.len()) <= 8)
        .map(|name| (strsim::osa_distance(&lower, &name.as_ref().to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, name)| name)
}
