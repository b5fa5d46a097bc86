//! Slurm's Fair Tree with equal shares: accounts rank by how little they have used, and within one, its users.
//! Use is CPU time, which decays.

use std::f64::consts::LN_2;

use rgpusim_sim::{Job, Owner, Time};

#[derive(Clone, Copy, Default)]
struct Usage {
    /// CPU seconds, as of `since`.
    used: f64,
    since: Time,
    milli_cpus: u64,
}

impl Usage {
    fn advance(&mut self, to: Time, half_life: Time) {
        let (elapsed, cpus) = ((to - self.since).seconds(), self.milli_cpus as f64 / 1e3);
        self.used += if half_life == Time::ZERO {
            cpus * elapsed
        } else {
            let life = half_life.seconds() / LN_2;
            (self.used - cpus * life) * (-elapsed / life).exp_m1()
        };
        self.since = self.since.max(to);
    }
}

/// The lists follow `owners`.
pub(super) struct FairShare {
    owners: Vec<Owner>,
    usage: Vec<Usage>,
    factors: Vec<f64>,
    half_life: Time,
}

impl FairShare {
    pub(super) fn new(half_life: Time) -> Self {
        Self { owners: Vec::new(), usage: Vec::new(), factors: Vec::new(), half_life }
    }

    /// Takes in the owners that are new. They have used nothing.
    pub(super) fn follow(&mut self, owners: &[Owner]) {
        if owners.len() > self.owners.len() {
            let old = |owner| self.owners.binary_search(owner).ok().map(|at| (self.usage[at], self.factors[at]));
            (self.usage, self.factors) =
                owners.iter().map(|owner| old(owner).unwrap_or((Usage::default(), 1.0))).unzip();
            self.owners = owners.to_vec();
        }
    }

    fn place(&self, job: Job<'_>) -> usize {
        self.owners.partition_point(|&owner| owner < job.owner())
    }

    /// As of the last [`FairShare::rank`].
    pub(super) fn factor(&self, job: Job<'_>) -> f64 {
        self.factors[self.place(job)]
    }

    /// Charges a job's CPUs from now on if `sign` is 1, and no longer if -1.
    pub(super) fn charge(&mut self, job: Job<'_>, now: Time, sign: i64) {
        let (place, request) = (self.place(job), job.request());
        let (usage, milli_cpus) = (&mut self.usage[place], request.cpus().milli() * u64::from(request.nodes()));
        usage.advance(now, self.half_life);
        usage.milli_cpus = usage.milli_cpus.saturating_add_signed(sign * milli_cpus as i64);
    }

    /// The first owner gets 1, and each loses an equal step for every owner that is ahead.
    pub(super) fn rank(&mut self, now: Time) {
        self.usage.iter_mut().for_each(|usage| usage.advance(now, self.half_life));
        let mut standings = Vec::with_capacity(self.owners.len());
        for account in self.owners.chunk_by(|a, b| a.account == b.account) {
            let (first, users) = (standings.len(), account.len() as f64);
            let usage = &self.usage[first..][..account.len()];
            let total: f64 = usage.iter().map(|usage| usage.used).sum();
            // Users of accounts that tie are compared by their use against their share of their own account.
            standings.extend((first..).zip(usage).map(|(place, usage)| ((total, usage.used * users), place)));
        }
        standings.sort_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let mut not_ahead = standings.len();
        for tied in standings.chunk_by(|a, b| a.0 == b.0) {
            tied.iter().for_each(|&(_, place)| self.factors[place] = not_ahead as f64 / standings.len() as f64);
            not_ahead -= tied.len();
        }
    }
}
