//! A timeline as an app.

use std::io::{self, Write};

use rgpusim_sim::{Bytes, Cycle, Rate, Source, SourceKind, Time};

use super::census::lasting;
use super::numbers::{duration, percent, share, size};
use super::sequence::{Sequence, Stalls};
use super::{Census, Timeline};
use crate::apps::encode_app;

/// By which a replay may miss the recorded span without a warning.
const SPAN_TOLERANCE: f64 = 0.05;
/// The part of the span from which stalls get one.
const NOTABLE_STALLS: f64 = 0.01;

/// How to make an app of a timeline.
#[derive(Debug, Clone, Copy, Default)]
pub struct Treatment {
    /// What stalls are taken for.
    pub stalls: Stalls,
    /// A rate to which slower uploads and downloads are raised.
    pub copy_rate: Option<Rate>,
    /// What the app holds on a GPU; `None` is all of it.
    pub gpu_memory: Option<Bytes>,
    /// Whether chains take the place of the sequence.
    pub is_figures_only: bool,
}

/// An app, and what it was made of.
#[derive(Debug)]
pub struct ImportedApp {
    census: Census,
    pub(super) sequence: Sequence,
    /// What every result that uses it must say.
    warnings: Vec<String>,
    cycle: Cycle,
    /// The replay with the recorded durations, and how much of it is for the stalls.
    replayed: Time,
    stalled: Time,
    treatment: Treatment,
}

impl Timeline {
    /// The whole of it as one cycle. Only a temporary file can fail.
    pub fn into_app(self, treatment: Treatment) -> io::Result<ImportedApp> {
        let (Self { recording, census }, Treatment { stalls, copy_rate, gpu_memory, is_figures_only }) =
            (self, treatment);
        let warnings = lasting(&census, treatment.copy_rate.is_some(), treatment.is_figures_only);
        let mut sequence = Sequence::of(recording, stalls)?;
        let (replayed, mut cycle) = sequence.time(true)?;
        let (stalled, spinning) = (replayed - sequence.time(false)?.0, sequence.spinning_queries()?);
        if let Some(rate) = copy_rate {
            sequence.speed_up_copies(rate)?;
            cycle = sequence.time(true)?.1;
        }
        cycle.gpu_memory = gpu_memory;
        cycle.chains = if is_figures_only { sequence.program()?.chains() } else { Vec::new() };
        // Kernels that overlapped by a hair in the trace follow one another in a chain.
        let kernel = if stalls == Stalls::Delays { census.sums.within_device.total() } else { cycle.kernel };
        cycle.kernel = cycle.chains.iter().map(|chain| chain.kernel).fold(kernel, Time::max);
        let mut app = ImportedApp { census, sequence, warnings, cycle, replayed, stalled, treatment };
        app.warnings.extend(app.doubts(spinning));
        Ok(app)
    }
}

impl ImportedApp {
    /// How far the replay on a local GPU is above the recorded span, as a part of it.
    fn error(&self) -> f64 {
        share(self.replayed, self.census.span) - 1.0
    }

    fn doubts(&self, spinning: usize) -> Vec<String> {
        let stalled = share(self.stalled, self.census.span);
        let doubts = [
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
                    "{spinning} of its queries stand in long loops that do not end with any work; if they wait for \
                     something else, a slower link would poll less often, and what they cost is overstated"
                )
            }),
            self.sequence.merged.has_concurrent_threads.then(|| {
                "its threads use the GPU side by side, but are replayed in one line; each then waits for the others' \
                 round trips and copies, so what remoting costs is unsure, and most likely overstated"
                    .into()
            }),
        ];
        doubts.into_iter().flatten().collect()
    }

    /// The census and the replay, as lines for the terminal.
    pub fn summary(&self) -> String {
        let (span, background) = (self.replayed, self.sequence.merged.background_calls);
        let mut text = self.census.to_string();
        if background > 0 {
            text += &format!(
                "background     {background} of the calls, on threads that give the GPU no work, are left out\n"
            );
        }
        if let polls @ 1.. = self.sequence.merged.polls {
            text += &format!("polling        {polls} loops of queries wait for the GPU, and count as one query each\n");
        }
        text += &format!(
            "replay         {} on a local GPU, {:+.2} % from the span",
            duration(span.nanos()),
            100.0 * self.error()
        );
        if share(self.stalled, span) > NOTABLE_STALLS {
            text += &format!("; {} without its stalls", duration((span - self.stalled).nanos()));
        }
        text + "\n"
    }

    /// All that there is to say against it.
    pub fn cautions(&self) -> impl Iterator<Item = &String> {
        self.warnings.iter()
    }

    /// The file of its calls.
    pub fn write_sequence(&self, file: &mut dyn Write) -> io::Result<()> {
        self.sequence.write(file)
    }

    /// The app file. `origin` says whose trace it was, and `sequence` names the file of its calls.
    pub fn encode(&self, name: &str, origin: &str, sequence: Option<&str>) -> String {
        let Census { format, device, device_name, window, span, .. } = &self.census;
        let gpu = device_name.clone().unwrap_or_else(|| format!("device {device}"));
        let start = window.as_ref().map(|window| window.start).filter(|&start| start > Time::ZERO);
        let from = start.map(|start| format!(", from {}", duration(start.nanos()))).unwrap_or_default();
        let mut note = format!("{} on {gpu}{from} ({format}), in {origin}", duration(span.nanos()));
        if self.treatment.stalls == Stalls::Kernels {
            note += "; its stalls are taken for kernels";
        }
        if let Some(rate) = self.treatment.copy_rate {
            note += &format!("; its copies are raised to {}/s", size(rate.bytes_per_second() as u64));
        }
        let model = crate::resemblance(&gpu).model.map(|model| model.name.as_str());
        encode_app(name, &Source::new(SourceKind::Imported, note), model, &self.warnings, &self.cycle, sequence)
    }
}
