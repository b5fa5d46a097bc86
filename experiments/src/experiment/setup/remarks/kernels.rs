//! What kernel fidelity and pooling will do with these jobs, and the keys that then have no effect.

use rgpusim_sim::{App, Fidelity, GpuMemory, GpuQueue, JobSpec, Policy, estimate_kernels};

use crate::experiment::Point;
use crate::experiment::setup::Setup;
use crate::experiment::setup::settings::in_words;
use crate::notes::{Notes, Topic, count};

impl Setup {
    pub(crate) fn describe_kernels(&self, point: &Point, policy: &Policy, notes: &mut Notes) {
        let (scenario, config) = (self.scenario(), &point.config.policy);
        let gpu_jobs = || self.jobs.iter().filter(|job| job.shape.gpus > 0);
        let app = |job: &JobSpec| job.app.map(|app| &self.apps[app]);
        let is_played = scenario.settings.fidelity == Fidelity::Kernel;
        if let Some(Ok(kernels)) = is_played.then(|| estimate_kernels(&scenario, policy)) {
            notes.add(Topic::Jobs, format!("a run plays up to about {} kernels", in_words(kernels)));
        }
        if is_played && gpu_jobs().filter_map(app).any(|app| !app.varies()) {
            notes.add(
                Topic::Assumed,
                "apps with no `host_cv` or `kernel_cv` have constant cycles, which lock phase where jobs share a GPU or link",
            );
        }
        if !is_played && scenario.settings.gpu_queue != GpuQueue::TimeSlice {
            notes.add(Topic::Warning, "`model.gpu_queue` has no effect at job fidelity");
        }
        if !point.declared.is_pool {
            return;
        }
        notes.add(
            Topic::Assumed,
            "`pool` fills nodes by `policy.select`, however busy their GPUs, and a job's processes may share a GPU",
        );
        if config.migrate {
            notes.add(Topic::Warning, "`policy.migrate` has no effect under `pool`, whose mapping moves the processes");
        }
        let unstated = gpu_jobs().filter(|job| job.gpu_memory_with(&self.apps) == GpuMemory::Whole).count();
        if unstated > 0 {
            let jobs = count(unstated, "job");
            notes.add(
                Topic::Assumed,
                format!("under `pool`, the {jobs} with no `gpu_memory` share GPUs freely; under other placements they take whole ones"),
            );
        }
        if gpu_jobs().filter_map(app).map(App::state).any(|state| state.get() == 0) {
            notes.add(
                Topic::Assumed,
                "under `pool`, apps with no `state` move between GPUs with no data but a kernel's own",
            );
        }
    }
}
