//! Wu, Shi and Hong's W4 under each mapping, beside a loop that does nothing but put as many events through a heap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::black_box;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rgpusim::Experiment;
use rgpusim::Registry;

use crate::line::{Figure, Target, thousands};
use crate::run::Run;
use crate::{Line, Options, Table, measure};

const MAPPINGS: [&str; 6] =
    ["static", "static-offload", "global-reservation", "adaptive-greedy", "adaptive-random", "state-aware"];
const LIMIT: u64 = 120;

pub(crate) fn w4(options: &Options, table: &mut Table) -> Result<()> {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/kernel-mapping/experiment.toml");
    let horizon = format!("{} s", options.sized(10_000));
    for mapping in MAPPINGS {
        let overrides = [format!("policy.mapping={mapping}"), format!("model.horizon={horizon}")];
        let counted = Experiment::load(&file, &[&overrides[0], &overrides[1]], Registry::builtin())?.run(0)?;
        let (events, processes) = (counted.kernel_events(), counted.jobs().len());
        let kernels = counted.metrics().kernels_completed.unwrap_or_default() as u64;

        let run = Run::new(options, file.clone())?.set("policy.mapping", mapping).set("model.horizon", &horizon);
        let ours = run.measure(LIMIT)?.context("rgpusim ran past its limit")?.cpu;
        let timed: u64 = run.summary()?["kernels_completed"].parse()?;
        ensure!(timed == kernels, "`{mapping}` played {timed} kernels when timed, and {kernels} when counted");
        let (bare, _) = measure::closure(|| Ok(black_box(bare_loop(processes, events))))?;
        table.add(Line {
            work: format!("Wu's W4 over {horizon}, `{mapping}`"),
            ours: Figure::Seconds(ours),
            against: format!("a bare heap, {} events", thousands(events as usize)),
            other: Figure::Seconds(bare),
            target: Target::TimesAsLong(5.0),
            checked: format!("{} kernels, timed and counted", thousands(kernels as usize)),
        });
    }
    Ok(())
}

fn bare_loop(processes: usize, events: u64) -> BinaryHeap<Reverse<(u64, usize)>> {
    // Marsaglia's xorshift, which costs next to nothing.
    let mut state = 88_172_645_463_325_252_u64;
    let mut nanos = || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state >> 32
    };
    let mut heap: BinaryHeap<_> = (0..processes).map(|process| Reverse((nanos(), process))).collect();
    for _ in 0..events {
        if let Some(mut first) = heap.peek_mut() {
            first.0.0 += nanos();
        }
    }
    heap
}
