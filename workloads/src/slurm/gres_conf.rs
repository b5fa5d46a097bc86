//! gres.conf, held against slurm.conf. Slurm schedules by the latter, so this only warns.

use std::collections::BTreeMap;

use rgpusim_files::Result;
use rgpusim_sim::ClusterSpec;

use super::gres::{self, Gpus, describe, total};
use super::nodes::Nodes;
use super::sections::Sections;
use super::syntax::{Place, Record};
use super::{Report, some_of};

/// The GPUs that the file gives a node, and the first line that does.
#[derive(Default, Clone)]
struct Listed<'a> {
    gpus: Gpus,
    place: Option<&'a Place>,
    is_detected: Option<bool>,
}

pub(super) fn check(lines: &[Record], sections: &Sections, nodes: &mut Nodes, report: &mut Report) -> Result<()> {
    let Some(top) = lines.first().map(|line| &line.head().place) else { return Ok(()) };
    let stated = sections.nodes.iter().map(|line| Ok(gres::of_node(line)?.0)).collect::<Result<Vec<_>>>()?;
    let listed = list(lines, nodes, report)?;
    // A file that leaves all to `AutoDetect` has nothing to disagree with.
    let lists_any = listed.iter().any(|node| node.place.is_some());
    let mut faults: BTreeMap<String, (&Place, Vec<&str>)> = BTreeMap::new();
    for (row, Listed { gpus, place, is_detected }) in nodes.rows.iter().zip(&listed) {
        let (stated, is_detected) = (&stated[row.origin], *is_detected == Some(true));
        // An untyped `Gres` takes GPUs of any type.
        let found = |kind: &str| if kind.is_empty() { total(gpus) } else { gpus.get(kind).copied().unwrap_or(0) };
        let is_short = stated.iter().any(|(kind, &count)| found(kind) < count);
        let outcome = match (is_short, is_detected) {
            (false, _) if total(gpus) == total(stated) => continue,
            (true, true) if !lists_any => continue,
            (false, _) => "Slurm, like this run, uses only those of slurm.conf",
            (true, true) => "Slurm leaves the rest to `AutoDetect`, and this run follows slurm.conf",
            (true, false) => "Slurm may drain such a node, and this run follows slurm.conf",
        };
        let cause = format!("has {} GPUs here and {} in slurm.conf; {outcome}", describe(gpus), describe(stated));
        faults.entry(cause).or_insert((place.unwrap_or(top), Vec::new())).1.push(&row.name);
    }
    for (cause, (place, names)) in faults {
        report.warn(place, format!("{}{} {cause}", if names.len() > 1 { "each of " } else { "" }, some_of(names, 5)));
    }
    Ok(())
}

fn list<'a>(lines: &'a [Record], nodes: &mut Nodes, report: &mut Report) -> Result<Vec<Listed<'a>>> {
    let (mut listed, mut detects_all) = (vec![Listed::default(); nodes.rows.len()], false);
    for line in lines {
        let detects = line.get("AutoDetect").map(|method| !method.is("off"));
        let members: Vec<usize> = match line.get("NodeName") {
            Some(list) => nodes.known(list, report)?,
            None => {
                detects_all = detects.unwrap_or(detects_all);
                nodes.count_listed(nodes.rows.len(), line.head())?;
                (0..nodes.rows.len()).filter(|&at| nodes.rows[at].gpus > 0).collect()
            }
        };
        let gpus = gpus(line)?;
        for at in members {
            let node = &mut listed[at];
            node.is_detected = detects.filter(|_| line.get("NodeName").is_some()).or(node.is_detected);
            if let Some((kind, count)) = &gpus {
                if total(&node.gpus) + count > ClusterSpec::MAX_GPUS_PER_NODE {
                    return Err(line
                        .head()
                        .error(format!("a node has at most {} GPUs", ClusterSpec::MAX_GPUS_PER_NODE)));
                }
                *node.gpus.entry(kind.clone()).or_default() += count;
                node.place = node.place.or(Some(&line.head().place));
            }
        }
    }
    listed.iter_mut().for_each(|node| node.is_detected = node.is_detected.or(Some(detects_all)));
    Ok(listed)
}

/// The type and number of a line's GPUs, if it is about GPUs.
fn gpus(line: &Record) -> Result<Option<(String, u32)>> {
    if !line.get("Name").is_some_and(|name| name.is("gpu")) {
        return Ok(None);
    }
    let files = line.get("File").or(line.get("Files")).map(|files| files.hosts()).transpose()?;
    let count = line.number("Count", 0..=ClusterSpec::MAX_GPUS_PER_NODE.into())?;
    let count = count.unwrap_or(files.map_or(1, |files| files.len() as u64)) as u32;
    Ok(Some((line.get("Type").map(|kind| kind.value.to_lowercase()).unwrap_or_default(), count)).filter(|_| count > 0))
}
