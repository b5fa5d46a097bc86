//! A run's outcome as the simulator gives it, with what no table holds.

use rgpusim_sim::{Outcome, simulate};

use crate::Experiment;
use crate::error::{Error, Result};
use crate::setup::Setup;

impl Experiment {
    /// Simulates the first run, and writes nothing.
    pub fn first_outcome(&self) -> Result<Outcome> {
        let point = self.point(0)?;
        let setup = Setup::new(self, &point, 0)?;
        simulate(&setup.scenario(), self.policy(&point)?)
            .map_err(|cause| Error::Simulation { run: self.name.to_string(), cause })
    }
}
