//! The JSON Schemas of the tables that this crate decodes itself.

use schemars::{Schema, SchemaGenerator};

/// `[workload.generate]`.
pub fn generator(schemas: &mut SchemaGenerator) -> Schema {
    schemas.subschema_for::<crate::generate::Recipe>()
}

/// `[[workload.jobs]]`.
pub fn groups(schemas: &mut SchemaGenerator) -> Schema {
    schemas.subschema_for::<Vec<crate::groups::Group>>()
}

/// `[workload.fill]`.
pub fn fill(schemas: &mut SchemaGenerator) -> Schema {
    schemas.subschema_for::<crate::prepare::FillKeys>()
}
