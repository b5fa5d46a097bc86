//! Rows that share an id: the runs of a requeued job, the parts of a resized one, and copies from joined exports.

use rgpusim_sim::Time;

use super::Entry;

/// Keeps one row for each id and submission, which is the key of Slurm's own table, and numbers all but an id's last.
pub(super) fn resolve(entries: &mut [Entry<'_>]) {
    let mut sorted: Vec<&mut Entry<'_>> = entries.iter_mut().collect();
    sorted.sort_by_key(|entry| {
        // The row that knows most comes first.
        let knows = entry.job.as_ref().ok().map(|job| (!job.run.is_cut_off, job.run.runtime));
        (entry.id, entry.submit, std::cmp::Reverse(knows))
    });
    for same_id in sorted.chunk_by_mut(|a, b| a.id == b.id) {
        same_id.chunk_by_mut(|a, b| a.submit == b.submit).for_each(drop_copies);
        let mut runs: Vec<_> = same_id.iter_mut().filter_map(|entry| entry.job.as_mut().ok()).collect();
        let (count, mut resized_from) = (runs.len(), None);
        for (number, job) in (1..).zip(&mut runs) {
            let run = &mut job.run;
            let start = run.start;
            match start.filter(|&start| start < run.arrival) {
                // The row after a resize is submitted then, and has the start and the `Elapsed` of the whole job.
                Some(start) if resized_from == Some(start) => {
                    (run.runtime, run.start) = (run.runtime - (run.arrival - start), None);
                    run.walltime = run.walltime.map(|limit| (limit - (run.arrival - start)).max(Time::SECOND));
                    job.changes.push("it is the rest of a job that was resized, and queues anew");
                }
                Some(start) => {
                    (run.arrival, run.start) = (start, None);
                    job.changes.push("it starts before its submission, as after a resize, and arrives at its start");
                }
                None => {}
            }
            resized_from = start.filter(|_| job.state == "RESIZING");
            if number < count {
                job.number = Some(number);
                job.changes.push("its id is used again, as after a requeue or resize, so it has a `#` and a number");
            }
        }
    }
}

fn drop_copies(rows: &mut [&mut Entry<'_>]) {
    let times = |entry: &Entry<'_>| {
        entry.job.as_ref().ok().filter(|job| !job.run.is_cut_off).map(|job| (job.run.start, job.run.runtime))
    };
    let Some((kept, copies)) = rows.split_first_mut() else { return };
    for copy in copies {
        copy.job = Err(if times(copy).is_some_and(|own| Some(own) != times(kept)) {
            "another row gives the same run a longer time; was it exported with --truncate?"
        } else {
            "another row has the same id and submission"
        });
    }
}
