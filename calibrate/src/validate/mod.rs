//! Runs applications for real, simulates the same, and sets the two side by side.

mod apps;
mod one_stream;
mod play;
mod predict;
mod sequence;
mod table;
mod trial;

use std::time::Duration;

use crate::measure::{measure_wire, median};
use crate::{CalibrationFile, Wire};
use rgpusim_files::InputError;
use rgpusim_remoting::{Client, Description, Endpoint, Site};
use rgpusim_sim::{App, SimError, Time};

use self::sequence::{Background, Sequence};
use self::trial::Trial;

/// Why a validation gave no result.
#[derive(Debug, thiserror::Error)]
pub enum ValidationError {
    /// An app cannot be run.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The server or the device was lost.
    #[error(transparent)]
    Remoting(#[from] rgpusim_remoting::Error),
    /// The model failed.
    #[error("validation: {0}")]
    Simulation(#[from] SimError),
}

type Result<T> = std::result::Result<T, ValidationError>;

const REPEATS: usize = 7;
/// Of a batch of bare round trips, in seconds.
const PING_TIME: f64 = 0.025;

/// One application in one trial.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Comparison {
    /// Where it ran.
    pub site: Site,
    /// The app, and how many of it.
    pub app: String,
    /// What takes most of its time on a remote device.
    pub bound_by: &'static str,
    /// How many clients shared the device, this one included.
    pub clients: usize,
    /// How many cycles it ran.
    pub cycles: u32,
    /// The seconds of each repeat.
    pub repeats: Vec<f64>,
    /// The seconds in the simulator.
    pub predicted: f64,
    /// Only of a sequence of calls.
    background: Option<Background>,
}

impl Comparison {
    /// The median of the repeats.
    pub fn measured(&self) -> f64 {
        median(self.repeats.iter().copied())
    }

    /// For a sequence of calls, the seconds in the model with no remoting.
    pub fn without_remoting(&self) -> Option<f64> {
        self.background.map(|background| background.local)
    }

    /// How far the prediction is above the measurement, as a part of it.
    pub fn error(&self) -> f64 {
        self.predicted / self.measured() - 1.0
    }
}

/// A calibration put to the test.
#[derive(Debug)]
#[non_exhaustive]
pub struct Validation {
    /// What the applications ran on.
    pub device: Description,
    /// The network, as it was measured alongside. The prediction uses this, and not the calibration's.
    pub wire: Wire,
    /// The results.
    pub comparisons: Vec<Comparison>,
    /// How the calibration and this test differ.
    pub warnings: Vec<String>,
}

impl Validation {
    /// Tests a calibration against a server. `progress` hears of each stage.
    pub fn run(file: &CalibrationFile, endpoint: &Endpoint, progress: &dyn Fn(&str)) -> Result<Self> {
        progress("the bare wire");
        let mut wire = measure_wire(endpoint)?;
        let apps = apps::trials(wire, endpoint.connect()?.memory_limit());
        let most_apps = apps.iter().map(Vec::len).max().unwrap_or(1);
        let mut clients = (0..most_apps).map(|_| endpoint.connect()).collect::<rgpusim_remoting::Result<Vec<_>>>()?;
        progress("the warm-up");
        let mut trials = Vec::new();
        for site in [Site::Remote, Site::Local] {
            for apps in &apps {
                trials.push(Trial::warm_up(&mut clients, site, apps)?);
            }
        }
        wire.latency = take_turns(&mut trials, &mut clients, Trial::repeat, wire, progress)?;

        let mut comparisons = Vec::new();
        for trial in trials {
            let compared = trial.compare(&file.calibration, wire);
            comparisons.extend(compared?);
        }
        let warnings = differences(file, endpoint, &clients[0], wire);
        Ok(Self { device: clients[0].device().clone(), wire, comparisons, warnings })
    }

    /// Tests the replay of each app's sequence of calls, which runs through the remoting layer.
    pub fn of_sequences(
        file: &CalibrationFile,
        apps: &[App],
        endpoint: &Endpoint,
        progress: &dyn Fn(&str),
    ) -> Result<Self> {
        progress("the bare wire");
        let mut wire = measure_wire(endpoint)?;
        let mut clients = [endpoint.connect()?];
        let prepare = |app| Sequence::new(app, &file.calibration, wire, clients[0].memory_limit());
        let mut sequences = apps.iter().map(prepare).collect::<Result<Vec<_>>>()?;
        let repeat = |sequence: &mut Sequence<'_>, clients: &mut [Client]| sequence.repeat(&mut clients[0]);
        wire.latency = take_turns(&mut sequences, &mut clients, repeat, wire, progress)?;
        let comparisons = sequences.into_iter().map(|sequence| sequence.compare(wire)).collect();
        let warnings = differences(file, endpoint, &clients[0], wire);
        Ok(Self { device: clients[0].device().clone(), wire, comparisons, warnings })
    }
}

/// Repeats the trials, and returns the wire's latency meanwhile.
///
/// A machine's speed drifts over seconds, so the repeats of a trial are far apart, with round trips between.
fn take_turns<T>(
    trials: &mut [T],
    clients: &mut [Client],
    run: impl Fn(&mut T, &mut [Client]) -> rgpusim_remoting::Result<()>,
    wire: Wire,
    progress: &dyn Fn(&str),
) -> Result<Time> {
    let pings = ((PING_TIME / (2.0 * wire.latency.seconds())) as u32).clamp(2, 1000);
    let mut latencies = Vec::new();
    for repeat in 1..=REPEATS {
        progress(&format!("the applications, {repeat} of {REPEATS}"));
        for trial in &mut *trials {
            run(trial, clients)?;
            let whole: Duration = clients[0].time_wire(1, 1, pings)?.iter().sum();
            latencies.push(whole.as_secs_f64() / f64::from(2 * pings));
        }
    }
    Ok(Time::from_seconds(median(latencies)))
}

fn differences(file: &CalibrationFile, endpoint: &Endpoint, client: &Client, wire: Wire) -> Vec<String> {
    let (device, transport) = (&client.device().name, endpoint.transport.key());
    let other_setup = match &file.measurement {
        Some(then) if then.device == *device && then.transport == transport => None,
        Some(then) => Some(format!("the calibration is of {} over {}", then.device, then.transport)),
        None => Some("the calibration was not measured by `rgpusim calibrate`".into()),
    };
    let other_setup = other_setup.map(|then| format!("{then}, and this is {device} over {transport}"));
    let stand_in = client.device().is_stand_in.then(|| "the stand-in ran these, so they say nothing of a GPU".into());
    let loopback = client.is_loopback().then(|| {
        "loopback is no network: its copies take CPU time at both ends, and do not share a wire as the model's do"
            .into()
    });
    [stand_in, other_setup, file.cap_on(wire.bandwidth), loopback].into_iter().flatten().collect()
}
