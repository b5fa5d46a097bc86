//! GPU models by name.

use std::collections::BTreeMap;

use rgpusim_files::{Node, Positive, Result, Text};
use rgpusim_sim::{Bytes, Source};
use serde::Deserialize;

/// A `[gpu_models.NAME]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct GpuModelEntry {
    /// Left out, that of the built-in model of the same name.
    pub memory: Option<Bytes>,
    /// Its kernels against those of the trace's GPU.
    #[serde(default)]
    pub speed: Positive,
    /// Where the figures came from.
    pub source: Option<Source>,
}

/// The models that come with rgpusim, by lower-case name.
pub fn builtin_gpu_models() -> Result<BTreeMap<String, GpuModelEntry>> {
    Node::parse(Text::new("built-in GPU models", include_str!("../gpu_models.toml")))?.decode()
}
