//! Each process runs its kernels on the GPU that the scheduler gave it, which only a migration changes.

use std::cmp::Reverse;

use super::process::Process;
use super::{Binding, Milestone, Player};
use crate::catalog::Catalog;
use crate::execution::Context;
use crate::{Fault, GpuId};

pub(in crate::execution) struct Dedicated;

impl Binding for Dedicated {
    const REPLAYS: bool = true;

    fn join(player: &mut Player<Self>, team: u32, _: &mut Context<'_>) {
        player.release(team);
    }

    fn map(player: &mut Player<Self>, id: u32, _: &mut Context<'_>) -> Result<bool, Fault> {
        let process = &mut player.processes[id];
        if process.gpu != process.home.gpu {
            (process.leaving, process.gpu, process.host) = (Some(process.gpu), process.home.gpu, process.home.host);
        }
        Ok(true)
    }

    fn bytes_to_move(process: &Process, catalog: &Catalog, from: GpuId) -> u64 {
        process.request(catalog).memory_on(catalog.cluster(), catalog.cluster().model_of(from))
    }

    fn moved(player: &mut Player<Self>, id: u32, _: GpuId, _: &mut Context<'_>) {
        let team = &mut player.teams[player.processes[id].team];
        team.migrating -= 1;
        player.milestones.extend((team.migrating == 0).then_some(Reverse((Milestone::Migrated, team.job))));
    }
}
