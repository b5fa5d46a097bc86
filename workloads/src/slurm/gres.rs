//! The GPUs of a `NodeName` line.

use std::collections::BTreeMap;

use rgpusim_files::Result;
use rgpusim_sim::ClusterSpec;

use super::syntax::{Record, Setting};
use super::values::U32;

/// A node's GPUs by lower-case type, which is empty for those of none.
pub(super) type Gpus = BTreeMap<String, u32>;

/// Reads `Gres=gpu:a100:4(S:0-1),mps:400`: the GPUs, and the count of each other resource, which is 0 if it is no plain number.
pub(super) fn of_node(line: &Record) -> Result<(Gpus, BTreeMap<String, u32>)> {
    let (mut gpus, mut others) = (Gpus::new(), BTreeMap::<String, u32>::new());
    let Some(gres) = line.get("Gres") else { return Ok((gpus, others)) };
    // `scontrol` prints the sockets in brackets, and people paste that.
    let plain: String = gres.value.to_lowercase().split(['(', ')']).step_by(2).collect();
    for entry in plain.split(',').filter(|entry| !entry.is_empty()) {
        let parts: Vec<&str> = entry.split(':').collect();
        let is_count = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        let (kind, count) = match parts[..] {
            ["gpu"] => ("", "1"),
            ["gpu", count] if is_count(count) => ("", count),
            ["gpu", kind] if !kind.starts_with('-') && kind.parse::<f64>().is_err() => (kind, "1"),
            ["gpu", .., "no_consume", _] => return Err(gres.error("GPUs that jobs do not use up are not modelled")),
            ["gpu", kind, count] => (kind, count),
            ["gpu", ..] => return Err(gres.error(format!("`{entry}` is neither `gpu:COUNT` nor `gpu:TYPE:COUNT`"))),
            _ => {
                let count = others.entry(parts[0].to_owned()).or_default();
                *count = count.saturating_add(
                    Setting { value: parts[parts.len() - 1].into(), ..gres.clone() }.number(U32).unwrap_or(0) as u32,
                );
                continue;
            }
        };
        let room = ClusterSpec::MAX_GPUS_PER_NODE - total(&gpus);
        let count = count.parse::<u32>().ok().filter(|&count| count <= room).ok_or_else(|| {
            gres.error(format!(
                "`{entry}`: a node has a whole number of GPUs, up to {}",
                ClusterSpec::MAX_GPUS_PER_NODE
            ))
        })?;
        if count > 0 {
            *gpus.entry(kind.to_owned()).or_default() += count;
        }
    }
    Ok((gpus, others))
}

pub(super) fn total(gpus: &Gpus) -> u32 {
    gpus.values().sum()
}

/// `8 a100 and 2 t4`.
pub(super) fn describe(gpus: &Gpus) -> String {
    let kinds = gpus.iter().map(|(kind, count)| format!("{count} {}", if kind.is_empty() { "untyped" } else { kind }));
    if gpus.is_empty() { "no".to_owned() } else { kinds.collect::<Vec<_>>().join(" and ") }
}
