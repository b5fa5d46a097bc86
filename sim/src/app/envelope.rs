//! The few chains of a program that decide its time over a range of conditions.

use super::rates::{CallOverheads, Copies, Rates};
use super::tally::Tally;
use super::{CallKind, Chain, Program};
use crate::Design;

/// Figures need not be closer to their program than the program is to its trace.
const FIGURES_TOLERANCE: f64 = 0.02;

impl Program {
    /// Chains that give its time at each of the rates, to within that one's tolerance.
    pub(super) fn envelope(&self, probes: &[(Rates<'_>, f64)]) -> Vec<Tally> {
        let longest: Vec<Tally> = probes.iter().map(|(rates, _)| self.longest_chain(rates)).collect();
        let wanted =
            |((rates, tolerance), tally): (&(Rates<'_>, f64), &Tally)| tally.at(rates).total() * (1.0 - tolerance);
        let wanted: Vec<f64> = probes.iter().zip(&longest).map(wanted).collect();
        let (mut open, mut kept): (Vec<usize>, _) = ((0..probes.len()).collect(), Vec::new());
        let serves = |tally: &Tally, probe: usize| tally.at(&probes[probe].0).total() >= wanted[probe];
        // Each probe's own chain serves it, so this ends.
        while let Some(&best) =
            open.iter().rev().max_by_key(|&&own| open.iter().filter(|&&probe| serves(&longest[own], probe)).count())
        {
            open.retain(|&probe| probe != best && !serves(&longest[best], probe));
            kept.push(longest[best]);
        }
        kept
    }

    /// Chains that stand for it under every design, from a local GPU to a round trip of 1 ms and a link of 100 MB/s,
    /// and from kernels twice as fast to eight times as slow. Copies count by their sizes alone.
    pub fn chains(&self) -> Vec<Chain> {
        let totals = self.totals();
        let mut overheads = vec![CallOverheads::default()];
        for design in [Design::Blocking, Design::Async, Design::LocalQueries] {
            let trips = CallKind::ALL.map(|kind| f64::from(design.waits_for(kind)));
            overheads.extend([6e-6, 2e-5, 6e-5, 2.5e-4, 1e-3].map(|round_trip| CallOverheads {
                trips,
                round_trip,
                ..CallOverheads::default()
            }));
        }
        let exchanges: &[f64] =
            if totals.exchange.get() > 0 { &[f64::INFINITY, 1e10, 3e9, 1e9, 1e8] } else { &[f64::INFINITY] };
        let mut probes = Vec::new();
        for overheads in overheads {
            for kernel in [1.0, 0.5, 1.5, 2.0, 4.0, 8.0] {
                for link in [1e10_f64, 2.5e10, 3e9, 1e9, 1e8] {
                    for exchange in exchanges {
                        let per_byte = [link.recip(), link.recip(), exchange.recip()];
                        // Small slowdowns are differences between points near this one.
                        let is_alone = kernel == 1.0 && overheads.round_trip < 1e-5 && link > 1e9 && *exchange > 1e9;
                        let tolerance = if is_alone { FIGURES_TOLERANCE / 4.0 } else { FIGURES_TOLERANCE };
                        probes.push((Rates { overheads, copies: Copies::BySize, kernel, per_byte }, tolerance));
                    }
                }
            }
        }
        self.envelope(&probes).iter().map(Tally::chain).collect()
    }
}
