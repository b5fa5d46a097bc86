//! What a reader had to interpret, and how the user is told.

/// Something that a reader had to interpret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Quirk {
    Migration,
    PeerCopy,
    UnknownRoute,
    HostCopy,
    WholeGraph,
    /// Collectives were sized for this many ranks.
    GroupIsWorld(u32),
    LostEvents,
    DriverCalls,
    /// So many events had no time.
    Untimed(usize),
}

impl Quirk {
    pub(super) fn caution(self) -> String {
        match self {
            Self::Migration => "migrations of managed memory count as uploads and downloads".into(),
            Self::PeerCopy => "copies between GPUs count as device copies, which cross no link".into(),
            Self::UnknownRoute => "copies of unknown direction count as device copies, which cross no link".into(),
            Self::HostCopy => "copies from host to host are not GPU work, and are left out".into(),
            Self::WholeGraph => "each CUDA graph counts as one kernel, with any copies and collectives in it; \
                                 record with `--cuda-graph-trace=node` to see them"
                .into(),
            Self::GroupIsWorld(ranks) => format!(
                "collectives take their sizes from `nccl:` annotations, which name no group; all {ranks} ranks are \
                 assumed to take part"
            ),
            Self::DriverCalls => "the program calls CUDA's driver, of whose calls Kineto records little but launches; \
                                  remoting is charged only for the calls that the trace has"
                .into(),
            Self::Untimed(count) => {
                format!("events with a time stamp of zero have no recorded time, and {count} are left out")
            }
            Self::LostEvents => "nvprof lost some records; record with a larger `--device-buffer-size`".into(),
        }
    }
}
