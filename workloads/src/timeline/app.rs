//! A timeline as an app.

use rgpusim_sim::{Bytes, Cycle, Source, SourceKind, Time};

use super::census::union;
use super::numbers::{duration, percent, share};
use super::recording::WorkKind;
use super::sequence::{Sequence, Stalls};
use super::{Census, Timeline};
use crate::apps::encode;

/// By which a replay may miss the recorded span without a warning.
const SPAN_TOLERANCE: f64 = 0.05;
/// The part of the span from which stalls get one.
const NOTABLE_STALLS: f64 = 0.01;

/// An app, and what it was made of.
#[derive(Debug)]
#[non_exhaustive]
pub struct ImportedApp {
    /// What the trace held.
    pub census: Census,
    /// Its calls and work.
    pub sequence: Sequence,
    /// What every result that uses it must say.
    pub warnings: Vec<String>,
    totals: Cycle,
    stalled: Time,
}

/// What an app file holds beside its totals.
#[derive(Debug, Clone, Copy)]
pub enum Detail<'a> {
    /// The name of the file with its sequence.
    Sequence(&'a str),
    /// Its chains, and nothing of the trace itself.
    Figures,
}

impl Timeline {
    /// The whole of it as one cycle.
    pub fn into_app(self, stalls: Stalls) -> ImportedApp {
        let Self { recording, census } = self;
        let crosses_link = |kind| matches!(kind, WorkKind::Upload | WorkKind::Download | WorkKind::Exchange);
        let kernel = union(recording.work.iter().filter(|work| !crosses_link(work.kind)));
        let sequence = Sequence::of(recording, stalls);
        let mut totals = sequence.program.totals();
        if stalls == Stalls::Delays {
            totals.kernel = kernel;
        }
        let stalled = sequence.stalled();
        let mut app = ImportedApp { census, sequence, warnings: Vec::new(), totals, stalled };
        app.warnings = app.doubts();
        app
    }
}

impl ImportedApp {
    /// How far the replay on a local GPU is above the recorded span, as a part of it.
    fn error(&self) -> f64 {
        share(self.sequence.program.span(), self.census.span) - 1.0
    }

    fn doubts(&self) -> Vec<String> {
        let (stalled, spinning) = (share(self.stalled, self.census.span), self.sequence.spinning_queries());
        let doubts = [
            (self.census.calls == 0).then(|| {
                "its calls are inferred, one for each kernel and copy, so remoting will cost more than is predicted".into()
            }),
            (self.error().abs() > SPAN_TOLERANCE)
                .then(|| format!("its replay misses the recorded span by {:+.1} %", 100.0 * self.error())),
            (stalled > NOTABLE_STALLS).then(|| {
                format!(
                    "for {} of its time a stream stalls on something that the trace does not show, such as the kernels \
                     of a CUDA graph; other jobs may use the GPU then, unless it is imported with `--stalls-as-kernels`",
                    percent(stalled)
                )
            }),
            (spinning > 0).then(|| {
                format!(
                    "{spinning} of its queries stand in long loops; a slower link would poll less often, so what they \
                     cost is overstated"
                )
            }),
        ];
        doubts.into_iter().flatten().collect()
    }

    /// The census and the replay, as lines for the terminal.
    pub fn summary(&self) -> String {
        let (span, background) = (self.sequence.program.span(), self.sequence.background_calls);
        let mut text = self.census.to_string();
        if background > 0 {
            text += &format!(
                "background     {background} of the calls, on threads that give the GPU no work, are left out\n"
            );
        }
        text += &format!(
            "replay         {} on a local GPU, {:+.2} % from the span",
            duration(span.nanos()),
            100.0 * self.error()
        );
        if self.stalled > Time::ZERO {
            text += &format!("; {} without its stalls", duration((span - self.stalled).nanos()));
        }
        text + "\n"
    }

    /// The app file. `origin` says whose trace it was.
    pub fn encode(&self, name: &str, origin: &str, gpu_memory: Option<Bytes>, detail: Detail<'_>) -> String {
        let Census { format, device, device_name, window, span, .. } = &self.census;
        let gpu = device_name.clone().unwrap_or_else(|| format!("device {device}"));
        let from =
            window.as_ref().map(|window| format!(" from {}", duration(window.start.nanos()))).unwrap_or_default();
        let note = format!("{}{from} on {gpu}, in {origin} ({format})", duration(span.nanos()));
        let mut cycle = self.totals.clone();
        cycle.gpu_memory = gpu_memory;
        let sequence = match detail {
            Detail::Sequence(file) => Some(file),
            Detail::Figures => {
                cycle.chains = self.sequence.program.chains();
                // Kernels that overlapped by a hair in the trace do not in the replay.
                cycle.kernel = cycle.chains.iter().map(|chain| chain.kernel).fold(cycle.kernel, Time::max);
                None
            }
        };
        encode(name, &Source::new(SourceKind::Imported, note), &self.warnings, &cycle, sequence)
    }
}
