//! The remote costs of a GPU that was only measured locally.

use std::collections::BTreeSet;

use rgpusim_files::{InputError, Result};
use rgpusim_sim::{Calibration, CopyCost, PathCosts, Rate, Time};

use crate::CalibrationFile;

/// `local` behind the layer of `base`, which adds the same time here as there, and never saves any.
pub(super) fn add_layer(local: &PathCosts, base: &CalibrationFile) -> Result<PathCosts> {
    let Calibration { local: without, remote: with, .. } = &base.calibration;
    let per_call = with.sync_call - without.sync_call;
    if per_call == Time::ZERO {
        let cause = "its `remote.sync_call` is no dearer than the local one, which would make remoting free";
        return Err(InputError::new(format!("the base {}", base.provenance.name), cause));
    }
    Ok(PathCosts {
        sync_call: local.sync_call + per_call,
        async_call: local.async_call + (with.async_call - without.async_call),
        wake_up: local.wake_up,
        h2d: add_to_copy(&local.h2d, &without.h2d, &with.h2d, per_call),
        d2h: add_to_copy(&local.d2h, &without.d2h, &with.d2h, per_call),
    })
}

/// A copy is a call too, so it gains at least `per_call`.
fn add_to_copy(local: &CopyCost, without: &CopyCost, with: &CopyCost, per_call: Time) -> CopyCost {
    let per_byte = |cost: &CopyCost| cost.bandwidth.bytes_per_second().recip();
    let remote_per_byte = per_byte(local) + (per_byte(with) - per_byte(without)).max(0.0);
    let sizes: BTreeSet<_> = [local, with].iter().flat_map(|cost| cost.curve.points()).map(|&(size, _)| size).collect();
    let point = |size| {
        let time = |cost: &CopyCost| Time::from_seconds(cost.seconds(size));
        (size, time(local) + (time(with) - time(without)).max(per_call))
    };
    CopyCost {
        latency: local.latency + (with.latency - without.latency).max(per_call),
        bandwidth: Rate::new(remote_per_byte.recip()).unwrap_or(with.bandwidth),
        curve: sizes.into_iter().map(point).collect::<Vec<_>>().try_into().expect("a set's sizes rise"),
    }
}
