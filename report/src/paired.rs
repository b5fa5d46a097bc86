//! Each series against the baseline, replication by replication, as far as the rules of fairness allow.

use crate::fairness::{Judge, Unfair};
use crate::grouping::{Group, Setting, Study};
use crate::interval::Estimate;
use crate::replay::Miss;
use crate::summary::{Metric, Run};
use crate::words::{distinct, duration};

/// Compared in every setting in which they are defined, after the judged metric.
const MAIN_METRICS: [Metric; 21] = [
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
    Metric::KERNEL_RATE,
    Metric::KERNEL_WAIT,
    Metric::P99_WAIT,
    Metric::GPU_JOBS_TURNAROUND,
    Metric::CPU_JOBS_TURNAROUND,
    Metric::CPU_GOODPUT,
    Metric::USER_FAIRNESS,
];
/// These are over the completed jobs alone.
const OF_COMPLETED: [Metric; 9] = [
    Metric::TURNAROUND,
    Metric::P95_TURNAROUND,
    Metric::WAIT,
    Metric::P95_WAIT,
    Metric::SLOWDOWN,
    Metric::P99_WAIT,
    Metric::GPU_JOBS_TURNAROUND,
    Metric::CPU_JOBS_TURNAROUND,
    Metric::USER_FAIRNESS,
];

/// Why there is no ratio. With any but a zero baseline there is no difference either.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Withheld {
    Unfair(Unfair),
    Undefined,
    ZeroBaseline,
}

impl Withheld {
    /// The reason, and what to change.
    pub(crate) fn with_advice(self) -> String {
        let advice = match self {
            Self::Unfair(Unfair::OtherRejections) => {
                " Leave out `workload.common_jobs`, or try `workload.reshape = true`."
            }
            Self::Unfair(Unfair::KILLED) => " Give the jobs longer walltimes, or leave out `policy.kill_at_walltime`.",
            Self::Unfair(Unfair::NotTheSite(_)) => {
                " The site has rules that the experiment lacks. To take the log only as a list of jobs, set \
             `workload.replay = false`."
            }
            _ => "",
        };
        format!("{}.{advice}", self.reason())
    }

    pub(crate) fn reason(self) -> String {
        match self {
            Self::Unfair(Unfair::OtherWork(what)) => format!("the work was not the same as the baseline's ({what})"),
            Self::Unfair(Unfair::OtherRejections) => "the rejected jobs are not the baseline's".into(),
            Self::Unfair(Unfair::Unsettled) => {
                "the waits have not settled, as the load is near or above the capacity".into()
            }
            Self::Unfair(Unfair::NotTheSite(miss)) => {
                let (whose, replayed, logged) = (miss.whose, duration(miss.replayed), duration(miss.logged));
                format!(
                    "the replay is not the site, as its {whose} wait {replayed} on average where the log's waited {logged}"
                )
            }
            Self::Undefined => "the metric is not defined in every replication".into(),
            Self::ZeroBaseline => "the metric is zero for the baseline".into(),
        }
    }
}

/// Refuses a replay that is far from its log, with the reason and the way out. It takes the replayed and the logged
/// mean wait of all jobs, and of those with GPUs.
pub fn check_replay(waits: [Option<(f64, f64)>; 2]) -> Result<(), String> {
    let miss = Miss::worst(waits).filter(Miss::is_far);
    miss.map_or(Ok(()), |miss| Err(Withheld::Unfair(Unfair::NotTheSite(miss)).with_advice()))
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
        let unfair = match OF_COMPLETED.contains(&metric) {
            true => self.unfairness_of_waits(group).or(self.differs_in_unfinished().then_some(Unfair::UNFINISHED)),
            false => self.unfairness(group),
        };
        unfair.map_or_else(
            || Paired::new(group, self.baseline(), |run| run.get(metric)),
            |why| Paired::withheld(Withheld::Unfair(why)),
        )
    }

    /// The metrics by which the jobs with GPUs and those without fare, if there are both.
    pub(crate) fn kinds_of_job(&self) -> Option<[Metric; 2]> {
        let metrics = match self.judge() {
            Judge::Turnaround | Judge::Makespan => [Metric::GPU_JOBS_TURNAROUND, Metric::CPU_JOBS_TURNAROUND],
            Judge::Goodput | Judge::TotalGoodput => [self.judged_metric(), Metric::CPU_GOODPUT],
            _ => return None,
        };
        metrics.iter().all(|&metric| self.any_positive(metric)).then_some(metrics)
    }

    pub(crate) fn judged(&self, group: &Group) -> Paired {
        self.paired(group, self.judged_metric())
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
            let judged = setting.judged_metric();
            let both = MAIN_METRICS.into_iter().flat_map(|metric| [metric, metric.in_window()]);
            let defined = both.filter(|&metric| setting.runs().any(|run| run.get(metric).is_some()));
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
            [only] => vec![only.estimate(setting.judged_metric()).and_then(Estimate::relative_half_width)],
            _ => setting.rivals().map(|group| setting.judged(group).ratio.ok()?.half_width()).collect(),
        });
        widths.flatten().reduce(f64::max)
    }
}
