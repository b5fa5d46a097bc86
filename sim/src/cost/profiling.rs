//! From a job and its app to its profile on this cluster.

use std::sync::Arc;

use super::{CostModel, Profile};
use crate::app::{Overlap, Surroundings};
use crate::{App, JobSpec, Network, Rate, Time};

impl CostModel<'_> {
    /// Local and remote, if the app's steps overlap. This replays its program many times.
    pub(crate) fn overlaps(&self, app: &App) -> Option<Arc<[Overlap; 2]>> {
        let (cluster, calibration) = (self.cluster(), self.calibration);
        let Network { bandwidth, latency, recorded, .. } = *cluster.network();
        let speeds: Vec<f64> = cluster.models().map(|model| cluster.model(model).speed).collect();
        let ports = [bandwidth].into_iter().chain(recorded.map(|(port, _)| port));
        let exchange_rates: Vec<f64> =
            ports.map(|port| self.gpu_link.min(port.bytes_per_second())).chain([self.gpu_link]).collect();
        let on = |(latency, link)| {
            app.overlap(&Surroundings { calibration, latency, link, speeds: &speeds, exchange_rates: &exchange_rates })
        };
        app.overlaps().then(|| Arc::new([(None, f64::INFINITY), (Some(latency), bandwidth.bytes_per_second())].map(on)))
    }

    /// `None` if the local cycle takes no time, so that the job's work is undefined.
    pub(crate) fn profile(&self, job: &JobSpec, app: &App, overlaps: Option<Arc<[Overlap; 2]>>) -> Option<Profile> {
        let (cluster, totals) = (self.cluster(), app.totals());
        let Network { bandwidth, latency, recorded, .. } = *cluster.network();
        let exchange_on = |nodes: u32, (port, latency): (Rate, Time)| match totals.exchange.get() as f64 {
            bytes if job.shape.gpus == 1 || bytes == 0.0 => 0.0,
            bytes if nodes == 1 => bytes / self.gpu_link,
            bytes => latency.seconds() + bytes / self.gpu_link.min(port.bytes_per_second()),
        };
        let asked_exchange = exchange_on(job.asked_nodes, recorded.unwrap_or((bandwidth, latency)));
        let [exchange, least_exchange] = [job.shape.nodes, 1].map(|nodes| exchange_on(nodes, (bandwidth, latency)));
        let top_speed = cluster.models().map(|model| cluster.model(model).speed).fold(1.0, f64::max);
        let kernel = totals.kernel.seconds();
        let ([mut local, mut remote], unlimited, least) = if let Some(both) = overlaps.as_deref() {
            let [mut local, mut remote] = both.each_ref().map(|overlap| overlap.in_series(exchange));
            // A mapping picks the GPU after the host's step, so that is the same for both.
            let host = local.fixed.min(remote.fixed);
            (local.calls, remote.calls) = (local.fixed - host, remote.fixed - host);
            let [near, far] = both.each_ref().map(|overlap| overlap.alone(kernel / top_speed, least_exchange));
            ([local, remote], both[0].alone(kernel, asked_exchange), near.min(far))
        } else {
            let [local, remote] = [None, Some(latency)].map(|latency| totals.demand(self.calibration, latency));
            let least = local.around_kernel().min(remote.around_kernel()) + kernel / top_speed + least_exchange;
            ([local, remote], local.around_kernel() + kernel + asked_exchange, least)
        };
        // A job held to a part of the GPU's time spends the rest on the host.
        let local_cycle =
            job.gpu_time_limit.map_or(unlimited, |part| unlimited.max(kernel * 1e3 / f64::from(part.max(1))));
        let padding = local_cycle - unlimited;
        (local.fixed, remote.fixed) = (local.fixed + padding, remote.fixed + padding);
        (local_cycle > 0.0).then(|| Profile {
            local,
            remote,
            overlaps,
            program: app.program().cloned(),
            padding,
            exchange,
            local_cycle,
            extra_exchange: exchange - asked_exchange,
            least_cycle: least + padding,
            conduct: app.conduct(),
        })
    }
}
