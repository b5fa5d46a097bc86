//! Jobs for a test of packing, as in Weng et al., USENIX ATC 2023.

use rand::RngExt;
use rand::seq::SliceRandom;
use rgpusim_sim::JobSpec;

use crate::MAX_JOBS;
use crate::random::{Purpose, Seed};

/// Shuffles the jobs, and follows them with copies drawn at random. The list ends before the job that would take the
/// sum of `demand` past `limit`. Returns the number of copies.
pub fn inflate(
    jobs: &mut Vec<JobSpec>,
    demand: impl Fn(&JobSpec) -> f64,
    limit: f64,
    seed: Seed,
) -> Result<usize, String> {
    let (originals, total) = (jobs.len(), jobs.iter().map(&demand).sum::<f64>());
    if total <= 0.0 || limit <= 0.0 {
        return Err("it needs jobs that ask for GPUs, and a cluster that has some".to_owned());
    }
    if limit / total * originals as f64 > f64::from(MAX_JOBS) {
        return Err(format!("that would be more jobs than the limit of {MAX_JOBS}"));
    }
    let (mut rng, mut left, mut kept) = (seed.stream(Purpose::Packing), limit, 0);
    jobs.shuffle(&mut rng);
    while left >= 0.0 {
        if kept == jobs.len() {
            let mut copy = jobs[rng.random_range(0..originals)].clone();
            copy.id = format!("{}#{}", copy.id, kept - originals + 1).into();
            jobs.push(copy);
        }
        left -= demand(&jobs[kept]);
        kept += 1;
    }
    jobs.truncate(kept - 1);
    if jobs.is_empty() {
        return Err("the first job alone asks for more".to_owned());
    }
    Ok(jobs.len().saturating_sub(originals))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rgpusim_sim::{Bytes, Cpus, Shape, Time};

    use super::*;

    #[test]
    fn every_job_comes_once_before_any_copy_and_the_demand_stops_at_the_limit() {
        // 30 jobs of 0, 1 and 2 GPUs ask for 30.
        let shape = |index| Shape { nodes: 1, cpus: Cpus::ONE, memory: Bytes::GIB, gpus: index % 3 };
        let all = Vec::from_iter((0..30).map(|id| JobSpec::new(&id.to_string(), Time::ZERO, Time::ZERO, shape(id))));
        for (replication, limit) in (0..40).zip([10, 100].into_iter().cycle()) {
            let (mut jobs, seed) = (all.clone(), Seed { experiment: 1, replication });
            let copies = inflate(&mut jobs, |job| job.shape.gpus.into(), limit.into(), seed).unwrap();
            assert!((limit - 1..=limit).contains(&jobs.iter().map(|job| job.shape.gpus).sum()));
            assert_eq!(BTreeSet::from_iter(jobs.iter().map(|job| &job.id)).len(), jobs.len());
            assert!(jobs.iter().enumerate().all(|(index, job)| all.contains(job) == (index < 30)));
            assert_eq!(copies, jobs.iter().filter(|job| job.id.contains('#')).count());
            assert!(!all.starts_with(&jobs) && !jobs.starts_with(&all));
        }
    }
}
