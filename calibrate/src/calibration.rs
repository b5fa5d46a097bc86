//! The calibration file.

use rgpusim_files::{Builtins, Node, Result, builtins};
use rgpusim_sim::{Calibration, PathCosts};
use serde::Deserialize;

use crate::Provenance;

/// The calibrations that come with rgpusim.
pub const CALIBRATIONS: Builtins =
    builtins!("calibration", "calibrations", ["rcuda-k40", "rcuda-a100", "gvirtus-l40s-rdma", "gvirtus-l40s-tcp"]);

/// A calibration and its sources.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CalibrationFile {
    /// Where the costs came from.
    pub provenance: Provenance,
    /// The costs.
    pub calibration: Calibration,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Values {
    local: PathCosts,
    remote: PathCosts,
}

impl CalibrationFile {
    /// Checks and decodes a parsed file.
    pub fn decode(mut file: Node) -> Result<Self> {
        let provenance = Provenance::take_from(&mut file)?;
        let Values { local, remote } = file.decode()?;
        Ok(Self { provenance, calibration: Calibration::new(local, remote) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_built_in_makes_remoting_free() {
        for name in CALIBRATIONS.names() {
            let file = CalibrationFile::decode(Node::parse(CALIBRATIONS.text(name).unwrap()).unwrap()).unwrap();
            let Calibration { local, remote, .. } = file.calibration;
            assert_eq!(file.provenance.name, name);
            assert!(remote.sync_call > local.sync_call && remote.async_call > local.async_call, "{name}");
            assert!(remote.h2d.bandwidth < local.h2d.bandwidth && remote.d2h.bandwidth < local.d2h.bandwidth, "{name}");
        }
    }
}
