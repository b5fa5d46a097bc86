//! A census as lines for the terminal.

use std::fmt;

use rgpusim_files::printable;

use super::Census;
use super::numbers::{duration, list, percent, runs, share, size};
use super::recording::WorkKind::{DeviceCopy, Download, Exchange, Memset, Upload};
use super::sums::{COLLECTIVES, KERNELS};

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |label: &str, text: String| writeln!(f, "{label:<15}{}", printable(&text));
        let others = |list: String| if list.is_empty() { list } else { format!("; also in the trace: {list}") };
        line("format", self.format.to_owned())?;
        let name = self.device_name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        line("device", format!("{}{name}{}", self.device, others(list(&self.other_devices))))?;
        if let Some(process) = self.process {
            line("process", format!("{process}{}", others(list(&self.other_processes))))?;
        }
        if !self.steps.is_empty() {
            line("steps", runs(self.steps.iter().copied()))?;
        }
        if let Some(window) = &self.window {
            let [from, to] = [window.start, window.end].map(|time| duration(time.nanos()));
            let kept = percent(self.busy_share_kept);
            line("window", format!("{from} to {to}, with {kept} of the trace's GPU-busy time"))?;
        }
        line("span", duration(self.span.nanos()))?;
        let (sums, busy_time) = (&self.sums, self.sums.busy.total());
        let busy = percent(share(busy_time, self.span));
        line("GPU busy", format!("{}, {busy} of the span", duration(busy_time.nanos())))?;
        line("calls", self.calls_by_role())?;
        if !self.unknown_calls.is_empty() {
            line("unknown calls", list(self.unknown_calls.iter().map(|(name, count)| format!("{count} {name}"))))?;
        }
        line("kernels", format!("{}, running for {}", sums.count(KERNELS), duration(sums.kernels.total().nanos())))?;
        line("collectives", self.collectives_in_words())?;
        line("memsets", sums.count(&[Memset]).to_string())?;
        for (label, kind) in [("uploads", Upload), ("downloads", Download), ("device copies", DeviceCopy)] {
            let (count, bytes) = (sums.count(&[kind]), sums.bytes(kind));
            line(label, if count == 0 { "0".into() } else { format!("{count}, moving {}", exact_size(bytes)) })?;
        }
        Ok(())
    }
}

impl Census {
    fn calls_by_role(&self) -> String {
        let Self { calls, blocking_calls, asynchronous_calls, queries, local_calls, .. } = self;
        match calls {
            0 => "0".into(),
            _ => format!(
                "{calls}: {blocking_calls} blocking, {asynchronous_calls} asynchronous, {queries} queries, \
                 {local_calls} answered by the client"
            ),
        }
    }

    fn collectives_in_words(&self) -> String {
        let (sums, count) = (&self.sums, self.sums.count(COLLECTIVES));
        let part = percent(share(sums.collectives.total(), sums.kernels.total()));
        let all = format!("{count}, {part} of the time in kernels");
        match sums.count(&[Exchange]) {
            _ if count == 0 => all,
            0 => format!("{all}; none with a size"),
            sized => format!("{all}; {sized} with a size, sending {}", exact_size(sums.bytes(Exchange))),
        }
    }
}

fn exact_size(bytes: u64) -> String {
    if bytes < 1000 { size(bytes) } else { format!("{} ({bytes} B)", size(bytes)) }
}
