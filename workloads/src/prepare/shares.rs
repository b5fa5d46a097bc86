//! Shards and MPS shares, as parts of a GPU.

use std::collections::BTreeMap;
use std::sync::Arc;

use rgpusim_sim::{Constraint, GpuMemory, JobSpec};
use rustc_hash::FxHashMap;

use crate::{Record, SHARES, SlurmConf, feature_of};

/// Gives each job with shares its part of a GPU, on the nodes that offer them. Counts those jobs by the resource and by
/// how many of it a GPU has, which is `None` where nothing says so and the job takes whole GPUs.
pub fn settle_shares(
    jobs: &mut [JobSpec],
    records: &[Record],
    conf: Option<&SlurmConf>,
) -> BTreeMap<(&'static str, Option<u32>), usize> {
    let (nodes, partitions) = conf.map_or((&[][..], &[][..]), |conf| (&conf.nodes, &conf.partitions));
    let offering = || nodes.iter().filter(|node| node.shares_per_gpu != [0; 2]);
    let by_name: FxHashMap<&str, _> = offering().map(|node| (node.name.as_str(), node.shares_per_gpu)).collect();
    let (mut counts, mut fewest) = (BTreeMap::new(), FxHashMap::default());
    for (job, record) in jobs.iter_mut().zip(records) {
        let Some(shares) = record.shares else { continue };
        let kind = SHARES.iter().position(|&name| name == shares.resource).unwrap_or_default();
        let partition = partitions.iter().position(|partition| job.is_in(partition));
        let logged = record.node.as_deref().and_then(|node| by_name.get(node)).map(|counts| counts[kind]);
        let of_gpu = logged.filter(|&count| count > 0).or_else(|| {
            let members = offering().filter(|node| partition.is_none_or(|index| node.partitions.contains(&index)));
            let counts = members.map(|node| node.shares_per_gpu[kind]).filter(|&count| count > 0);
            *fewest.entry((kind, partition)).or_insert_with(|| counts.min())
        });
        *counts.entry((shares.resource, of_gpu)).or_default() += 1;
        job.gpu_memory = Some(GpuMemory::Whole);
        let Some(of_gpu) = of_gpu else { continue };
        if shares.count < of_gpu {
            // Rounded down, so that as many jobs fit as in Slurm.
            let part = (1000 * u64::from(shares.count) / u64::from(of_gpu)).max(1) as u16;
            (job.gpu_memory, job.gpu_time_limit) = (Some(GpuMemory::Thousandths(part)), Some(part));
        }
        job.shape.gpus = job.shape.nodes.saturating_mul(shares.count.div_ceil(of_gpu));
        let offered = Constraint::Feature(feature_of(shares.resource));
        let own = job.constraint.as_deref().cloned();
        job.constraint =
            Some(Arc::new(own.into_iter().fold(offered, |offered, own| Constraint::All(vec![own, offered]))));
    }
    counts
}
