//! How much a run at kernel fidelity will have to play.

use crate::catalog::Catalog;
use crate::engine::admission::Admission;
use crate::{Policy, Scenario, SimError, Time};

/// The most kernels that a policy can get through in a scenario, by the apps' means.
pub fn estimate_kernels(scenario: &Scenario<'_>, policy: &Policy) -> Result<f64, SimError> {
    let (catalog, cluster) = (Catalog::new(scenario, policy.is_pooled())?, scenario.cluster);
    let mut admission = Admission::new(&catalog, scenario.settings);
    let horizon = scenario.settings.horizon.unwrap_or(Time::MAX);
    let (mut on_gpus, mut on_cpus) = (Vec::new(), Vec::new());
    for id in catalog.ids().filter(|&id| admission.rejection(id, policy.placement.as_ref()).is_none()) {
        let (spec, request) = (catalog.spec(id), catalog.request(id));
        let Some(profiles) = &request.profiles else { continue };
        let profile = &profiles.recorded;
        let seconds = spec.runtime.seconds().min((horizon - spec.submit).seconds() / profiles.least_stretch());
        let replayed = profile.program.as_ref().filter(|_| !policy.is_pooled());
        let in_cycle = replayed.map_or(1, |program| program.work().len().max(1)) as f64;
        let kernels = f64::from(request.gpus()) * (seconds / profile.local_cycle()).ceil() * in_cycle;
        let cpus = f64::from(request.nodes()) * request.cpus().count();
        on_gpus.push((kernels, f64::from(request.gpus()) * seconds * profiles.mean_kernel / profile.local_cycle()));
        on_cpus.push((kernels, cpus * seconds * profiles.least_stretch()));
    }
    let span = (horizon - catalog.ids().next().map_or(Time::ZERO, |id| catalog.spec(id).submit)).seconds();
    let speeds: f64 = cluster.gpus().map(|gpu| cluster.model(cluster.model_of(gpu)).speed).sum();
    let cpus: f64 = cluster.nodes().map(|node| cluster.cpus(node).count()).sum();
    Ok(most_kernels(on_gpus, speeds * span).min(most_kernels(on_cpus, cpus * span)))
}

/// Of jobs with so many kernels that need so many seconds, those with the shortest kernels fill the time best.
fn most_kernels(mut jobs: Vec<(f64, f64)>, mut seconds_left: f64) -> f64 {
    jobs.retain(|&(kernels, _)| kernels > 0.0);
    jobs.sort_by(|a, b| (a.1 / a.0).total_cmp(&(b.1 / b.0)));
    let kernels_done = |(kernels, seconds): (f64, f64)| {
        let part = if seconds <= seconds_left { 1.0 } else { seconds_left / seconds };
        seconds_left = (seconds_left - seconds).max(0.0);
        kernels * part
    };
    jobs.into_iter().map(kernels_done).sum()
}
