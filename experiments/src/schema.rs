//! The JSON Schema of the experiment file, for editors.

use rgpusim_calibrate::{CALIBRATIONS, LINKS};
use rgpusim_policies::{Registry, policy_names};
use rgpusim_sim::{Cycle, Source};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use crate::config::Config;
use crate::experiment::DEFAULTS;

/// The schema's text, with the names of the registry's policies.
pub fn schema(registry: &Registry) -> String {
    // A default, a sweep or a variant can supply any key.
    let nothing_required = RecursiveTransform(|schema: &mut Schema| drop(schema.remove("required")));
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema =
        settings.with_transform(nothing_required).into_generator().into_root_schema_for::<Config>().to_value();
    (schema["title"], schema["description"]) =
        (json!("rgpusim experiment"), json!("docs/experiment.md has every key."));
    let defaults: Value = toml::from_str(DEFAULTS).expect("the defaults are TOML");
    add_defaults(&mut schema, &defaults);
    let tables = &mut schema["properties"];
    for (key, names) in policy_names(registry) {
        tables["policy"]["properties"][key]["enum"] = json!(names);
    }
    let cluster = &mut tables["cluster"]["properties"];
    cluster["calibration"]["examples"] = CALIBRATIONS.names().collect();
    cluster["network"]["properties"]["link"]["examples"] = LINKS.names().collect();
    format!("{schema:#}\n")
}

fn add_defaults(schema: &mut Value, defaults: &Value) {
    match defaults.as_object() {
        Some(table) => table.iter().for_each(|(key, default)| add_defaults(&mut schema["properties"][key], default)),
        None => schema["default"] = defaults.clone(),
    }
}

/// `[apps]`: an app is a cycle, and may have the keys of an app file.
pub(crate) fn apps(schemas: &mut SchemaGenerator) -> Schema {
    let mut app = schemas.subschema_for::<Cycle>().to_value();
    let keys = &mut app["properties"];
    keys["file"] = json!({ "type": "string", "description": "An app file or a built-in app to start from." });
    (keys["format"], keys["name"]) = (json!({ "type": "integer" }), json!({ "type": "string" }));
    keys["sequence"] = json!({ "type": "string", "description": "The file of calls that `import app` wrote." });
    keys["gpu_model"] = json!({ "type": "string", "description": "The GPU model on which its figures hold." });
    keys["speeds"] = json!({ "type": "object", "additionalProperties": { "type": "number" } });
    keys["warnings"] = json!({ "type": "array", "items": { "type": "string" } });
    keys["source"] = schemas.subschema_for::<Source>().to_value();
    json_schema!({ "type": "object", "additionalProperties": app })
}
