//! Steps a simulation in which a user submits the next job whenever one ends, while a node is drained for a time.

use rgpusim::policy::{Bytes, Cpus, Event, Time};
use rgpusim::{CapacityChange, Error, Experiment, JobSpec, Registry, Shape};

const EXPERIMENT: &str = r#"
[[cluster.nodes]]
name = "n"
count = 2
cpus = 8
gpus = 1

[[workload.jobs]]
name = "first"
count = 2
runtime = "100 s"
cpus = 1
gpus = 1
app = "training"
"#;

fn main() -> Result<(), Error> {
    let experiment = Experiment::parse(EXPERIMENT, &["policy.placement=gres"], Registry::builtin())?;
    let (mut simulation, mut queue) = experiment.begin(0)?;
    let node = simulation.cluster().nodes().next().expect("there are two");
    simulation.change_at(Time::from_seconds(50.0), CapacityChange::Drain(node))?;
    simulation.change_at(Time::from_seconds(250.0), CapacityChange::Resume(node))?;

    let mut names = ["a", "b", "c", "d"].into_iter();
    while let Some(round) = simulation.next_round()? {
        let ended = round.events().filter(|event| matches!(event, Event::Finished(_))).count();
        println!("{:>4} s: {} ended, {} waiting", round.view().now().seconds(), ended, round.waiting().len());
        round.hand_to(queue.as_mut());
        for name in names.by_ref().take(ended) {
            let shape = Shape { nodes: 1, cpus: Cpus::ONE, memory: Bytes::GIB, gpus: 1 };
            let mut job = JobSpec::new(name, simulation.now(), Time::from_seconds(100.0), shape);
            job.app = simulation.app("training");
            simulation.submit(job)?;
        }
    }
    for row in simulation.finish().jobs() {
        println!("{} waited {} s", row.job.id, row.wait().unwrap_or_default().seconds());
    }
    Ok(())
}
