//! All that a program is made from, so that it can be made again with no file and no ROS.

use std::convert::Infallible;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Peer, PeerRole, Program};
use crate::base::interface::Describe;
use crate::base::{Diagnostics, Source, Value};
use crate::manifest::{KnownTypes, Manifest};
use crate::tree::{LoadOptions, Registry, Tree};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Recipe {
    /// The ID of the tree.
    pub tree: String,
    pub main: Arc<Source>,
    /// As [`LoadOptions::library`].
    pub library: Arc<[(Arc<Source>, bool)]>,
    pub manifests: Vec<Arc<Source>>,
    pub types: KnownTypes,
    /// Whether there was a ROS to ask for types.
    has_types: bool,
    /// As [`LoadOptions::serves`].
    pub serves: Option<Arc<str>>,
    /// As [`LoadOptions::wrapper`].
    pub wrapper: Option<Arc<Source>>,
    /// As [`LoadOptions::parameters`].
    pub parameters: Vec<(String, Value)>,
    /// What the names, as they are written, were connected to.
    pub peers: Vec<(PeerRole, String, Peer)>,
    /// The IDs of the nodes that are written in Rust, and so are no part of this.
    pub rust_nodes: Vec<String>,
}

impl Recipe {
    pub(super) fn of(
        tree: &Tree,
        main: &Arc<Source>,
        manifest: &Manifest,
        options: &LoadOptions,
    ) -> Self {
        let models = tree.nodes().filter_map(|node| node.model());
        let foreign = models.filter(|model| !model.is_built_in && !manifest.defines(&model.id));
        let mut rust_nodes: Vec<_> = foreign.map(|model| model.id.clone()).collect();
        rust_nodes.sort_unstable();
        rust_nodes.dedup();
        Self {
            tree: tree.id().to_owned(),
            main: Arc::clone(main),
            library: Arc::clone(&tree.outline().library),
            manifests: manifest.sources().to_vec(),
            types: manifest.known_types(),
            has_types: manifest.has_types(),
            serves: options.serves.clone(),
            wrapper: options.wrapper.clone(),
            parameters: options.parameters.clone(),
            peers: Vec::new(),
            rust_nodes,
        }
    }

    /// The tree's files, and then the manifests.
    pub fn sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.library.iter().map(|(source, _)| source).chain(&self.wrapper).chain(&self.manifests)
    }

    /// What loads its tree, with no look at the disk.
    pub fn options(&self) -> LoadOptions {
        LoadOptions {
            tree_id: Some(self.tree.clone()),
            library: Some(Arc::clone(&self.library)),
            serves: self.serves.clone(),
            wrapper: self.wrapper.clone(),
            parameters: self.parameters.clone(),
            ..LoadOptions::default()
        }
    }

    pub fn peer(&self, role: PeerRole, name: &str) -> Option<&Peer> {
        let known = self.peers.iter().find(|(other, written, _)| *other == role && written == name);
        known.map(|(.., peer)| peer)
    }

    /// The same program, connected as it was.
    pub fn make(&self, registry: &Registry) -> Result<Box<Program>, Diagnostics> {
        let mut found = Diagnostics::default();
        let manifests = self.manifests.iter().cloned().map(Ok);
        let describe = self.has_types.then_some(KnownTypes::none as Describe);
        let manifest = Manifest::from_sources(manifests, describe, &mut found);
        manifest.add_types(&self.types);
        let registry = registry.clone();
        let program = Program::load(
            &self.main,
            &manifest,
            registry,
            self.options(),
            |_, _, _| {},
            &mut found,
        );
        let mut program = program.filter(|_| !found.has_errors()).ok_or(found)?;
        // One name can have several peers, as a topic has that two keys read as different types.
        let mut peers = self.peers.iter().map(|(.., peer)| peer.clone());
        let nobody = || Peer { number: usize::MAX, name: Arc::default() };
        program.connect(|_, _| Ok::<_, Infallible>(peers.next().unwrap_or_else(nobody)))?;
        Ok(Box::new(program))
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.name(), self.text()).serialize(serializer)
    }
}

/// It has no path, so nothing is looked for beside it.
impl<'de> Deserialize<'de> for Source {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, text) = <(String, String)>::deserialize(deserializer)?;
        let source = Self::from_text(&name, text).map_err(D::Error::custom)?;
        Arc::into_inner(source).ok_or_else(|| D::Error::custom("the text is shared"))
    }
}

/// An input that brings a program is recorded by the recipe: see [`RunInput::program`].
///
/// [`RunInput::program`]: super::RunInput::program
impl Serialize for Program {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(serde::ser::Error::custom("a program is recorded by its recipe"))
    }
}

impl<'de> Deserialize<'de> for Program {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(D::Error::custom("a program is made from its recipe"))
    }
}
