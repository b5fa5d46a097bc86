//! What one chain of steps is made of. Its time is linear in the rates.

use super::rates::Rates;
use super::{Breakdown, CallKind, Chain, Cycle};
use crate::{Bytes, Time};

/// In seconds, calls by kind, and bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Tally {
    pub(super) host: f64,
    /// As recorded.
    pub(super) kernel: f64,
    /// Of copies that no link holds back.
    pub(super) copies: f64,
    /// What the remoting layer adds to the start of copies, and to calls after a pause.
    pub(super) layer: f64,
    /// Dispatch, stalls, and exchanges that no link holds back.
    pub(super) other: f64,
    pub(super) sends: [f64; 5],
    pub(super) replies: [f64; 5],
    pub(super) releases: f64,
    /// Uploaded, downloaded and exchanged at the pace of a link.
    pub(super) paced: [f64; 3],
}

pub(super) fn dot<const N: usize>(left: [f64; N], right: [f64; N]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

impl Tally {
    pub(super) fn at(&self, Rates { overheads, kernel, per_byte, .. }: &Rates<'_>) -> Breakdown {
        let calls =
            dot(self.sends, overheads.send) + dot(self.replies, overheads.reply) + self.releases * overheads.release;
        Breakdown {
            host: self.host,
            kernels: self.kernel * kernel,
            copies: self.copies + self.paced[0] * per_byte[0] + self.paced[1] * per_byte[1],
            round_trips: dot(self.replies, overheads.trips) * overheads.round_trip,
            layer: self.layer + calls,
            other: self.other + self.paced[2] * per_byte[2],
        }
    }

    pub(super) fn chain(&self) -> Chain {
        let [_, local_calls, queries, async_calls, blocking] = self.replies.map(|count| count as u32);
        let [h2d, d2h, exchange] = self.paced.map(|bytes| Bytes::new(bytes as u64));
        Chain {
            fixed: Time::from_seconds(self.host + self.copies + self.layer + self.other),
            sync_calls: blocking + queries,
            queries,
            async_calls,
            local_calls,
            h2d,
            kernel: Time::from_seconds(self.kernel),
            d2h,
            exchange,
        }
    }
}

impl Cycle {
    /// Its chains. The GPU and each link do one thing at a time, so each total is a chain too.
    pub(super) fn tallies(&self) -> impl Iterator<Item = Tally> {
        let (&Self { h2d, kernel, d2h, exchange, .. }, none) = (self, Chain::default());
        let totals =
            [Chain { h2d, ..none }, Chain { kernel, ..none }, Chain { d2h, ..none }, Chain { exchange, ..none }];
        self.chains.iter().copied().chain(totals).map(|chain| {
            let calls = CallKind::counts(chain.sync_calls, chain.queries, chain.async_calls, chain.local_calls);
            Tally {
                host: chain.fixed.seconds(),
                kernel: chain.kernel.seconds(),
                sends: calls,
                replies: calls,
                paced: [chain.h2d, chain.d2h, chain.exchange].map(|bytes| bytes.get() as f64),
                ..Tally::default()
            }
        })
    }
}
