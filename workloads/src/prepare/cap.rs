//! A cap on run times.

use rgpusim_sim::{JobSpec, Time};

/// Cuts run times to `cap`, and returns how many it cut. A cut job's walltime shrinks in proportion.
pub fn cap_runtimes(jobs: &mut [JobSpec], cap: Time) -> usize {
    let mut cut = 0;
    for job in jobs.iter_mut().filter(|job| job.runtime > cap) {
        job.walltime = cap.scaled(job.walltime.seconds() / job.runtime.seconds());
        job.runtime = cap;
        cut += 1;
    }
    cut
}
