//! A census as lines for the terminal.

use std::fmt;

use rgpusim_files::printable;

use super::Census;
use super::numbers::{duration, list, percent, runs, share, size};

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
        let busy = percent(share(self.busy_time, self.span));
        line("GPU busy", format!("{}, {busy} of the span", duration(self.busy_time.nanos())))?;
        line("calls", self.calls_by_role())?;
        if !self.unknown_calls.is_empty() {
            line("unknown calls", list(self.unknown_calls.iter().map(|(name, count)| format!("{count} {name}"))))?;
        }
        line("kernels", format!("{}, running for {}", self.kernels, duration(self.kernel_time.nanos())))?;
        line("collectives", self.collectives_in_words())?;
        line("memsets", self.memsets.to_string())?;
        for (label, count, bytes) in [
            ("uploads", self.uploads, self.upload_bytes.get()),
            ("downloads", self.downloads, self.download_bytes.get()),
            ("device copies", self.device_copies, self.device_copy_bytes.get()),
        ] {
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
        let all = format!("{}, {} of the time in kernels", self.collectives, percent(self.collective_share()));
        match self.sized_collectives {
            _ if self.collectives == 0 => all,
            0 => format!("{all}; none with a size"),
            sized => format!("{all}; {sized} with a size, sending {}", exact_size(self.exchange_bytes.get())),
        }
    }
}

fn exact_size(bytes: u64) -> String {
    if bytes < 1000 { size(bytes) } else { format!("{} ({bytes} B)", size(bytes)) }
}
