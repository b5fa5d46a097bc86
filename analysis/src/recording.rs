//! A program's recorded run as an app.

use std::io::{self, Write};

use rgpusim_remoting::Direction;
use rgpusim_remoting::program::{Recording, StepKind, Work};
use rgpusim_sim::{Bytes, CallKind, Cycle, Source, SourceKind, Stopwatch, Time, WorkKind};
use rgpusim_units::words::{count, duration, size};
use rgpusim_workloads::{SequenceWriter, encode_app, resemblance};

/// Assumed: what a CUDA context takes of a GPU, beside the program's allocations.
const CONTEXT_BYTES: u64 = 512 << 20;

/// An app whose cycle is one whole run.
pub struct RecordedApp {
    recording: Recording,
    /// Of the replay on a local GPU.
    local: Time,
    cycle: Cycle,
}

fn time(span: std::time::Duration) -> Time {
    Time::from_nanos(span.as_nanos() as u64)
}

fn call_kind(kind: StepKind) -> CallKind {
    match kind {
        StepKind::Host => CallKind::Host,
        StepKind::Local => CallKind::Local,
        StepKind::Query => CallKind::Query,
        StepKind::Async => CallKind::Async,
        StepKind::Blocking => CallKind::Blocking,
    }
}

fn kind_and_bytes(work: &Work) -> (WorkKind, Bytes) {
    match work.transfer {
        Some((Direction::Upload, bytes)) => (WorkKind::Upload, Bytes::new(bytes as u64)),
        Some((Direction::Download, bytes)) => (WorkKind::Download, Bytes::new(bytes as u64)),
        None => (WorkKind::Kernel, Bytes::default()),
    }
}

impl RecordedApp {
    /// Replays the recording, for its totals.
    pub fn new(recording: Recording) -> Self {
        // The events around each piece of work have timed its start too.
        let mut watch = Stopwatch::new(Time::ZERO);
        for step in &recording.steps {
            watch.call(time(step.host), call_kind(step.kind));
            if let Some((work, (kind, bytes))) = step.work.as_ref().map(|work| (work, kind_and_bytes(work))) {
                watch.issue(kind, work.stream, time(work.time), bytes, &work.after);
            }
            step.awaited.iter().for_each(|&work| watch.wait(work));
        }
        let (local, mut cycle) = watch.stop();
        cycle.gpu_memory = Some(Bytes::new((recording.peak_memory as u64 + CONTEXT_BYTES).next_multiple_of(1 << 20)));
        Self { recording, local, cycle }
    }

    /// What every result that uses it must say.
    pub fn warnings(&self) -> Vec<String> {
        let Recording { devices, threads, .. } = &self.recording;
        let stand_in = devices.iter().find(|device| device.is_stand_in);
        let warnings = [
            stand_in.map(|device| format!("it was recorded on the {device}, so its kernels' and copies' times say nothing of a GPU")),
            (devices.len() > 1).then(|| format!("it used {} GPUs, and is replayed as if they were streams of one", devices.len())),
            (*threads > 1).then(|| {
                format!("its {threads} threads are replayed in one line, so each waits for the others' round trips and copies")
            }),
        ];
        warnings.into_iter().flatten().collect()
    }

    /// A line for the terminal.
    pub fn summary(&self) -> String {
        let Self { recording, local, cycle } = self;
        format!(
            "recorded {}, {} up and {} down; the run took {}, and would take {} beside the GPU",
            count(recording.steps.iter().filter(|step| step.kind != StepKind::Host).count(), "call"),
            size(cycle.h2d.get()),
            size(cycle.d2h.get()),
            duration(recording.took.as_secs_f64()),
            duration(local.seconds())
        )
    }

    /// The app file. `program` says what ran, and `sequence` names the file of its calls.
    pub fn encode(&self, name: &str, program: &str, sequence: &str) -> String {
        let device = self.recording.devices.first().map(|device| device.name.as_str()).unwrap_or_default();
        let note = format!("{} of {program} on {device}, by `rgpusim exec --record`", duration(self.local.seconds()));
        let model = resemblance(device).model.map(|model| model.name.as_str());
        encode_app(name, &Source::new(SourceKind::Measured, note), model, &self.warnings(), &self.cycle, Some(sequence))
    }

    /// The file of its calls.
    pub fn write_sequence(&self, file: &mut dyn Write) -> io::Result<()> {
        let mut table = SequenceWriter::new(file, Time::ZERO)?;
        for step in &self.recording.steps {
            table.call(
                time(step.host),
                call_kind(step.kind),
                &step.awaited,
                &self.recording.names[usize::from(step.name)],
            )?;
            if let Some((work, (kind, bytes))) = step.work.as_ref().map(|work| (work, kind_and_bytes(work))) {
                table.issue(kind, work.stream, time(work.time), bytes, &work.after)?;
            }
        }
        table.finish()
    }
}
