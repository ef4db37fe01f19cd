//! Expands and remaps names as rcl does. rclrs does so only for an entity that it creates.

use std::sync::Arc;

/// Which rules apply to a name. Actions go by the rules for services.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NameKind {
    Topic,
    Service,
}

pub(super) struct NameResolver {
    node: String,
    /// Empty for the root.
    namespace: String,
    rules: Vec<RemapRule>,
}

struct RemapRule {
    only: Option<NameKind>,
    from: String,
    to: String,
}

impl NameResolver {
    /// `rules` are the values of `--remap`, which rcl has checked.
    pub fn new(node: &str, namespace: &str, rules: &[String]) -> Self {
        let namespace = namespace.trim_end_matches('/').to_owned();
        let mut names = Self { node: node.to_owned(), namespace, rules: Vec::new() };
        names.rules = rules.iter().filter_map(|rule| names.read_rule(rule)).collect();
        names
    }

    /// Reads `[node:][rostopic://|rosservice://]from:=to`, if it is about a name of this node.
    fn read_rule(&self, rule: &str) -> Option<RemapRule> {
        let (mut from, to) = rule.split_once(":=")?;
        if let Some((node, rest)) = from.split_once(':').filter(|(_, rest)| !rest.starts_with("//"))
        {
            from = Some(rest).filter(|_| node == self.node)?;
        }
        let (only, from) = match from.split_once("://") {
            Some(("rostopic", from)) => (Some(NameKind::Topic), from),
            Some((_, from)) => (Some(NameKind::Service), from),
            None => (None, from),
        };
        let is_name = !matches!(from, "__ns" | "__node" | "__name");
        is_name.then(|| RemapRule { only, from: self.expand(from), to: self.expand(to) })
    }

    fn expand(&self, name: &str) -> String {
        match name.strip_prefix('~') {
            Some(rest) => format!("{}/{}{rest}", self.namespace, self.node),
            None if name.starts_with('/') => name.to_owned(),
            None => format!("{}/{name}", self.namespace),
        }
    }

    /// The full name that `written` stands for. The first rule that matches counts.
    pub fn resolve(&self, written: &str, kind: NameKind) -> Arc<str> {
        let name = self.expand(written);
        let matches =
            |rule: &&RemapRule| rule.from == name && rule.only.is_none_or(|only| only == kind);
        self.rules.iter().find(matches).map_or(&name, |rule| &rule.to).as_str().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_for_this_node_and_kind_counts() {
        let rules = [
            "__ns:=/robot",
            "other:drive:=wrong",
            "rostopic://drive:=~/heard",
            "bt:rosservice:///robot/drive:=/base/drive",
            "drive:=late",
            "~/own:=shared",
        ];
        let names = NameResolver::new("bt", "/robot", &rules.map(String::from));
        for (written, kind, expected) in [
            ("drive", NameKind::Service, "/base/drive"),
            ("/robot/drive", NameKind::Topic, "/robot/bt/heard"),
            ("~/own", NameKind::Service, "/robot/shared"),
            ("/drive", NameKind::Service, "/drive"),
        ] {
            assert_eq!(&*names.resolve(written, kind), expected);
        }
        assert_eq!(&*NameResolver::new("bt", "/", &[]).resolve("a/b", NameKind::Topic), "/a/b");
    }
}
