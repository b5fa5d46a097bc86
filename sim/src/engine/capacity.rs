//! How fast a policy gets through jobs when it never runs short of them.

use std::ops::ControlFlow;

use crate::catalog::Catalog;
use crate::{Fidelity, Policy, Scenario, Settings, SimError, Time};

/// The means while the backlog was full.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Sustained {
    /// Seconds of run time done in a second, times each job's GPUs.
    pub gpu_work: f64,
    /// The same of the jobs without GPUs, times each one's CPUs.
    pub cpu_work: f64,
    /// The CPUs that jobs held.
    pub cpus_held: f64,
}

/// Lets the next job arrive whenever fewer than `backlog` wait, at job fidelity, until none is left. Arrival times
/// give only the order. The first `warm_up` jobs are not measured, and it is `None` if they do not fill the cluster.
pub fn sustained(
    scenario: &Scenario<'_>,
    policy: Policy,
    backlog: usize,
    warm_up: usize,
) -> Result<Option<Sustained>, SimError> {
    let (horizon, warmup, fidelity) = (Some(Time::INPUT_LIMIT), Time::ZERO, Fidelity::Job);
    let scenario =
        &Scenario { settings: &Settings { horizon, warmup, fidelity, ..scenario.settings.clone() }, ..*scenario };
    let catalog = Catalog::new(scenario, policy.is_pooled())?;
    let mut held_back = catalog.ids();
    held_back.next();
    catalog.ids().skip(1).for_each(|id| catalog.set_submit(id, Time::MAX));

    let measured = scenario.jobs.len().saturating_sub(warm_up);
    let (mut opened, mut closed, mut has_filled) = (None, None, false);
    super::run(&catalog, scenario, policy, |state| {
        let (now, room) = (state.now(), backlog.saturating_sub(state.waiting()));
        let mut totals = || {
            let work = state.work();
            [now.seconds(), work.window_gpu_work, work.window_cpu_work, work.window.cpu_seconds]
        };
        if room > held_back.len() {
            closed = Some(totals());
            return ControlFlow::Break(());
        }
        has_filled |= room == 0;
        if opened.is_none() && held_back.len() <= measured {
            if !has_filled {
                return ControlFlow::Break(());
            }
            opened = Some(totals());
        }
        held_back.by_ref().take(room).for_each(|id| catalog.set_submit(id, now));
        ControlFlow::Continue(())
    })?;
    Ok(opened.zip(closed).filter(|(opened, closed)| closed[0] > opened[0]).map(|(opened, closed)| {
        let rate = |total: usize| (closed[total] - opened[total]) / (closed[0] - opened[0]);
        Sustained { gpu_work: rate(1), cpu_work: rate(2), cpus_held: rate(3) }
    }))
}
