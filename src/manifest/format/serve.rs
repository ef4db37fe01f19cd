//! An entry of `serve`: an action server, and what its goals mean to the tree.

use std::path::PathBuf;

use super::spec::{NodeSpec, OutputSpec, PeerSpec};
use crate::base::yaml::{YamlEntry, YamlNode};
use crate::goals::served::Offer;

#[derive(Debug)]
pub(crate) struct ServeSpec {
    pub peer: PeerSpec,
    pub offer: Offer,
    pub on_goal: Vec<YamlEntry>,
    /// The names of root keys, which may use parameters, and the part of the goal that each gets.
    pub keys: Vec<(YamlNode, OutputSpec)>,
    pub data_timeout: Option<YamlNode>,
    pub accept_if: Option<YamlNode>,
    pub again_if: Option<YamlNode>,
    pub on_feedback: Vec<YamlEntry>,
    pub feedback: Option<YamlNode>,
    pub on_result: Vec<YamlEntry>,
    pub result: Option<YamlNode>,
    /// Keys of topics, and the goal that each of their messages becomes.
    pub goal_from: Vec<YamlEntry>,
    pub trees: Option<TreeChoice>,
    /// What its expressions are compiled as a part of.
    pub owner: NodeSpec,
}

/// Which tree a goal runs.
#[derive(Debug)]
pub(crate) struct TreeChoice {
    pub tree: YamlNode,
    pub default: Option<YamlNode>,
    pub reload_if: Option<YamlNode>,
    /// Where else the files that goals name may be.
    pub allow: Vec<PathBuf>,
    /// The service that lists the IDs of the trees.
    pub list: Option<PeerSpec>,
}

impl TreeChoice {
    /// Whether `tree` is an expression without its braces, such as `goal.target_tree`.
    pub fn is_bare_expression(&self) -> bool {
        let text = self.tree.text().unwrap_or_default().trim();
        let mut words =
            text.split(|letter: char| !letter.is_alphanumeric() && !"_./".contains(letter));
        words.any(|word| word.starts_with("goal."))
            && !text.contains('{')
            && !text.ends_with(".xml")
    }

    /// Whether all goals run the same tree.
    pub fn is_fixed(&self) -> bool {
        !self.is_bare_expression() && self.tree.text().is_ok_and(|text| !text.contains('{'))
    }
}
