//! The link file.

use rgpusim_files::{Builtins, Node, Result, builtins};
use rgpusim_sim::{Rate, Time};
use serde::Deserialize;

use crate::Provenance;

/// The links that come with rgpusim, slowest first.
pub const LINKS: Builtins = builtins!("link", "links", ["ethernet", "roce-25", "qdr", "fdr", "edr", "hdr", "ndr"]);

/// A link and its sources.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LinkFile {
    /// Where the figures came from.
    pub provenance: Provenance,
    /// The payload rate in each direction.
    pub bandwidth: Rate,
    /// One way, between two nodes.
    pub latency: Time,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Values {
    bandwidth: Rate,
    latency: Time,
}

impl LinkFile {
    /// Checks and decodes a parsed file.
    pub fn decode(mut file: Node) -> Result<Self> {
        let provenance = Provenance::take_from(&mut file)?;
        let Values { bandwidth, latency } = file.decode()?;
        Ok(Self { provenance, bandwidth, latency })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_built_in_carries_most_of_its_nominal_rate_and_no_more() {
        let nominal_gbits = [1.0, 25.0, 40.0, 56.0, 100.0, 200.0, 400.0];
        assert_eq!(LINKS.names().count(), nominal_gbits.len());
        for (name, nominal) in LINKS.names().zip(nominal_gbits) {
            let link = LinkFile::decode(Node::parse(LINKS.text(name).unwrap()).unwrap()).unwrap();
            assert_eq!(link.provenance.name, name);
            assert!((0.6..1.0).contains(&(link.bandwidth.bytes_per_second() * 8e-9 / nominal)), "{name}");
        }
    }
}
