//! An app's sequence of calls, for real and in the model.

use std::sync::Arc;

use crate::Wire;
use rgpusim_files::InputError;
use rgpusim_remoting::{Client, Site};
use rgpusim_sim::{App, Breakdown, Bytes, Calibration, Design, Program, Reach};

use super::Comparison;
use super::Result;
use super::one_stream::one_stream;
use super::play::play;

/// The largest that a calibration measures. At 100 Mb/s it still ends before a client gives up.
const LARGEST_COPY: usize = 256 << 20;
/// Of one repeat with all its steps in series, in seconds.
const LONGEST_RUN: f64 = 600.0;

/// The model's other seconds, which show how much of a time is remoting, and what the one stream changes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Background {
    /// The program that ran, on a local device.
    pub(super) local: f64,
    /// The part of its prediction that is the wire's latency.
    pub(super) round_trips: f64,
    pub(super) recorded_local: f64,
    pub(super) recorded_remote: f64,
}

pub(super) struct Sequence<'a> {
    recorded: &'a App,
    runnable: Arc<Program>,
    calibration: Calibration,
    repeats: Vec<f64>,
}

impl<'a> Sequence<'a> {
    pub(super) fn new(app: &'a App, calibration: &Calibration, wire: Wire, memory_limit: usize) -> Result<Self> {
        let refuse = |cause: &str| InputError::new(app.name(), cause);
        let program = app.program().ok_or_else(|| refuse("this app has no `sequence` of calls"))?;
        if in_series(program, wire) > LONGEST_RUN {
            let advice = "import a part of the trace, with `--step` or `--to`";
            return Err(refuse(&format!("one run could take over {LONGEST_RUN} s on this wire; {advice}")).into());
        }
        let largest_copy = Bytes::new(memory_limit.clamp(1, LARGEST_COPY) as u64);
        let runnable = Arc::new(one_stream(program, &calibration.local, largest_copy));
        let mut calibration = calibration.clone();
        // That is how our layer works, whichever the calibration is meant for.
        calibration.design = Design::Async;
        Ok(Self { recorded: app, runnable, calibration, repeats: Vec::new() })
    }

    pub(super) fn repeat(&mut self, client: &mut Client) -> rgpusim_remoting::Result<()> {
        self.repeats.push(play(&self.runnable, &self.calibration.local, client)?.as_secs_f64());
        Ok(())
    }

    pub(super) fn compare(self, Wire { bandwidth, latency, .. }: Wire) -> Comparison {
        let Self { recorded, runnable, calibration, repeats } = self;
        let run = App::replaying(recorded.name(), runnable, recorded.totals());
        let [[local, remote], [recorded_local, recorded_remote]] = [&run, recorded].map(|app| {
            [Reach::Local, Reach::Remote { bandwidth, latency }].map(|reach| app.breakdown(&calibration, reach))
        });
        Comparison {
            site: Site::Remote,
            app: recorded.name().to_owned(),
            bound_by: largest_part(&remote),
            clients: 1,
            cycles: 1,
            repeats,
            predicted: remote.total(),
            background: Some(Background {
                local: local.total(),
                round_trips: remote.round_trips,
                recorded_local: recorded_local.total(),
                recorded_remote: recorded_remote.total(),
            }),
        }
    }
}

fn in_series(program: &Program, wire: Wire) -> f64 {
    let host: f64 = program.calls().iter().map(|call| call.host.seconds()).sum();
    let work: f64 = program.work().iter().map(|work| work.time.seconds() + program.dispatch().seconds()).sum();
    let totals = program.totals();
    host + work + (totals.h2d.get() as f64 + totals.d2h.get() as f64) / wire.bandwidth.bytes_per_second()
}

fn largest_part(time: &Breakdown) -> &'static str {
    let parts = [
        ("host", time.host),
        ("compute", time.kernels),
        ("copies", time.copies),
        ("calls", time.round_trips + time.layer),
    ];
    parts.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or("", |(name, _)| name)
}
