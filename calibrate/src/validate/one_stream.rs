//! A recorded program, turned into one that our remoting layer can run.

use rgpusim_remoting::LONGEST_KERNEL;
use rgpusim_sim::{Bytes, CallKind, PathCosts, Program, Time, WorkKind};

/// The server's limit, for one kernel and for the kernels between two waits.
const KERNEL_LIMIT: Time = Time::from_nanos(LONGEST_KERNEL.as_nanos() as u64);
/// A server drops a client that is silent, so a longer time on the host is broken by queries.
const LONGEST_SILENCE: Time = Time::from_nanos(10_000_000_000);

/// The same calls and host times for a layer with one stream, whose copies block.
///
/// - All work that is no copy becomes a kernel of its recorded time, with the GPU's delay before it. What one call
///   issues is one launch.
/// - A copy is a blocking call, and takes as long as on the `device`. It goes in pieces of at most `largest_copy`.
/// - A call that waits for any work that may be unfinished waits for all. So does the end.
/// - The server's limits on kernels add launches and waits.
///
/// Each call of the result issues at most one piece of work, and awaits the last one or none.
pub(super) fn one_stream(recorded: &Program, device: &PathCosts, largest_copy: Bytes) -> Program {
    let mut new = Builder::default();
    // The recorded work before this number is known to be done.
    let mut done = 0;
    for (index, call) in recorded.calls().iter().enumerate() {
        new.run_host(call.host);
        let (calls_before, issued) = (new.program.calls().len(), recorded.issued_by(index));
        let mut kernel = None;
        for number in issued.clone() {
            let work = recorded.work()[number];
            let cost = match work.kind {
                WorkKind::Upload => &device.h2d,
                WorkKind::Download => &device.d2h,
                kind => {
                    let delay = if kind == WorkKind::Stall { Time::ZERO } else { recorded.dispatch() };
                    kernel = Some(kernel.unwrap_or(Time::ZERO) + delay + work.time);
                    continue;
                }
            };
            new.launch(kernel.take());
            // Some traces give no sizes, and the layer refuses an empty copy.
            for bytes in pieces(work.bytes.get().max(1), largest_copy.get()).map(Bytes::new) {
                // The calibration times a copy with its call, which the host's time holds already.
                new.copy(work.kind, bytes, Time::from_seconds(cost.seconds(bytes)) - device.sync_call);
            }
            done = number + 1;
        }
        new.launch(kernel);
        let has_called = new.program.calls().len() > calls_before;
        let needs_answer = matches!(call.kind, CallKind::Blocking | CallKind::Query);
        if recorded.awaited_by(index).iter().any(|&number| number as usize >= done) {
            new.synchronize();
            done = issued.end;
        } else if !has_called || (needs_answer && new.queued.is_some()) {
            new.call(call.kind);
        }
    }
    if new.queued.is_some() {
        new.synchronize();
    }
    new.program
}

/// Parts of at most `most` that add up to `whole`, and at least one.
fn pieces(whole: u64, most: u64) -> impl Iterator<Item = u64> {
    (0..whole.div_ceil(most).max(1)).map(move |index| most.min(whole - index * most))
}

#[derive(Default)]
struct Builder {
    program: Program,
    /// What the next call is preceded by.
    host: Time,
    /// Since the last call that the server heard.
    silence: Time,
    /// The time of the kernels since the last wait, if there are any.
    queued: Option<Time>,
}

impl Builder {
    fn run_host(&mut self, time: Time) {
        for piece in pieces(time.nanos(), LONGEST_SILENCE.nanos()).map(Time::from_nanos) {
            if self.silence + piece > LONGEST_SILENCE {
                self.call(CallKind::Query);
            }
            (self.host, self.silence) = (self.host + piece, self.silence + piece);
        }
    }

    fn call(&mut self, kind: CallKind) {
        self.program.call(std::mem::take(&mut self.host), kind);
        if !matches!(kind, CallKind::Host | CallKind::Local) {
            self.silence = Time::ZERO;
        }
    }

    fn launch(&mut self, kernel: Option<Time>) {
        let Some(whole) = kernel else { return };
        for time in pieces(whole.nanos(), KERNEL_LIMIT.nanos()).map(Time::from_nanos) {
            // The server would wait here unasked, which the model cannot know.
            if self.queued > Some(KERNEL_LIMIT) {
                self.synchronize();
            }
            self.call(CallKind::Async);
            self.program.issue(WorkKind::Kernel, 0, time, Bytes::default(), &[]);
            self.queued = Some(self.queued.unwrap_or(Time::ZERO) + time);
        }
    }

