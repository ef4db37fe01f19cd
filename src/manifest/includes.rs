//! Follows `include`, so that the rest of a load sees a flat list of files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::format::queue::names;
use crate::base::{Diagnostic, Source, Span, package, yaml};

/// How long a chain of files that include each other may be.
const MAX_DEPTH: usize = 32;

/// Reads `files`, each after those that it includes. A file counts where it is first named.
pub(super) fn read_all(files: &[PathBuf]) -> Vec<Result<Arc<Source>, Diagnostic>> {
    let mut reading = Reading::default();
    for file in files {
        reading.add(file, None, 0);
    }
    reading.sources
}

#[derive(Default)]
struct Reading {
    seen: FxHashSet<PathBuf>,
    sources: Vec<Result<Arc<Source>, Diagnostic>>,
}

impl Reading {
    fn add(&mut self, file: &Path, named_at: Option<&Span>, depth: usize) {
        let real = package::resolve(file).ok().and_then(|path| path.canonicalize().ok());
        if !self.seen.insert(real.unwrap_or_else(|| file.to_owned())) {
            return;
        }
        let too_deep = || Diagnostic::error(format!("includes nest deeper than {MAX_DEPTH} files"));
        let source = if depth > MAX_DEPTH { Err(too_deep()) } else { Source::read(file) };
        if let Ok(source) = &source {
            let folder = source.path().and_then(Path::parent).unwrap_or(Path::new(""));
            for (name, span) in included_by(source) {
                let is_anchored = name.starts_with("package://") || name.starts_with("~/");
                let path = if is_anchored { PathBuf::from(name) } else { folder.join(name) };
                self.add(&path, Some(&span), depth + 1);
            }
        }
        self.sources.push(source.map_err(|error| match named_at {
            Some(span) => error.at(span),
            None => error,
        }));
    }
}

/// Whatever is wrong with the file is reported when its entries are read.
fn included_by(source: &Arc<Source>) -> Vec<(String, Span)> {
    let listed = || {
        let document = yaml::parse(source).ok()?;
        let include = document.entries().ok()?.iter().find(|entry| &*entry.key == "include")?;
        names(&include.value).ok()
    };
    source.text().contains("include").then(listed).flatten().unwrap_or_default()
}
