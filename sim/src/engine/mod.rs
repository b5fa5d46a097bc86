//! The event loop.

mod admission;
mod executing;
mod meter;
mod round;
mod state;
mod timeline;

pub use admission::rejections;
pub(crate) use executing::Executing;
pub use executing::Running;
pub use round::Round;

use crate::catalog::Catalog;
use crate::{Fault, Outcome, Policy, Scenario, SimError, Time};
use admission::Admission;
use state::State;

/// A queue that wakes this often on an idle cluster, with nothing left to arrive, is taken to be stuck.
const MAX_IDLE_WAKES: u32 = 1_000_000;

/// Runs a scenario under a policy.
pub fn simulate(scenario: &Scenario<'_>, policy: Policy) -> Result<Outcome, SimError> {
    let Policy { name, mut queue, placement } = policy;
    let catalog = Catalog::new(scenario)?;
    let mut admission = Admission::new(&catalog, scenario.settings);
    let mut state = State::new(&catalog, scenario);
    let mut arrivals = catalog.ids().peekable();
    let horizon = scenario.settings.horizon.unwrap_or(Time::MAX);
    let mut idle_wakes = 0;
    while arrivals.peek().is_some() || state.has_jobs() {
        let policy_error = |at, fault| SimError::Policy { policy: name.clone(), at, fault };
        let next_job_event =
            arrivals.peek().map(|&id| catalog.spec(id).submit).into_iter().chain(state.next_end()).min();
        idle_wakes = if next_job_event.is_some() { 0 } else { idle_wakes + 1 };
        let Some(now) =
            next_job_event.into_iter().chain(state.next_wake()).min().filter(|_| idle_wakes < MAX_IDLE_WAKES)
        else {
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
        state.report_ends(queue.as_mut());
        while let Some(id) = arrivals.next_if(|&id| catalog.spec(id).submit == now) {
            match admission.rejection(catalog.request(id), placement.as_ref()) {
                Some(reason) => state.reject(id, reason),
                None => queue.arrived(state.admit(id)),
            }
        }
        let mut examine = || -> Result<(), Fault> {
            Round::hold(&mut state, placement.as_ref(), queue.as_mut())?;
            // Killed jobs have freed resources that the queue has yet to hear of.
            while state.report_ends(queue.as_mut()) {
                Round::hold(&mut state, placement.as_ref(), queue.as_mut())?;
            }
            Ok(())
        };
        examine().map_err(|fault| policy_error(now, fault))?;
        state.close_instant()?;
    }
    Ok(state.into_outcome())
}
