//! The files that an incident's scenario names: the real ones if the disk still has them as they
//! were, so that the test follows them, and else copies.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::base::{Diagnostic, Source, Value};
use crate::offline::replay::why::is_as_on_disk;
use crate::run::{Recipe, Runner};

/// The keys that name the files of `main`, and of the trees of `runner`'s goals, in `scenario`.
pub(super) fn name_or_copy(
    main: &Recipe,
    runner: &Runner,
    scenario: &Path,
) -> Result<Vec<(&'static str, Value)>, Diagnostic> {
    let of_goals = runner.programs().filter(|(place, _)| place.is_some());
    let of_goals: Vec<_> = of_goals.map(|(_, program)| &*program.recipe).collect();
    // The stand-by of a node that only serves is no file, and nor is what stands for its folders.
    let tree = match main.serves {
        None => Some(&main.main),
        Some(_) => {
            of_goals.iter().map(|recipe| &recipe.main).find(|main| main.name().ends_with(".xml"))
        }
    };
    let libraries = of_goals.iter().chain([&main]).flat_map(|recipe| recipe.library.iter());
    let trees: Vec<_> = libraries.filter(|(source, _)| source.name().ends_with(".xml")).collect();
    let all = trees.iter().map(|(source, _)| source).chain(tree).chain(&main.manifests);
    let place = FilePlacement::of(&all.collect::<Vec<_>>(), scenario)?;

    let in_folders = trees.iter().filter(|(_, is_own)| !is_own || main.serves.is_some());
    let mut folders: Vec<_> = in_folders
        .filter_map(|(source, _)| Some(place.path(source).parent()?.to_owned()))
        .collect();
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    let text = |path: PathBuf| {
        Value::from(if path == Path::new("") { ".".to_owned() } else { path.display().to_string() })
    };

    let mut keys = Vec::from_iter(tree.map(|tree| ("tree", text(place.path(tree)))));
    keys.extend(main.serves.is_none().then(|| ("tree_id", main.tree.as_str().into())));
    keys.extend(
        (!folders.is_empty())
            .then(|| ("tree_dirs", Value::List(folders.into_iter().map(text).collect()))),
    );
    keys.push((
        "nodes",
        Value::List(main.manifests.iter().map(|source| text(place.path(source))).collect()),
    ));
    Ok(keys)
}

enum FilePlacement {
    /// With the scenario's folder.
    Originals(PathBuf),
    /// In a folder beside the scenario, without the start that all their paths share.
    Copies { folder: PathBuf, shared: usize },
}

/// The names in a recorded path, none of which can lead out of a folder.
fn names(source: &Source) -> impl Iterator<Item = Component<'_>> {
    Path::new(source.name()).components().filter(|part| matches!(part, Component::Normal(_)))
}

impl FilePlacement {
    fn of(sources: &[&Arc<Source>], scenario: &Path) -> Result<Self, Diagnostic> {
        let beside = scenario.parent().unwrap_or(Path::new(""));
        if sources.iter().all(|source| is_as_on_disk(source) == Some(true)) {
            return Ok(Self::Originals(beside.join(".").canonicalize().unwrap_or_default()));
        }
        let shared_with_first = |source: &&Arc<Source>| {
            let folders = names(source).count().saturating_sub(1);
            names(source).zip(names(sources[0])).take(folders).take_while(|(a, b)| a == b).count()
        };
        let name = scenario.file_name().unwrap_or_default().to_string_lossy();
        let copies = Self::Copies {
            folder: format!("{}_files", name.split('.').next().unwrap_or_default()).into(),
            shared: sources.iter().map(shared_with_first).min().unwrap_or(0),
        };
        for source in sources {
            let copy = beside.join(copies.path(source));
            let written = copy
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(&copy, source.text()));
            written.map_err(|why| {
                Diagnostic::error(format!("cannot write {}: {why}", copy.display()))
            })?;
        }
        Ok(copies)
    }

    /// As the scenario names it.
    fn path(&self, source: &Source) -> PathBuf {
        match self {
            Self::Originals(beside) => {
                let path = Path::new(source.name()).canonicalize().unwrap_or_default();
                let shared = path.iter().zip(beside).take_while(|(a, b)| a == b).count();
                // What shares only the root lies in another project, or is installed.
                if shared <= 1 {
                    return path;
                }
                let up = beside.iter().skip(shared).map(|_| "..".as_ref());
                up.chain(path.iter().skip(shared)).collect()
            }
            Self::Copies { folder, shared } => {
                folder.join(names(source).skip(*shared).collect::<PathBuf>())
            }
        }
    }
}
