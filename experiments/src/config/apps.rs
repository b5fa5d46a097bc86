//! The schema of `[apps]`.

use rgpusim_sim::{Cycle, Source};
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::json;

/// An app is a cycle, and may have the keys of an app file.
pub(super) fn schema(schemas: &mut SchemaGenerator) -> Schema {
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
