//! Bare flows on a cluster's network, to compare the solver with other simulators.

use super::flows::Flows;
use crate::cost::CostModel;
use crate::engine::timers::Timers;
use crate::{NodeId, Scenario, Time};

/// A transfer between two nodes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Message {
    /// The node that sends.
    pub from: NodeId,
    /// Another, which receives.
    pub to: NodeId,
    /// More than zero.
    pub bytes: f64,
}

/// When each message ends, by the solver and timers of kernel fidelity. The first `at_once` start at time zero, and
/// each other one when the message so many places before it ends. The scenario's jobs play no part.
pub fn play_traffic(scenario: &Scenario<'_>, messages: &[Message], at_once: usize) -> Vec<Time> {
    let costs = CostModel::new(scenario);
    let (mut flows, mut timers) = (Flows::new(costs.resource_count()), Timers::default());
    let start = |flows: &mut Flows, timers: &mut Timers, slot: u32, number: usize, now: Time| {
        if let Some(&Message { from, to, bytes }) = messages.get(number) {
            flows.start(slot, bytes, f64::INFINITY, &costs.route(from, to), now, timers);
        }
    };
    let (mut now, mut ends) = (Time::ZERO, vec![Time::MAX; messages.len()]);
    let mut playing: Vec<usize> = (0..at_once).collect();
    playing.iter().for_each(|&number| start(&mut flows, &mut timers, number as u32, number, now));
    while let Some((time, slot)) = flows.next_timer(now, &mut timers) {
        let number = &mut playing[slot as usize];
        (now, ends[*number]) = (time, time);
        timers.clear(slot);
        flows.stop(slot, messages[*number].bytes, 1.0, now);
        *number += at_once;
        start(&mut flows, &mut timers, slot, *number, now);
    }
    ends
}
