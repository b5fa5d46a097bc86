//! The event loop.

mod admission;
mod capacity;
mod executing;
mod kernel;
mod meter;
mod rest;
mod round;
mod running;
mod state;
mod stranding;
mod timeline;
mod timers;
mod waiting;

pub use admission::rejections;
pub use capacity::{Sustained, sustained};
pub(crate) use executing::Executing;
pub(crate) use kernel::{Changes, Occupancy};
pub use kernel::{Message, estimate_kernels, play_traffic};
pub use round::Round;
pub use running::Running;

use std::ops::ControlFlow;

use crate::catalog::Catalog;
use crate::{Fault, Fidelity, Outcome, Policy, Scenario, SimError, Time};
use admission::Admission;
use state::State;

/// A queue that wakes this often on an idle cluster, with nothing left to arrive, is taken to be stuck.
const MAX_IDLE_WAKES: u32 = 1_000_000;

/// Runs a scenario under a policy.
pub fn simulate(scenario: &Scenario<'_>, policy: Policy) -> Result<Outcome, SimError> {
    let catalog = Catalog::new(scenario, policy.is_pooled())?;
    Ok(run(&catalog, scenario, policy, |_| ControlFlow::Continue(()))?.into_outcome())
}

/// The loop. `between` is called after each instant, and may end the run.
fn run<'a>(
    catalog: &'a Catalog<'a>,
    scenario: &Scenario<'a>,
    policy: Policy,
    mut between: impl FnMut(&mut State<'a>) -> ControlFlow<()>,
) -> Result<State<'a>, SimError> {
    let Policy { name, mut queue, placement, mapping } = policy;
    let policy_error = |at, fault| SimError::Policy { policy: name.clone(), at, fault };
    if mapping.is_some() && scenario.settings.fidelity != Fidelity::Kernel {
        return Err(policy_error(Time::ZERO, Fault::new("a mapping needs kernel fidelity")));
    }
    if mapping.is_some() && scenario.cluster.serving_cpus().milli() > 0 {
        return Err(policy_error(Time::ZERO, Fault::new("a mapping cannot hold CPUs on the nodes that serve it")));
    }

    let mut admission = Admission::new(catalog, scenario.settings);
    let mut state = State::new(catalog, scenario, mapping);
    let mut arrivals = catalog.ids().peekable();
    let horizon = scenario.settings.horizon.unwrap_or(Time::MAX);
    let mut idle_wakes = 0;
    while arrivals.peek().is_some() || state.has_jobs() {
        let next_arrival = arrivals.peek().map(|&id| catalog.job(id).submit());
        let next_known = earlier(next_arrival, state.next_deadline());
        let next_wake = state.next_wake();
        let limit = earlier(next_known, next_wake).map_or(horizon, |next| next.min(horizon));
        let next_end = state.next_end(limit).map_err(|(at, fault)| policy_error(at, fault))?;
        let next_job_event = earlier(next_known, next_end);
        idle_wakes = if next_job_event.is_some() { 0 } else { idle_wakes + 1 };
        let Some(now) = earlier(next_job_event, next_wake).filter(|_| idle_wakes < MAX_IDLE_WAKES) else {
            return Err(policy_error(state.now(), state.stuck()));
        };
        if now > horizon {
            state.advance(horizon);
            break;
        }
        if now == Time::MAX {
            return Err(state.overflow());
        }
        state.advance(now);
        state.complete_due_jobs();
        state.report_changes(queue.as_mut());
        while let Some(id) = arrivals.next_if(|&id| catalog.job(id).submit() == now) {
            match admission.rejection(id, placement.as_ref()) {
                Some(reason) => state.reject(id, reason),
                None => queue.arrived(state.admit(id)),
            }
        }
        let mut examine = || -> Result<(), Fault> {
            Round::hold(&mut state, placement.as_ref(), queue.as_mut())?;
            // The queue has yet to hear what its kills and migrations have changed.
            while state.report_changes(queue.as_mut()) {
                Round::hold(&mut state, placement.as_ref(), queue.as_mut())?;
            }
            Ok(())
        };
        examine().map_err(|fault| policy_error(now, fault))?;
        state.close_instant()?;
        if between(&mut state).is_break() {
            break;
        }
    }
    Ok(state)
}

fn earlier(a: Option<Time>, b: Option<Time>) -> Option<Time> {
    a.zip(b).map(|(a, b)| a.min(b)).or(a).or(b)
}
