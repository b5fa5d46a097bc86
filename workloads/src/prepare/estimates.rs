//! Walltimes as users give them, by the model of Tsafrir, Etsion and Feitelson, "Modeling User Runtime Estimates",
//! JSSPP 2005. Twenty round values, the *head*, are chosen for 89 % of the jobs, and the greatest most often.

use std::cmp::Reverse;

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rgpusim_sim::{JobSpec, Time};

use crate::random::{Purpose, Seed};

const HEAD: usize = 20;
const HEAD_PERCENT: f64 = 89.0;
/// In minutes: the values that were popular in all four of the paper's logs.
const POPULAR: [u64; 15] = [5, 10, 15, 20, 30, 60, 120, 180, 240, 300, 360, 480, 600, 720, 1080];
/// In minutes: multiples of these complete the head, the roundest first.
const ROUND: [u64; 10] = [12_000, 6000, 3000, 600, 300, 120, 60, 20, 10, 5];
/// The number of distinct values in a log of so many jobs.
const DISTINCT: [(f64, f64); 7] =
    [(0.0, 0.0), (20.0, 10.0), (200.0, 20.0), (1e3, 35.0), (1e4, 90.0), (7e4, 340.0), (2.5e5, 565.0)];
/// The rank by popularity that the head's values had in those logs: first the greatest, and then from the least up.
const RANKS: [[usize; HEAD]; 4] = [
    [3, 1, 4, 17, 13, 7, 8, 18, 2, 6, 16, 10, 5, 15, 14, 19, 11, 12, 9, 20],
    [1, 3, 4, 2, 12, 9, 8, 18, 6, 7, 11, 20, 16, 5, 14, 13, 10, 15, 17, 19],
    [1, 4, 10, 14, 20, 2, 3, 7, 12, 6, 19, 5, 18, 16, 9, 17, 15, 13, 8, 11],
    [1, 6, 5, 3, 7, 2, 18, 19, 4, 11, 20, 9, 10, 14, 13, 16, 15, 17, 8, 12],
];

/// Gives each job a walltime of at least its run time. The greatest is the longest run time in whole hours, and is
/// returned.
pub fn estimate_walltimes(mut jobs: Vec<&mut JobSpec>, seed: Seed) -> Time {
    let minutes = |job: &JobSpec| job.runtime.nanos().div_ceil(60 * Time::SECOND.nanos());
    let time = |minutes: u64| Time::from_seconds(60.0 * minutes as f64);
    let (mut rng, most) = (seed.stream(Purpose::Estimates), jobs.iter().map(|job| minutes(job)).max().unwrap_or(0));
    let most = most.max(1).next_multiple_of(60);
    let mut values = values(jobs.len(), most, &mut rng);
    values.sort_by_key(|&(value, _)| Reverse(value));

    // The estimates of all jobs, the greatest first.
    let (mut estimates, mut percent) = (Vec::with_capacity(jobs.len()), 0.0);
    let whole: f64 = values.iter().map(|&(_, share)| share).sum();
    for &(value, share) in &values {
        percent += share;
        estimates.resize((percent / whole * jobs.len() as f64).round() as usize, value);
    }

    // From the longest job down, each takes one at random of those that are left and would do.
    jobs.sort_by_key(|job| Reverse(job.runtime));
    let (mut estimates, mut sufficient) = (estimates.into_iter().peekable(), Vec::new());
    for job in jobs {
        let least = minutes(job);
        sufficient.extend(std::iter::from_fn(|| estimates.next_if(|&estimate| estimate >= least)));
        let drawn = if sufficient.is_empty() {
            // The paper's program gives up here. The job takes the least value that does, in place of the next.
            estimates.next();
            values[values.partition_point(|&(value, _)| value >= least) - 1].0
        } else {
            sufficient.swap_remove(rng.random_range(0..sufficient.len()))
        };
        job.walltime = time(drawn);
    }
    time(most)
}

