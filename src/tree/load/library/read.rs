//! Follows includes and walks folders to fill a [`Library`].

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Definition, ElementAddress, Library};
use crate::base::{Diagnostic, Diagnostics, Severity, Source, Value, package};
use crate::tree::LoadOptions;
use crate::tree::limits::{self, MAX_ELEMENTS, MAX_INCLUDE_DEPTH, MAX_LIBRARY_BYTES};
use crate::tree::xml::{Attribute, Document, Element};

impl Library {
    /// Gives `None` if the file itself cannot be read.
    pub fn read(
        source: &Arc<Source>,
        options: &LoadOptions,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let mut reader =
            LibraryReader { allow_unknown: options.allow_unknown, ..LibraryReader::default() };
        let document = found.keep(Document::parse(source).and_then(check_root))?;
        match options.library.as_deref() {
            Some(library) if source.path().is_none() => reader.add_again(document, library, found),
            library => {
                reader.add(document, true, found);
                let library = library.filter(|_| options.dirs.is_empty()).unwrap_or_default();
                for (source, _) in library.iter().filter(|(_, is_own)| !is_own) {
                    reader.add_source(source, false, found);
                }
            }
        }
        for folder in &options.dirs {
            let path = package::resolve(folder).map_err(io::Error::other);
            if let Err(why) = path.and_then(|path| reader.add_folder(&path, found)) {
                let message = format!("cannot read the folder {}: {why}", folder.display());
                found.push(Diagnostic::error(message).with_near_file(folder));
            }
        }
        let mut wrapper = None;
        if let Some(source) = &options.wrapper {
            wrapper = Some(reader.documents.len() as u32);
            reader.documents.push(found.keep(Document::parse(source).and_then(check_root))?);
        }
        Some(Self {
            wrapper,
            documents: reader.documents.into(),
            listing: reader.listing.into(),
            trees: reader.trees,
            models: reader.models,
        })
    }
}

fn check_root(document: Document) -> Result<Document, Diagnostic> {
    let root = document.root();
    if root.tag() != "root" {
        let error = root.error(format!("the top element is <{}>, and not <root>", root.tag()));
        return Err(error.with_help("a tree file starts with <root BTCPP_format=\"4\">"));
    }
    match root.attribute("BTCPP_format") {
        Some(format) if !matches!(format.value().trim().split('.').next(), Some("3" | "4")) => {
            let error = Diagnostic::error("this version of the format is not known");
            Err(error.at(&format.value_span()).with_help("versions 3 and 4 are"))
        }
        _ => Ok(document),
    }
}

#[derive(Default)]
struct LibraryReader {
    allow_unknown: bool,
    documents: Vec<Document>,
    listing: Vec<(Arc<Source>, bool)>,
    trees: IndexMap<String, Definition, FxBuildHasher>,
    models: FxHashMap<String, ElementAddress>,
    files_read: FxHashSet<PathBuf>,
    /// The files whose includes are being read.
    chain: Vec<Option<PathBuf>>,
    elements: usize,
    bytes: usize,
}

impl LibraryReader {
    /// Adds what the document includes, and then its own trees, which so take precedence.
    fn add(&mut self, document: Document, is_own: bool, found: &mut Diagnostics) {
        let file = document.source().path().and_then(|path| path.canonicalize().ok());
        self.files_read.extend(file.clone());
        self.elements += document.element_count();
        self.bytes += document.source().text().len();
        let index = self.documents.len();
        let includes: Vec<_> =
            document.root().children_tagged("include").map(Element::index).collect();
        self.documents.push(document);
        self.chain.push(file);
        for include in includes {
            match found.keep(self.open_include(index, include)) {
                Some(Some(included)) => self.add(included, is_own, found),
                None if found.is_full() || self.excess().is_some() => break,
                _ => {}
            }
        }
        self.chain.pop();
        self.index(index, is_own, found);
    }

    /// Adds what an earlier load has read. Its main file was the last of its own.
    fn add_again(
        &mut self,
        main: Document,
        library: &[(Arc<Source>, bool)],
        found: &mut Diagnostics,
    ) {
        self.documents.push(main);
        let main = library.iter().rposition(|(_, is_own)| *is_own);
        for (position, (source, is_own)) in library.iter().enumerate() {
            if Some(position) == main {
                self.index(0, true, found);
            } else {
                self.add_source(source, *is_own, found);
            }
        }
    }

    /// Adds the trees of a text, and follows none of its includes.
    fn add_source(&mut self, source: &Arc<Source>, is_own: bool, found: &mut Diagnostics) {
        if let Some(document) = found.keep(Document::parse(source)) {
            self.documents.push(document);
            // What is wrong with it was no error when it was first read.
            self.index(self.documents.len() - 1, is_own, &mut Diagnostics::default());
        }
    }

