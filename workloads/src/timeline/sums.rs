//! Adds up a recording's GPU work in one pass.

use rgpusim_sim::Coverage;

use super::recording::WorkKind::{Collective, Download, Exchange, Kernel, Upload};
use super::recording::{Work, WorkKind};

/// From this size on, a copy's time is its bandwidth's and not its latency's.
const LARGE_COPY_BYTES: u64 = 1 << 20;

pub(super) const KERNELS: &[WorkKind] = &[Kernel, Collective, Exchange];
pub(super) const COLLECTIVES: &[WorkKind] = &[Collective, Exchange];

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Sums {
    /// By kind.
    counts: [u64; 7],
    bytes: [u64; 7],
    pub(super) busy: Coverage,
    /// With the collectives.
    pub(super) kernels: Coverage,
    pub(super) collectives: Coverage,
    /// All that crosses no link.
    pub(super) within_device: Coverage,
    pub(super) unsized_copies: u64,
    /// The bytes and nanoseconds of large uploads and downloads.
    pub(super) large_copies: [f64; 2],
}

impl Sums {
    /// In the order of its start.
    pub(super) fn add(&mut self, work: &Work) {
        let kind = work.kind;
        self.counts[kind as usize] += 1;
        self.bytes[kind as usize] = self.bytes[kind as usize].saturating_add(work.bytes);
        let coverages = [
            (&mut self.busy, true),
            (&mut self.kernels, KERNELS.contains(&kind)),
            (&mut self.collectives, COLLECTIVES.contains(&kind)),
            (&mut self.within_device, !matches!(kind, Upload | Download | Exchange)),
        ];
        coverages.into_iter().filter(|(_, counts)| *counts).for_each(|(coverage, _)| work.cover(coverage));
        self.unsized_copies += u64::from(work.is_unsized_copy());
        if matches!(kind, Upload | Download) && work.bytes >= LARGE_COPY_BYTES {
            self.large_copies[0] += work.bytes as f64;
            self.large_copies[1] += (work.end - work.start) as f64;
        }
    }

    pub(super) fn count(&self, kinds: &[WorkKind]) -> u64 {
        kinds.iter().map(|&kind| self.counts[kind as usize]).sum()
    }

    pub(super) fn bytes(&self, kind: WorkKind) -> u64 {
        self.bytes[kind as usize]
    }
}
