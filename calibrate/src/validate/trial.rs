//! Applications that run at the same time, for real and in the simulator.

use std::time::Duration;

use crate::Wire;
use crate::measure::time_together;
use rgpusim_remoting::{Client, Context, Kernel, Result, Routine, Site};
use rgpusim_sim::{Calibration, SimError};

use super::Comparison;
use super::apps::TestApp;
use super::predict::predict;

/// About how long an app runs when it is alone, in seconds.
const RUN_TIME: f64 = 0.25;

pub(super) struct Trial<'a> {
    site: Site,
    apps: &'a [TestApp],
    /// Each app's routine and cycles, as asked for and with the kernel's time as the device gave it.
    real: Vec<(Routine, u32)>,
    simulated: Vec<(Routine, u32)>,
    /// The seconds of each app, in each repeat.
    repeats: Vec<Vec<f64>>,
}

impl<'a> Trial<'a> {
    pub(super) fn warm_up(clients: &mut [Client], site: Site, apps: &'a [TestApp]) -> Result<Self> {
        let (mut real, mut simulated) = (Vec::new(), Vec::new());
        for (&TestApp { routine, .. }, client) in apps.iter().zip(clients) {
            let cycle = client.time(site, &routine, 2)?[1];
            let cycles = ((RUN_TIME / cycle.as_secs_f64()) as u32).clamp(2, 500);
            real.push((routine, cycles));
            simulated.push((Routine { kernel: kernel_time(client, routine.kernel)?, ..routine }, cycles));
        }
        Ok(Self { site, apps, real, simulated, repeats: Vec::new() })
    }

    pub(super) fn repeat(&mut self, clients: &mut [Client]) -> Result<()> {
        let times = time_together(clients, self.site, &self.real)?;
        self.repeats.push(times.iter().map(|cycles| cycles.iter().sum::<Duration>().as_secs_f64()).collect());
        Ok(())
    }

    /// Equal apps are one row, of their mean.
    pub(super) fn compare(
        &self,
        calibration: &Calibration,
        wire: Wire,
    ) -> std::result::Result<Vec<Comparison>, SimError> {
        let Self { site, apps, .. } = *self;
        let predicted = predict(calibration, wire, site, &self.simulated)?;
        let row = |equals: &[usize]| {
            let mean = |times: &Vec<f64>| equals.iter().map(|&index| times[index]).sum::<f64>() / equals.len() as f64;
            let TestApp { name, bound_by, .. } = apps[equals[0]];
            let app = match (apps.len(), equals.len()) {
                (1, _) => name.to_owned(),
                (_, 1) => format!("{name} in mix"),
                (_, count) => format!("{count} × {name}"),
            };
            let (cycles, repeats) = (self.real[equals[0]].1, self.repeats.iter().map(mean).collect());
            let (clients, predicted) = (apps.len(), mean(&predicted));
            Comparison { site, app, bound_by, clients, cycles, repeats, predicted, background: None }
        };
        Ok((0..apps.len()).collect::<Vec<_>>().chunk_by(|&a, &b| apps[a].name == apps[b].name).map(row).collect())
    }
}

/// What a profiler would tell the simulator's user: a kernel's time on the device, which is only near what was asked.
fn kernel_time(client: &mut Client, asked: Duration) -> Result<Duration> {
    const KERNELS: u32 = 4;
    if asked.is_zero() {
        return Ok(asked);
    }
    let (start, end) = (client.create_event()?, client.create_event()?);
    // The first keeps the device busy while the rest are sent, so the events time no gaps.
    client.launch(Kernel::Work(asked.max(Duration::from_millis(20))))?;
    client.record(start)?;
    (0..KERNELS).try_for_each(|_| client.launch(Kernel::Work(asked)))?;
    client.record(end)?;
    Ok(client.elapsed(start, end)? / KERNELS)
}
