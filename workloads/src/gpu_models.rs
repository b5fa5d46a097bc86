//! GPU models by name.

use std::collections::BTreeMap;

use rgpusim_files::{Node, Positive, Result, Text};
use rgpusim_sim::{Bytes, Source};
use schemars::JsonSchema;
use serde::Deserialize;

/// A `[gpu_models.NAME]` table.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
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

/// The memory that another's lower-case name for a GPU suggests: a size in it, as in `tesla_v100-pcie-32gb` or
/// `a100_80`, or else that of the model within it, which is then given too.
pub fn memory_by_name<'a>(name: &str, models: &'a BTreeMap<String, GpuModelEntry>) -> Option<(Bytes, Option<&'a str>)> {
    const MOST_GIB: u64 = 512;
    const MOST_WORDS: usize = 4;
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let size = |digits: &str, least| {
        let gib = digits.parse::<u64>().ok().filter(|gib| (least..=MOST_GIB).contains(gib))?;
        Some((Bytes::new(gib * Bytes::GIB.get()), None))
    };
    // The `3g` of a MIG slice counts its parts, and comes before its size.
    let with_unit = |unit, least| words.iter().rev().find_map(|word| size(word.strip_suffix(unit)?, least));
    if let Some(stated) = with_unit("gb", 1).or_else(|| with_unit("gib", 1)).or_else(|| with_unit("g", 8)) {
        return Some(stated);
    }
    let runs = (0..words.len()).flat_map(|from| (from + 1..=words.len()).take(MOST_WORDS).map(move |to| from..to));
    let found = runs.filter_map(|run| Some((models.get_key_value(&words[run.clone()].concat())?, run.end)));
    let ((model, entry), end) = found.max_by_key(|((model, _), _)| model.len())?;
    words[end..].iter().find_map(|word| size(word, 8)).or(Some((entry.memory?, Some(model))))
}
