//! Takes from the command line what the node reads itself.
//!
//! Parameters are kept from rcl, whose parser refuses most XML and a URL in a list, and from
//! rclrs, which panics on an empty list and follows neither rcl's order nor its wildcards.

/// Values for parameters, as given on the command line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum OverrideSource {
    /// `[node:]name:=value`
    Rule(String),
    File(String),
}

#[derive(Default)]
pub(super) struct Arguments {
    /// All but the parameters.
    pub for_rcl: Vec<String>,
    pub overrides: Vec<OverrideSource>,
    pub remaps: Vec<String>,
}

impl Arguments {
    pub fn split(words: Vec<String>) -> Self {
        let mut arguments = Self::default();
        let mut words = words.into_iter().peekable();
        let mut is_ros = false;
        while let Some(word) = words.next() {
            match (word.as_str(), words.peek()) {
                ("--ros-args", _) => is_ros = true,
                ("--", _) => is_ros = false,
                ("-p" | "--param", Some(_)) if is_ros => {
                    arguments.overrides.extend(words.next().map(OverrideSource::Rule));
                    continue;
                }
                ("--params-file", Some(_)) if is_ros => {
                    arguments.overrides.extend(words.next().map(OverrideSource::File));
                    continue;
                }
                ("-r" | "--remap", Some(rule)) if is_ros => arguments.remaps.push(rule.clone()),
                // The old form of a rule, which rcl still takes.
                (rule, _) if !is_ros && rule.contains(":=") => arguments.remaps.push(word.clone()),
                _ => {}
            }
            arguments.for_rcl.push(word);
        }
        arguments
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_parameters_are_kept_from_rcl() {
        let line = "bt a:=b --ros-args -p x:=1 -r c:=d --params-file f -- -p y --ros-args -p";
        let arguments = Arguments::split(line.split(' ').map(String::from).collect());
        assert_eq!(arguments.for_rcl.join(" "), "bt a:=b --ros-args -r c:=d -- -p y --ros-args -p");
        assert_eq!(arguments.remaps, ["a:=b", "c:=d"]);
        let expected = [OverrideSource::Rule("x:=1".into()), OverrideSource::File("f".into())];
        assert_eq!(arguments.overrides, expected);
    }
}