    fn copy(&mut self, kind: WorkKind, bytes: Bytes, time: Time) {
        self.call(CallKind::Blocking);
        self.program.issue(kind, 0, time, bytes, &[]);
        self.await_all();
    }

    fn synchronize(&mut self) {
        self.call(CallKind::Blocking);
        self.await_all();
    }

    fn await_all(&mut self) {
        self.program.wait(self.program.work().len() as u32 - 1);
        self.queued = None;
    }
}

#[cfg(test)]
mod tests {
    use rgpusim_sim::CallKind::{Async, Blocking, Host, Local, Query};
    use rgpusim_sim::CopyCost;
    use rgpusim_sim::WorkKind::{Download, Exchange, Kernel, Stall, Upload};

    use super::*;

    /// The host's microseconds, the call, its work (kind, stream, microseconds, bytes), and what it awaits.
    type Row<'a> = (u64, CallKind, &'a [(WorkKind, u16, u64, u64)], &'a [u32]);

    fn program(rows: &[Row<'_>]) -> Program {
        let (mut program, micros) = (Program::default(), |count| Time::from_nanos(1000 * count));
        for &(host, kind, work, awaited) in rows {
            program.call(micros(host), kind);
            for &(kind, stream, time, bytes) in work {
                program.issue(kind, stream, micros(time), Bytes::new(bytes), &[]);
            }
            awaited.iter().for_each(|&number| program.wait(number));
        }
        program
    }

    /// A copy takes 3 us more than a call, and 1 us for each kB. It holds at most 1 MB.
    fn turned(recorded: &Program) -> Program {
        let copy = CopyCost::new("5 us".parse().unwrap(), "1 GB/s".parse().unwrap());
        let [sync_call, async_call] = ["2 us", "1 us"].map(|time| time.parse().unwrap());
        one_stream(
            recorded,
            &PathCosts { sync_call, async_call, wake_up: Time::ZERO, h2d: copy.clone(), d2h: copy },
            Bytes::new(1_000_000),
        )
    }

    #[test]
    fn streams_merge_copies_block_and_queries_wait_for_nothing() {
        let mut recorded = program(&[
            (10, Async, &[(Kernel, 0, 100, 0)], &[]),
            (11, Async, &[(Upload, 1, 999, 4000)], &[]),
            (12, Async, &[(Stall, 2, 30, 0), (Exchange, 2, 50, 7000)], &[]),
            (13, Query, &[], &[]),
            (14, Local, &[], &[]),
            (15, Blocking, &[], &[0]),
            (16, Blocking, &[], &[3]),
            (17, Async, &[], &[]),
            (18, Host, &[(Kernel, 0, 20, 0)], &[]),
        ]);
        recorded.set_dispatch(Time::from_nanos(1000));
        let expected = program(&[
            (10, Async, &[(Kernel, 0, 101, 0)], &[]),
            (11, Blocking, &[(Upload, 0, 3 + 4, 4000)], &[1]),
            (12, Async, &[(Kernel, 0, 30 + 51, 0)], &[]),
            (13, Query, &[], &[]),
            (14, Local, &[], &[]),
            // The copy has waited for the first kernel already.
            (15, Blocking, &[], &[]),
            (16, Blocking, &[], &[2]),
            (17, Async, &[], &[]),
            (18, Async, &[(Kernel, 0, 21, 0)], &[]),
            (0, Blocking, &[], &[3]),
        ]);
        assert_eq!(turned(&recorded), expected);
    }

    #[test]
    fn what_is_past_a_limit_of_the_server_goes_in_pieces() {
        let recorded = program(&[
            (15_000_000, Async, &[(Kernel, 0, 2_500_000, 0)], &[]),
            (7, Blocking, &[(Download, 0, 1, 1_500_000)], &[1]),
        ]);
        let expected = program(&[
            (10_000_000, Query, &[], &[]),
            (5_000_000, Async, &[(Kernel, 0, 1_000_000, 0)], &[]),
            (0, Async, &[(Kernel, 0, 1_000_000, 0)], &[]),
            (0, Blocking, &[], &[1]),
            (0, Async, &[(Kernel, 0, 500_000, 0)], &[]),
            (7, Blocking, &[(Download, 0, 3 + 1000, 1_000_000)], &[3]),
            (0, Blocking, &[(Download, 0, 3 + 500, 500_000)], &[4]),
        ]);
        assert_eq!(turned(&recorded), expected);
    }
}
