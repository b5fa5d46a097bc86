//! A trial in the simulator, through the same engine and policies as any experiment.

use std::time::Duration;

use crate::Wire;
use rgpusim_policies::{PolicyChoice, Registry};
use rgpusim_remoting::{Routine, Site};
use rgpusim_sim::{
    App, Bytes, Calibration, Cluster, ClusterSpec, Cpus, Cycle, JobSpec, Network, Performance, Scenario, Settings,
    Shape, SimError, Time, Topology, simulate,
};

/// The seconds that each routine takes for its cycles, when all start together on one device.
pub(super) fn predict(
    calibration: &Calibration,
    wire: Wire,
    site: Site,
    work: &[(Routine, u32)],
) -> Result<Vec<f64>, SimError> {
    let apps: Vec<_> = work.iter().map(|(routine, _)| app(routine)).collect();
    let job = |(index, (app, &(_, cycles))): (usize, (&App, &(Routine, u32)))| {
        let runtime = Time::from_seconds(app.local_cycle(calibration) * f64::from(cycles));
        let shape = Shape { nodes: 1, cpus: Cpus::MILLI, memory: Bytes::new(0), gpus: 1 };
        let mut job = JobSpec::new(&index.to_string(), Time::ZERO, runtime, shape);
        job.app = Some(index);
        job
    };
    let jobs: Vec<_> = apps.iter().zip(work).enumerate().map(job).collect();
    let (policy, _) =
        PolicyChoice::plain("fifo", "rgpu-shared").build(&Registry::builtin()).expect("these are built in");
    let cluster = cluster(wire, site)?;
    // With one GPU, the link between GPUs plays no part.
    let performance = Performance::uniform(&cluster, calibration, wire.bandwidth).into();
    let (cluster, apps, jobs) = (cluster.into(), apps.into(), jobs.into());
    let outcome = simulate(&Scenario { cluster, performance, apps, jobs, settings: Settings::default() }, policy)?;
    Ok(outcome.fates.iter().map(|fate| fate.execution().map_or(f64::NAN, |run| run.end.seconds())).collect())
}

fn app(routine: &Routine) -> App {
    let time = |time: Duration| Time::from_seconds(time.as_secs_f64());
    let mut cycle = Cycle::default();
    (cycle.host, cycle.kernel) = (time(routine.host), time(routine.kernel));
    (cycle.sync_calls, cycle.async_calls) = (routine.blocking_calls(), routine.asynchronous_calls());
    (cycle.h2d, cycle.d2h) = (Bytes::new(routine.upload as u64), Bytes::new(routine.download as u64));
    cycle.gpu_memory = Some(Bytes::MIB);
    App::repeating("trial", cycle)
}

/// The only CPU is beside the GPU, or on another node.
fn cluster(Wire { bandwidth, latency, queueing }: Wire, site: Site) -> Result<Cluster, SimError> {
    let mut spec = ClusterSpec::default();
    let gpu = Some((1, spec.model("device", Bytes::GIB, 1.0)?));
    let [server, client] =
        if site == Site::Local { [Cpus::ONE, Cpus::default()] } else { [Cpus::default(), Cpus::ONE] };
    spec.add_node("server", server, Bytes::GIB, gpu)?;
    spec.add_node("client", client, Bytes::GIB, None)?;
    Ok(spec.connect(Network { bandwidth, latency, queueing, topology: Topology::Switch }))
}

#[cfg(test)]
mod tests {
    use rgpusim_sim::{CopyCost, PathCosts};

    use super::*;

    fn seconds(site: Site, work: &[(Routine, u32)]) -> Vec<f64> {
        let copy = CopyCost::new(Time::ZERO, "10 GB/s".parse().unwrap());
        let [sync_call, async_call] = ["10 us", "1 us"].map(|time| time.parse().unwrap());
        let path = PathCosts { sync_call, async_call, wake_up: Time::ZERO, h2d: copy.clone(), d2h: copy };
        let wire =
            Wire { bandwidth: "1 GB/s".parse().unwrap(), latency: "20 us".parse().unwrap(), queueing: Time::ZERO };
        let times = predict(&Calibration::new(path.clone(), path), wire, site, work).unwrap();
        times.into_iter().map(|time| (time * 1e6).round() / 1e6).collect()
    }

    #[test]
    fn a_routine_alone_takes_the_sum_of_its_steps() {
        let kernel = Duration::from_millis(5);
        let work = [(Routine { sync_calls: 9, upload: 1_000_000, kernel, ..Routine::default() }, 100)];
        // Ten waits, with the one for the kernel; a launch; the copy; the kernel. Remotely, 11 round trips more.
        assert_eq!(seconds(Site::Local, &work), [100.0 * (100.0 + 1.0 + 100.0 + 5000.0) / 1e6]);
        assert_eq!(seconds(Site::Remote, &work), [100.0 * (100.0 + 1.0 + 1000.0 + 5000.0 + 440.0) / 1e6]);
    }

    #[test]
    fn two_uploaders_share_the_wire() {
        let times = seconds(Site::Remote, &[(Routine { upload: 1_000_000_000, ..Routine::default() }, 1); 2]);
        assert!(times.iter().all(|time| (time - 2.0).abs() < 0.01), "{times:?}");
    }
}