    /// Gives `None` for a file that has been read, or may be missing.
    fn open_include(
        &mut self,
        document: usize,
        include: u32,
    ) -> Result<Option<Document>, Diagnostic> {
        let document = &self.documents[document];
        let include = document.element(include);
        let written =
            include.word("path").ok_or_else(|| include.error("<include> needs a `path`"))?;
        let folder = match include.word("ros_pkg").filter(|_| Path::new(written).is_relative()) {
            Some(name) => package::share(name),
            None => {
                Ok(document.source().path().and_then(Path::parent).unwrap_or(Path::new("")).into())
            }
        };
        let path = match written.starts_with("package://") {
            true => package::resolve(Path::new(written)),
            false => folder.map(|folder| folder.join(written)),
        };
        let path = match path {
            Ok(path) => path,
            Err(_) if self.allow_unknown => return Ok(None),
            Err(why) => return Err(include.error(why.to_string())),
        };
        if let Ok(file) = path.canonicalize() {
            if self.chain.iter().flatten().any(|open| *open == file) {
                return Err(include.error(format!("this is a cycle: {written} includes itself")));
            }
            if !self.files_read.insert(file) {
                return Ok(None);
            }
        }
        if self.chain.len() > MAX_INCLUDE_DEPTH {
            let message =
                format!("includes are nested deeper than the limit of {MAX_INCLUDE_DEPTH}");
            return Err(include.error(message));
        }
        let place = |error: Diagnostic| {
            if error.span.is_some() { error } else { error.at(&include.span()) }
        };
        self.open(&path).and_then(check_root).map(Some).map_err(place)
    }

    fn open(&self, path: &Path) -> Result<Document, Diagnostic> {
        self.excess().map_or_else(|| Document::parse(&Source::read(path)?), Err)
    }

    /// Why no more files are read.
    fn excess(&self) -> Option<Diagnostic> {
        if self.elements > MAX_ELEMENTS {
            return Some(limits::too_many_elements());
        }
        (self.bytes > MAX_LIBRARY_BYTES).then(|| {
            let limit = MAX_LIBRARY_BYTES >> 20;
            Diagnostic::error(format!("the files together are past the limit of {limit} MiB"))
        })
    }

    /// What is wrong with a file here is only a warning, since no tree may need that file.
    fn add_folder(&mut self, folder: &Path, found: &mut Diagnostics) -> io::Result<()> {
        let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        entries.retain(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            let is_new = || path.canonicalize().is_ok_and(|file| !self.files_read.contains(&file));
            if entry.file_type()?.is_dir() {
                self.add_folder(&path, found)?;
            } else if path.extension() == Some("xml".as_ref()) && path.is_file() && is_new() {
                let mut faults = Diagnostics::default();
                if let Some(document) = faults.keep(self.open(&path))
                    && document.root().tag() == "root"
                {
                    self.add(document, false, &mut faults);
                }
                for fault in faults {
                    found.push(Diagnostic { severity: Severity::Warning, ..fault });
                }
            }
        }
        Ok(())
    }

    fn index(&mut self, document: usize, is_own: bool, found: &mut Diagnostics) {
        self.listing.push((Arc::clone(self.documents[document].source()), is_own));
        let root = self.documents[document].root();
        let address = |element: Element| ElementAddress {
            document: document as u32,
            element: element.index(),
        };
        found.extend(root.attributes().filter_map(check_root_attribute));
        let has_several = root.children_tagged("BehaviorTree").nth(1).is_some();
        for element in root.children() {
            match element.tag() {
                "BehaviorTree" if has_several && element.word("ID").is_none() => {
                    found.push(element.error("this tree needs an `ID`, as the file has several"))
                }
                "BehaviorTree" => {
                    let id = element.word("ID").unwrap_or("BehaviorTree");
                    let new = Definition { address: address(element), is_own, rival: None };
                    match self.trees.get_mut(id) {
                        Some(old) if is_own => {
                            let warning = Diagnostic::warning(format!(
                                "this replaces an earlier tree `{id}`"
                            ));
                            found.push(warning.at(&element.span()).with_help("rename one of them"));
                            *old = new;
                        }
                        Some(old) => old.rival = (!old.is_own).then_some(new.address),
                        None => _ = self.trees.insert(id.to_owned(), new),
                    }
                }
                "TreeNodesModel" => {
                    for model in element.children().filter(|model| model.explicit_kind().is_some())
                    {
                        let id = model.type_id();
                        if is_own || !self.models.contains_key(id) {
                            self.models.insert(id.to_owned(), address(model));
                        }
                    }
                }
                tag => found.extend(misspelt(element, tag)),
            }
        }
    }
}

/// Vendors put elements of their own under `<root>`, so only a near miss is worth a word.
fn misspelt(element: Element, tag: &str) -> Option<Diagnostic> {
    const KNOWN: [&str; 3] = ["BehaviorTree", "TreeNodesModel", "include"];
    let warning = Diagnostic::warning(format!("<{tag}> is ignored")).at(&element.span());
    Some(warning.suggest(tag, KNOWN)).filter(Diagnostic::has_suggestion)
}

fn check_root_attribute(attribute: Attribute) -> Option<Diagnostic> {
    const KNOWN: [&str; 3] = ["BTCPP_format", "main_tree_to_execute", "recheck_guards"];
    let name = attribute.name();
    if name == "recheck_guards" && Value::parse_truth(attribute.value()).is_none() {
        let error = Diagnostic::error("`recheck_guards` must be `true` or `false`");
        return Some(error.at(&attribute.value_span()));
    }
    let warning = Diagnostic::warning(format!("`{name}` is ignored")).at(&attribute.name_span());
    Some(warning.suggest(name, KNOWN)).filter(Diagnostic::has_suggestion)
}
