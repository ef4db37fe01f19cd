//! Reads the entries of `serve`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{ManifestReader, check_key_name, key_as_text, output_part, word};
use crate::base::Diagnostic;
use crate::base::interface::Sort;
use crate::base::yaml::{Fields, YamlEntry, YamlNode};
use crate::goals::served::{NewGoalPolicy, Offer};
use crate::manifest::bind::binder::check_name;
use crate::manifest::format::serve::{ServeSpec, TreeChoice};
use crate::manifest::format::spec::{EntryKind, NodeSpec, OutputSpec, PeerSpec};
use crate::manifest::format::{frame, keys, queue};

const DEFAULT_RESULT_TIMEOUT: Duration = Duration::from_secs(60);

impl ManifestReader<'_> {
    pub(super) fn served_action(&mut self, entry: &YamlEntry) -> Option<ServeSpec> {
        let fields = self.fields(&entry.value, &entry.key_span, keys::SERVE);
        let policy = fields.read("on_new_goal", self.found, |node| word(node, &keys::POLICIES));
        let policy = match policy {
            Some("update") => NewGoalPolicy::Update,
            Some("queue") => NewGoalPolicy::Queue,
            Some("reject") => NewGoalPolicy::Reject,
            _ => NewGoalPolicy::Replace,
        };
        let result_timeout = fields.read("result_timeout", self.found, frame::max_age);
        let goal_keys = self.ports(fields, "goal").iter();
        let goal_keys = goal_keys.filter_map(|entry| self.found.keep(goal_key(entry))).collect();
        let accept_if = self.expression(fields, "accept_if");
        let goal_from = self.ports(fields, "goal_from").to_vec();
        let trees = self.tree_choice(entry, fields);
        let peer = self.named_peer(entry, fields, Sort::Action)?;
        let action: Arc<str> = peer.name.text().ok()?.trim().into();
        Some(ServeSpec {
            offer: Offer {
                action,
                policy,
                runs_trees: trees.is_some(),
                is_exclusive: fields
                    .read("exclusive", self.found, YamlNode::boolean)
                    .unwrap_or(false),
                result_timeout: result_timeout.unwrap_or(DEFAULT_RESULT_TIMEOUT),
            },
            peer,
            on_goal: self.assignments(fields, "on_goal"),
            keys: goal_keys,
            data_timeout: fields.get("data_timeout").cloned(),
            again_if: self.expression(fields, "again_if"),
            on_feedback: self.assignments(fields, "on_feedback"),
            on_result: self.assignments(fields, "on_result"),
            accept_if,
            feedback: fields.get("feedback").cloned(),
            result: fields.get("result").cloned(),
            goal_from,
            trees,
            owner: NodeSpec {
                description: String::new(),
                ports: Vec::new(),
                own: self.own_keys(fields),
                job: EntryKind::Serve,
            },
        })
    }

    /// A server whose name no port can change, and so is checked at once.
    fn named_peer(&mut self, entry: &YamlEntry, fields: Fields, sort: Sort) -> Option<PeerSpec> {
        let peer = self.peer(entry, fields, sort)?;
        let checked = check_name(peer.name.text().ok()?.trim());
        self.found.keep(checked.map_err(|why| why.at(&peer.name.span)))?;
        Some(peer)
    }

    fn tree_choice(&mut self, entry: &YamlEntry, fields: Fields) -> Option<TreeChoice> {
        let scalar = |node: &YamlNode| node.text().map(|_| node.clone());
        if fields.get("tree").is_none() {
            for key in ["default_tree", "reload_if", "allow", "list_trees"] {
                let error =
                    |node: &YamlNode| node.error(format!("`{key}` is of no use without `tree`"));
                let help = "add `tree: \"{goal.FIELD}\"`, with the field that names the tree";
                self.found.extend(fields.get(key).map(|node| error(node).with_help(help)));
            }
            return None;
        }
        let default = fields.read("default_tree", self.found, scalar);
        let folders = fields.read("allow", self.found, queue::names).unwrap_or_default();
        let allow = folders.into_iter().map(|(folder, _)| PathBuf::from(folder)).collect();
        let list = fields.get("list_trees").and_then(|node| {
            let fields = self.fields(node, &node.span, keys::LIST_TREES);
            self.named_peer(entry, fields, Sort::Service)
        });
        let reload_if = self.expression(fields, "reload_if");
        let tree = fields.read("tree", self.found, scalar)?;
        Some(TreeChoice { tree, default, reload_if, allow, list })
    }
}

fn goal_key(entry: &YamlEntry) -> Result<(YamlNode, OutputSpec), Diagnostic> {
    if !entry.key.contains('{') {
        check_key_name(entry)?;
    }
    let part = output_part(&entry.value, "goal")?;
    let output = OutputSpec { port: entry.key.to_string(), part, span: entry.value.span.clone() };
    Ok((key_as_text(entry), output))
}
