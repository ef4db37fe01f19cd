//! Finds the tree that a goal names, if it may name it.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::base::interface::{Part, Type, TypeName};
use crate::base::{Diagnostic, Diagnostics, Map, Source, Value, package};
use crate::goals::served::GoalTree;
use crate::manifest::Manifest;
use crate::manifest::format::serve::{ServeSpec, TreeChoice};
use crate::tree::LoadOptions;

/// What is shown while no goal has asked for a tree yet. It is never ticked.
const STAND_BY: &str = r#"<root BTCPP_format="4">
  <BehaviorTree ID="StandBy"><AlwaysSuccess name="waiting for a goal"/></BehaviorTree>
</root>"#;
const NO_TREES: &str = r#"<root BTCPP_format="4"/>"#;
const MAX_NAME_BYTES: usize = 4096;

/// A service that lists the IDs of the trees.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TreeList {
    pub service: String,
    pub type_name: TypeName,
    pub response: Value,
}

impl Manifest {
    /// The entries whose goals run a whole tree.
    pub(in crate::manifest) fn served_with_trees(
        &self,
    ) -> impl Iterator<Item = (&str, &ServeSpec)> {
        let entries = self.served.iter();
        let entries = entries.filter_map(|(name, (_, spec))| Some((&**name, spec.as_ref()?)));
        entries.filter(|(_, spec)| spec.trees.is_some())
    }

    /// Whether goals bring their own trees, so that no main tree is needed.
    pub fn needs_no_tree(&self) -> bool {
        self.served_with_trees().next().is_some()
            || self.served.values().any(|(_, spec)| spec.is_none())
    }

    /// What to load in place of a main tree.
    pub fn stand_by(options: &mut LoadOptions) -> Result<Arc<Source>, Diagnostic> {
        options.serves = Some("".into());
        options.tree_id = None;
        Source::from_text("serve", STAND_BY)
    }

    /// What to load for a goal. An ID is one of the file `main`, or of the folders of `options`.
    pub fn find_tree(
        &self,
        tree: &GoalTree,
        main: Option<&Arc<Source>>,
        options: &mut LoadOptions,
    ) -> Result<Arc<Source>, Diagnostic> {
        let name = &*tree.name;
        let mut entries =
            self.served_with_trees().filter(|(_, spec)| spec.offer.action == tree.action);
        let choice = entries.find_map(|(_, spec)| spec.trees.as_ref());
        let choice = choice.ok_or_else(|| Diagnostic::error("the action is no longer served"))?;
        if name.len() > MAX_NAME_BYTES {
            let limit = format!("the name of a tree may have {MAX_NAME_BYTES} bytes at most");
            return Err(Diagnostic::error(limit));
        }
        options.serves = Some(Arc::clone(&tree.action));
        let is_file = name.ends_with(".xml") || name.contains('/');
        options.tree_id = (!is_file).then(|| name.to_owned());
        if is_file {
            return Source::read(locate(tree, choice, &options.dirs)?);
        }
        main.cloned().map_or_else(Self::no_trees, Ok)
    }

    /// A file to load for the sake of the trees in the folders.
    pub fn no_trees() -> Result<Arc<Source>, Diagnostic> {
        Source::from_text("tree_dirs", NO_TREES)
    }

    /// The services that answer with `ids`. One whose type is not installed is left out.
    pub fn tree_lists(
        &self,
        ids: impl Fn() -> Vec<String>,
        found: &mut Diagnostics,
    ) -> Vec<TreeList> {
        let peers =
            self.served_with_trees().filter_map(|(_, spec)| spec.trees.as_ref()?.list.as_ref());
        let lists = peers.filter_map(|peer| {
            let service = peer.name.text().ok()?.trim().to_owned();
            let response = self.type_of(peer, Part::Response).map_err(|why| {
                let warning = Diagnostic::warning(format!("`{service}` is not offered: {}", why.message));
                found.push(warning.at(&peer.type_span));
            });
            let Type::Message(response) = response.ok()?? else { return None };
            let holds_texts = |of: &Type| matches!(of, Type::List(item, _) if matches!(**item, Type::Text { .. }));
            let field = response.fields.iter().find(|(_, of)| holds_texts(of));
            let error = || Diagnostic::error("its response has no list of strings").at(&peer.type_span);
            let (field, _) = found.keep(field.ok_or_else(error))?;
            let ids: Vec<_> = ids().into_iter().map(Value::from).collect();
            let response = Map::from([(field.clone(), ids.into())]).into();
            Some(TreeList { service, type_name: peer.type_name.clone(), response })
        });
        lists.collect()
    }
}

/// The file that `tree` names. A file that is forbidden gets the same answer as one that is not
/// there, so that a client learns nothing about the rest of the disk.
fn locate(tree: &GoalTree, choice: &TreeChoice, dirs: &[PathBuf]) -> Result<PathBuf, Diagnostic> {
    let name = &*tree.name;
    let path =
        package::resolve(Path::new(name)).map_err(|why| Diagnostic::error(why.to_string()))?;
    let beside = choice.tree.span.source().path().and_then(Path::parent).unwrap_or(Path::new(""));
    let allowed = choice.allow.iter().filter_map(|folder| package::resolve(folder).ok());
    let dirs = dirs.iter().filter_map(|folder| package::resolve(folder).ok());
    let folders: Vec<_> = dirs.chain(allowed.map(|folder| beside.join(folder))).collect();
    let mut files = folders.iter().map(|folder| folder.join(&path)).filter(|file| file.is_file());
    if tree.is_trusted {
        let own = beside.join(&path);
        return Ok(if own.is_file() { own } else { files.next().unwrap_or(own) });
    }
    let is_in_folder = |file: &PathBuf| {
        let mut folders = folders.iter().filter_map(|folder| folder.canonicalize().ok());
        file.canonicalize().is_ok_and(|file| folders.any(|folder| file.starts_with(folder)))
    };
    let file = files.find(is_in_folder).or_else(|| is_installed(&path).then(|| path.clone()));
    file.ok_or_else(|| {
        Diagnostic::error(format!(
            "`{name:.200}` is no file under `tree_dirs`, in an installed package, or in a folder \
             that the entry's `allow` lists"
        ))
    })
}

/// Links are not resolved here, since `colcon build --symlink-install` leads them to the sources.
fn is_installed(file: &Path) -> bool {
    let is_plain = file.components().all(|part| part != Component::ParentDir);
    let in_package = |prefix: &PathBuf| {
        let name = file.strip_prefix(prefix.join("share")).ok()?.iter().next()?;
        package::prefix(name.to_str()?).ok()
    };
    is_plain
        && file.is_file()
        && package::prefixes().iter().any(|prefix| in_package(prefix).is_some())
}
