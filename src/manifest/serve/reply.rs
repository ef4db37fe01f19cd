//! Feedback and results, which are sent even if some of their fields cannot be filled in.

use std::cell::Cell;

use crate::base::interface::Type;
use crate::base::{Diagnostic, Map, Span, Value};
use crate::manifest::bind::own::Assignments;
use crate::manifest::bind::template::{Template, requests};
use crate::tree::{Context, Slot};

pub(super) struct ReplyTemplate {
    pub before: Assignments,
    pub template: Template,
    pub of: Option<Type>,
    /// The root entries that it reads.
    pub reads: Vec<Slot>,
    pub span: Span,
    pub has_warned: Cell<bool>,
}

#[derive(Default)]
pub(super) struct BuiltReply {
    pub message: Value,
    /// Whether a field was left out because a topic or a frame has no data.
    pub lacks_data: bool,
}

impl ReplyTemplate {
    /// A field that has no value, or none that fits, keeps its default.
    pub fn build(&self, cx: &mut Context) -> BuiltReply {
        let mut built = BuiltReply::default();
        if let Err(why) = self.before.run_all(cx) {
            built.lacks_data = why.is_no_data();
            if !built.lacks_data && !self.has_warned.replace(true) {
                tracing::warn!("{}: an assignment before this has no value: {why}", self.span);
            }
        }
        let message = self.part(&self.template, self.of.as_ref(), "", &mut built, cx);
        BuiltReply { message: message.unwrap_or_else(|| Map::new().into()), ..built }
    }

    fn part(
        &self,
        template: &Template,
        of: Option<&Type>,
        name: &str,
        built: &mut BuiltReply,
        cx: &mut Context,
    ) -> Option<Value> {
        if let Template::Map(fields) = template {
            let fields = fields.iter().filter_map(|(name, template)| {
                let of = of.and_then(|of| of.field(name).ok());
                Some((name.clone(), self.part(template, of, name, built, cx)?))
            });
            return Some(fields.collect::<Map>().into());
        }
        let fault = match (template.evaluate(cx), of) {
            (Ok(value), None) => return Some(value),
            (Ok(value), Some(of)) => match of.fit(&value, requests(cx).ok()?.ros_time) {
                Ok(fitted) => return Some(fitted),
                Err(why) => Diagnostic::from(why).to_string(),
            },
            (Err(why), _) => {
                built.lacks_data |= why.is_no_data();
                // That a key is not yet written is no fault.
                let is_unset = |slot: &Slot| cx.blackboard().value(*slot).is_empty();
                if built.lacks_data || self.reads.iter().any(is_unset) {
                    return None;
                }
                why.to_string()
            }
        };
        if !self.has_warned.replace(true) {
            tracing::warn!("{}: `{name}` is sent as its default: {fault}", self.span);
        }
        None
    }
}
