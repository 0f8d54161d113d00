//! JSON Schemas, derived from the types that describe a file's shape.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde_json::Value;

/// The JSON Schema of a file, in the builder that editors know best.
pub fn schema<T: JsonSchema>() -> String {
    let mut schema = SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<T>();
    RecursiveTransform(tidy).transform(&mut schema);
    serde_json::to_string_pretty(&schema).expect("a schema is JSON") + "\n"
}

/// The keys that a mapping may have.
pub fn keys<T: JsonSchema>() -> Vec<String> {
    let schema = schemars::schema_for!(T);
    let properties = schema.get("properties").and_then(Value::as_object);
    properties
        .into_iter()
        .flat_map(|it| it.keys().cloned())
        .collect()
}

/// The description of one of a mapping's keys.
pub fn help<T: JsonSchema>(key: &str) -> String {
    let schema = schemars::schema_for!(T);
    let help = schema.as_value()["properties"][key]["description"].as_str();
    help.unwrap_or_default().into()
}

/// Removes the traces of Rust: line breaks in comments, the names of integer
/// types, and `null` as a way to leave a key out.
fn tidy(schema: &mut Schema) {
    if let Some(Value::String(help)) = schema.get_mut("description") {
        *help = help.replace('\n', " ");
    }
    schema.remove("format");
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|it| it != "null");
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|it| it["type"] != "null");
    }
}
