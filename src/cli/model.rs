//! `bt model`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::{print, refuse, report};
use crate::base::Diagnostics;
use crate::manifest::Manifest;
use crate::tree::xml::XmlWriter;
use crate::tree::{LoadOptions, NodeModel, Registry};

#[derive(clap::Args)]
pub(super) struct ModelArgs {
    /// A manifest that defines nodes (repeatable)
    #[arg(long = "nodes", value_name = "FILE")]
    node_files: Vec<PathBuf>,
}

impl ModelArgs {
    pub fn run(self, mut registry: Registry) -> ExitCode {
        let mut found = Diagnostics::default();
        let manifest = Manifest::load(&self.node_files, None, &mut found);
        if found.has_errors() {
            return refuse(found);
        }
        report(&found);
        manifest.bind(&mut registry, &mut LoadOptions::default());
        let mut xml = XmlWriter::tree_file();
        xml.open("TreeNodesModel");
        // Groot2 has the nodes of BehaviorTree.CPP already.
        let is_new = |id: &str| !Registry::is_reserved(id) || id == "FallbackWithMemory";
        for model in registry.models().filter(|model| is_new(&model.id)) {
            write_model(model, &mut xml);
        }
        print(|out| out.write_all(&xml.finish()))
    }
}

fn write_model(model: &NodeModel, xml: &mut XmlWriter) {
    xml.open(model.kind.as_str()).attribute("ID", &model.id);
    for port in &model.ports {
        xml.open(port.direction.tag()).attribute("name", &port.name);
        // Groot2 copies a default into the tree as text, which a list or a map does not survive.
        if let Some(default) = port.default.as_ref().and_then(|value| value.shallow().to_scalar()) {
            xml.attribute("default", &default.to_string());
        }
        xml.text(&port.description).close();
    }
    if !model.description.is_empty() {
        xml.open("MetadataFields");
        xml.open("Metadata").attribute("description", &model.description).close();
        xml.close();
    }
    xml.close();
}
