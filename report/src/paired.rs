//! Each series against the baseline, replication by replication, as far as the rules of fairness allow.

use crate::fairness::Unfair;
use crate::grouping::{Group, Setting, Study};
use crate::interval::Estimate;
use crate::summary::{Metric, Run};
use crate::words::distinct;

/// Compared in every setting in which they are defined, after the judged metric.
const MAIN_METRICS: [Metric; 17] = [
    Metric::TURNAROUND,
    Metric::P95_TURNAROUND,
    Metric::WAIT,
    Metric::P95_WAIT,
    Metric::SLOWDOWN,
    Metric::MAKESPAN,
    Metric::THROUGHPUT,
    Metric::STEADY_THROUGHPUT,
    Metric::GOODPUT,
    Metric::UTILIZATION,
    Metric::STRANDED,
    Metric::REMOTE_SHARE,
    Metric::ENERGY,
    Metric::ENERGY_PER_JOB,
    Metric::WINDOW_ENERGY,
    Metric::KERNEL_RATE,
    Metric::KERNEL_WAIT,
];
/// These are over the completed jobs alone.
const OF_COMPLETED: [Metric; 5] =
    [Metric::TURNAROUND, Metric::P95_TURNAROUND, Metric::WAIT, Metric::P95_WAIT, Metric::SLOWDOWN];

/// Why there is no ratio. With any but a zero baseline there is no difference either.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Withheld {
    Unfair(Unfair),
    Undefined,
    ZeroBaseline,
}

impl Withheld {
    pub(crate) fn reason(self) -> String {
        match self {
            Self::Unfair(Unfair::OtherWork(what)) => format!("the work was not the same as the baseline's ({what})"),
            Self::Unfair(Unfair::OtherRejections) => {
                "the rejected part of the GPU seconds or of the jobs differs from the baseline's by over 5 points"
                    .into()
            }
            Self::Undefined => "the metric is not defined in every replication".into(),
            Self::ZeroBaseline => "the metric is zero for the baseline".into(),
        }
    }
}

/// A series against another.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Paired {
    pub(crate) difference: Option<Estimate>,
    pub(crate) ratio: Result<Estimate, Withheld>,
}

impl Paired {
    pub(crate) fn withheld(why: Withheld) -> Self {
        Self { difference: None, ratio: Err(why) }
    }

    pub(crate) fn new(group: &Group, other: &Group, measure: impl Fn(&Run) -> Option<f64>) -> Self {
        if let Some(why) = group.unfairness(other) {
            return Self::withheld(Withheld::Unfair(why));
        }
        let pairs = group.runs.iter().zip(&other.runs).map(|(one, other)| Some([measure(one)?, measure(other)?]));
        let Some(pairs) = pairs.collect::<Option<Vec<_>>>() else { return Self::withheld(Withheld::Undefined) };
        Self::of(&pairs)
    }

    pub(crate) fn of(pairs: &[[f64; 2]]) -> Self {
        Self {
            difference: Some(Estimate::difference(pairs)),
            ratio: Estimate::ratio(pairs).ok_or(Withheld::ZeroBaseline),
        }
    }

    /// The ratio less one.
    pub(crate) fn change(self) -> Result<Estimate, Withheld> {
        self.ratio.map(Estimate::less_one)
    }

    /// Whether the interval of the difference excludes zero.
    pub(crate) fn is_clear(self) -> bool {
        self.difference.is_some_and(Estimate::excludes_zero)
    }
}

impl Setting {
    /// The series other than the baseline.
    pub(crate) fn rivals(&self) -> impl Iterator<Item = &Group> {
        let baseline = self.baseline().series;
        self.groups.iter().filter(move |group| group.series != baseline)
    }

    /// `group` against the baseline.
    pub(crate) fn paired(&self, group: &Group, metric: Metric) -> Paired {
        if OF_COMPLETED.contains(&metric) && self.differs_in_unfinished() {
            return Paired::withheld(Withheld::Unfair(Unfair::UNFINISHED));
        }
        Paired::new(group, self.baseline(), |run| run.get(metric))
    }

    pub(crate) fn judged(&self, group: &Group) -> Paired {
        self.paired(group, self.judge().metric())
    }
}

/// One metric of one series in one setting: a row of `comparison.csv`.
pub(crate) struct Compared<'a> {
    pub(crate) setting: &'a Setting,
    pub(crate) group: &'a Group,
    pub(crate) metric: Metric,
    pub(crate) judges: bool,
    pub(crate) mean: Option<Estimate>,
    /// `None` for the baseline itself.
    pub(crate) paired: Option<Paired>,
}

impl Study {
    /// By setting, then metric with the judged one first, then series.
    pub(crate) fn compared(&self) -> impl Iterator<Item = Compared<'_>> {
        self.settings.iter().flat_map(|setting| {
            let judged = setting.judge().metric();
            let defined =
                MAIN_METRICS.into_iter().filter(|&metric| setting.runs().any(|run| run.get(metric).is_some()));
            distinct([judged].into_iter().chain(defined)).into_iter().flat_map(move |metric| {
                setting.groups.iter().map(move |group| Compared {
                    setting,
                    group,
                    metric,
                    judges: metric == judged,
                    mean: group.estimate(metric),
                    paired: (group.series != setting.baseline().series).then(|| setting.paired(group, metric)),
                })
            })
        })
    }

    pub(crate) fn widest_half_width(&self) -> Option<f64> {
        let widths = self.settings.iter().flat_map(|setting| match &setting.groups[..] {
            [only] => vec![only.estimate(setting.judge().metric()).and_then(Estimate::relative_half_width)],
            _ => setting.rivals().map(|group| setting.judged(group).ratio.ok()?.half_width()).collect(),
        });
        widths.flatten().reduce(f64::max)
    }
}