/// Each value in minutes, and its percentage of the jobs.
fn values(jobs: usize, most: u64, rng: &mut ChaCha8Rng) -> Vec<(u64, f64)> {
    let mut head = vec![most];
    let round = ROUND.into_iter().flat_map(|step| (1..=most / step).rev().map(move |count| count * step));
    for value in POPULAR.into_iter().filter(|&value| value < most).chain(round) {
        head.extend((!head.contains(&value)).then_some(value));
        if head.len() == HEAD {
            break;
        }
    }
    head[1..].sort_unstable();
    let lesser = |rank: usize| 14.0491 * (-0.177_531 * rank as f64).exp() + 0.462_513;
    let share = |rank| if rank == 1 { HEAD_PERCENT - (2..=head.len()).map(lesser).sum::<f64>() } else { lesser(rank) };
    let mut values: Vec<_> = head.iter().copied().zip(popularity(head.len(), rng).into_iter().map(share)).collect();

    let after = DISTINCT.partition_point(|&(size, _)| size < jobs as f64).clamp(1, DISTINCT.len() - 1);
    let [(x0, y0), (x1, y1)] = [DISTINCT[after - 1], DISTINCT[after]];
    let distinct = (y0 + (y1 - y0) * (jobs as f64 - x0) / (x1 - x0)).min(y1).round();
    let (count, bend) = ((distinct as usize).saturating_sub(head.len()), 1.0 + 12.1039 * distinct.powf(-0.6026));
    let mut sizes: Vec<f64> = (1..=count).map(|rank| ((HEAD + rank) as f64).powf(-2.267)).collect();
    let scale = (100.0 - HEAD_PERCENT) / sizes.iter().sum::<f64>();
    sizes.shuffle(rng);
    values.extend(sizes.into_iter().enumerate().map(|(place, size)| {
        let part = (place + 1) as f64 / (count + 1) as f64;
        (((bend - 1.0) * part / (bend - part) * most as f64).ceil() as u64, size * scale)
    }));
    values
}

/// A rank for each value of the head, drawn from those that it or an earlier value had in the paper's logs.
fn popularity(count: usize, rng: &mut ChaCha8Rng) -> Vec<usize> {
    let (mut ranks, mut pool) = (vec![1], Vec::from(RANKS.map(|log| log[0])));
    for place in 1..count {
        pool.extend(RANKS.map(|log| log[place]));
        pool.retain(|rank| *rank <= count && !ranks.contains(rank));
        let is_due = |rank: &usize| RANKS.iter().all(|log| log[..=place].contains(rank));
        let due = pool.iter().copied().filter(is_due).min();
        let drawn = (!pool.is_empty()).then(|| [(); 2].map(|()| pool[rng.random_range(0..pool.len())]));
        ranks.extend(due.or(drawn.map(|[a, b]| a.min(b))).or((1..=count).find(|rank| !ranks.contains(rank))));
    }
    ranks
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rgpusim_sim::{Bytes, Cpus, Shape};

    use super::*;

    fn estimated(runtimes: impl Iterator<Item = f64>, replication: u32) -> Vec<JobSpec> {
        let shape = Shape { nodes: 1, cpus: Cpus::ONE, memory: Bytes::GIB, gpus: 0 };
        let mut jobs: Vec<_> =
            runtimes.map(|runtime| JobSpec::new("j", Time::ZERO, Time::from_seconds(runtime), shape)).collect();
        estimate_walltimes(jobs.iter_mut().collect(), Seed { experiment: 1, replication });
        jobs
    }

    #[test]
    fn the_histogram_is_the_papers() {
        // For 10,000 jobs it has 90 values. The greatest has 89 % less the other 19 of the head, which is 21.7 %.
        let jobs = estimated((0..10_000).map(|job| if job == 0 { 64_000.0 } else { 10.0 }), 0);
        let mut counts = BTreeMap::new();
        jobs.iter().for_each(|job| *counts.entry(job.walltime).or_insert(0) += 1);
        let greatest = counts[&Time::from_seconds(18.0 * 3600.0)];
        assert!((2160..2180).contains(&greatest), "{greatest}");
        assert!((85..=90).contains(&counts.len()));
        let mut counts: Vec<i32> = counts.into_values().collect();
        counts.sort_by_key(|&count| Reverse(count));
        assert!((8880..9000).contains(&counts[..HEAD].iter().sum::<i32>()));
    }

    #[test]
    fn no_estimate_is_below_its_run_time() {
        for replication in 0..60 {
            let (mut rng, count) =
                (Seed { experiment: 2, replication }.stream(Purpose::Runtimes), replication * replication / 4);
            let longest = 10f64.powi(replication as i32 % 8);
            let jobs =
                estimated((0..count).map(|_| longest * rng.random::<f64>().powi(replication as i32 % 3)), replication);
            assert!(jobs.iter().all(|job| job.walltime >= job.runtime && job.walltime > Time::ZERO));
        }
    }
}
