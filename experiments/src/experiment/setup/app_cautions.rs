//! Where a cluster makes a recorded app differ from its recording. A job's run time holds on the cluster's own local
//! GPUs, so whatever slows those makes remoting seem cheaper.

use rgpusim_sim::{App, Calibration};

use crate::notes::percent;

/// The part by which a cycle may grow without a word.
const NOTABLE: f64 = 0.05;

fn growth(cycle: f64, recorded: f64) -> Option<String> {
    (cycle > (1.0 + NOTABLE) * recorded).then(|| percent(cycle - recorded, recorded))
}

/// In a cluster, a program's copies cross the calibration's PCIe link, which may be slower than the recorded one.
pub fn slower_pcie(app: &App, calibration: &Calibration) -> Option<String> {
    let longer = growth(app.local_cycle(calibration), app.program()?.span().seconds())?;
    Some(format!(
        "in a cluster run, the calibration's PCIe link makes its local cycle {longer} longer than was recorded, so \
         remoting seems to cost it less; choose a calibration of a GPU like the recorded one"
    ))
}

/// Likewise for its exchanges, at so many bytes a second.
pub(crate) fn slower_gpu_link(app: &App, calibration: &Calibration, gpu_link: f64) -> Option<String> {
    let cycle = app.overlaps().then(|| app.cycle_in_one_node(calibration, gpu_link))?;
    let longer = growth(cycle, app.local_cycle(calibration))?;
    Some(format!(
        "the link between a node's GPUs makes its cycle {longer} longer than was recorded, so scattering its GPUs seems \
         to cost it less; `cluster.network.gpu_link` sets that rate"
    ))
}
