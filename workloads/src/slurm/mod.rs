//! A Slurm site's configuration: slurm.conf, and gres.conf and topology.conf beside it. It follows Slurm 22.05.

mod gres;
mod hostlist;
mod machine;
mod nodes;
mod partitions;
mod scheduler;
mod sections;
mod source;
mod syntax;
mod values;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use rgpusim_files::{InputError, Node, Result};
use rgpusim_sim::Partition;

use crate::NodeRow;
pub use hostlist::expand_hosts;
use nodes::Nodes;
use sections::Sections;
use source::Source;
use syntax::Place;

/// The cluster and the scheduler that a slurm.conf describes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SlurmConf {
    /// The nodes that take jobs, in Slurm's order.
    pub nodes: Vec<NodeRow>,
    /// The partitions, without their nodes: each node lists those that it is in.
    pub partitions: Vec<Partition>,
    /// The dotted keys of an experiment that it gives a value.
    pub defaults: Vec<(String, Node)>,
    /// Every file that was read.
    pub files: Vec<PathBuf>,
    /// What the files leave open, and what was taken.
    pub assumptions: Vec<String>,
    /// Where the files disagree, and where the simulation departs from them.
    pub warnings: Vec<String>,
    /// The line of each origin of a node.
    lines: Vec<Place>,
}

impl SlurmConf {
    /// The keys and tables that hold all of [`SlurmConf::defaults`].
    pub const KEYS: [&str; 5] =
        ["policy.queue", "policy.select", "policy.backfill", "policy.priority", "cluster.network.topology"];

    /// Reads a slurm.conf, the files that it includes, and those beside it.
    pub fn read(path: &Path) -> Result<Self> {
        let (mut source, mut report) = (Source::default(), Report::default());
        let sections = Sections::new(source.read(path, &mut report)?)?;
        let lines: Vec<Place> = sections.nodes.iter().map(|line| line.head().place.clone()).collect();
        let top = lines.first().ok_or_else(|| InputError::new(path.display(), "no `NodeName` line defines a node"))?;
        let mut nodes = Nodes::new(&sections, &mut report)?;
        let partitions = partitions::read(&sections, &mut nodes)?;
        let defaults = scheduler::defaults(&sections.cluster, top)?;
        let nodes: Vec<_> =
            nodes.rows.into_iter().zip(nodes.is_up).filter_map(|(row, is_up)| is_up.then_some(row)).collect();
        if nodes.is_empty() {
            return Err(InputError::new(path.display(), "every node is down, drained or future"));
        }
        let Report { assumptions, warnings } = report;
        Ok(Self { nodes, partitions, defaults, files: source.files, assumptions, warnings, lines })
    }

    /// A fault of one of its nodes, at that node's line.
    pub fn error(&self, node: &NodeRow, cause: impl Display) -> InputError {
        self.lines[node.origin].error(cause)
    }
}

#[derive(Default)]
struct Report {
    assumptions: Vec<String>,
    warnings: Vec<String>,
}

impl Report {
    fn warn(&mut self, place: &Place, cause: impl Display) {
        self.warnings.push(format!("{place}: {cause}"));
    }
}

/// `a, b, c, d, e and 7 more`.
fn some_of(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(5).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
