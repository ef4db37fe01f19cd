//! Writes the JSON Schema of a manifest from the tables of its keys.

use serde_json::{Value as Json, json};

use super::{EXTENDS, FILE, ManifestKey, PRESETS, QOS_MAP, Shape, VERSION};

pub(crate) fn schema() -> Json {
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "bt_executor node manifest",
    });
    for (name, value) in object(FILE).as_object().into_iter().flatten() {
        schema[name] = value.clone();
    }
    schema
}

fn object(keys: &[ManifestKey]) -> Json {
    let properties: Json = keys.iter().map(|key| (key.name, property(key))).collect();
    let required: Vec<_> = keys.iter().filter(|key| key.required).map(|key| key.name).collect();
    let mut schema =
        json!({"type": "object", "properties": properties, "additionalProperties": false});
    if keys.iter().any(|key| key.name == EXTENDS.name) {
        schema["type"] = json!(["object", "null"]);
        schema["anyOf"] = json!([{"required": required}, {"required": [EXTENDS.name]}]);
    } else {
        schema["required"] = required.into();
    }
    schema
}

fn property(key: &ManifestKey) -> Json {
    let map_of = |values| json!({"type": ["object", "null"], "additionalProperties": values});
    let mut schema = match key.shape {
        Shape::Version => json!({"const": VERSION}),
        Shape::Text => json!({"type": "string"}),
        Shape::Texts => json!({"type": ["string", "array"], "items": {"type": "string"}}),
        Shape::Flag => json!({"type": "boolean"}),
        Shape::Count => json!({"type": "integer", "minimum": 1}),
        Shape::Number => json!({"type": "number"}),
        Shape::Seconds => json!({"type": "number", "minimum": 0}),
        Shape::ComputedSeconds => json!({"type": ["number", "string"], "minimum": 0}),
        Shape::Expression => json!({"type": ["string", "boolean"]}),
        Shape::Word(words) => json!({"enum": words}),
        Shape::Qos => json!({"anyOf": [{"enum": PRESETS}, object(QOS_MAP)]}),
        Shape::Anything => json!({}),
        Shape::Values => map_of(json!(true)),
        Shape::Paths => map_of(json!({"type": "string"})),
        Shape::Fields(keys) => object(keys),
        Shape::Entries(keys) => map_of(object(keys)),
    };
    schema["description"] = key.doc.into();
    schema
}
