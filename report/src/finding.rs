//! The result in one sentence. It claims no more than the intervals show, and keeps sharing apart from remoting.

use crate::grouping::{Group, Setting, Study};
use crate::interval::NoInterval;
use crate::paired::Paired;
use crate::summary::{Access, Metric};
use crate::words::{change, change_within, fine_percent};

/// Of the best series in the busiest setting, which is chosen before any result is seen.
pub(crate) fn of(study: &Study) -> String {
    let setting = study.busiest();
    let place = match study.settings.len() {
        1 => String::new(),
        _ => format!("At {}, ", study.assignments(setting).join(", ")),
    };
    let (judge, baseline) = (setting.judge(), study.label(setting.baseline()));
    let changes = setting.rivals().filter_map(|group| Some((group, setting.judged(group).change().ok()?)));
    let best = changes.max_by(|a, b| {
        judge.gain(a.1.value).total_cmp(&judge.gain(b.1.value)).then(study.label(b.0).cmp(study.label(a.0)))
    });
    let Some((group, change)) = best else { return format!("{place}{}.", without_ratio(study, setting)) };
    let (label, metric, words) = (study.label(group), judge.name(), change_within(change));
    let verb = if judge.gain(change.value) > 0.0 { "improves" } else { "worsens" };
    let paired = setting.judged(group);
    let claim = match paired.difference.and_then(|difference| difference.interval.err()) {
        _ if paired.is_clear() => format!("{label} {verb} {metric} against {baseline}: {words}"),
        None => format!("{label} shows no clear difference from {baseline} in {metric}: {words}"),
        Some(NoInterval::OneRun) => {
            format!("{label} differs from {baseline} in {metric} by {words} in a single run, which gives no interval")
        }
        Some(_) => {
            format!("{label} differs from {baseline} in {metric} by the same amount in every replication: {words}")
        }
    };
    let clauses = [
        Some(claim),
        kinds(setting, group),
        sharing(study, setting, group),
        elsewhere(study, group.series),
        range(study, setting, group.series),
    ];
    format!("{place}{}.", clauses.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

fn without_ratio(study: &Study, setting: &Setting) -> String {
    let (judge, baseline) = (setting.judge(), study.label(setting.baseline()));
    if let Some(why) = setting.rivals().find_map(|group| setting.judged(group).ratio.err()) {
        return format!("{baseline} cannot be compared with the other series in {}: {}", judge.name(), why.reason());
    }
    let Some(mean) = setting.baseline().estimate(setting.judged_metric()) else {
        return format!("{baseline} has no {}, and is compared with nothing", judge.name());
    };
    let within = mean.relative_half_width().map(|half| format!(" ± {}", fine_percent(half))).unwrap_or_default();
    format!("{baseline} has a {} of {}{within}, and is compared with nothing", judge.name(), judge.in_words(mean.value))
}

/// How the jobs with GPUs and those without fare.
fn kinds(setting: &Setting, group: &Group) -> Option<String> {
    let metrics = setting.kinds_of_job()?;
    let [gpu_jobs, cpu_jobs] = metrics.map(|metric| setting.paired(group, metric).change().ok().map(change_within));
    Some(match metrics[1] {
        Metric::CPU_GOODPUT => format!("the goodput of jobs without GPUs changes by {}", cpu_jobs?),
        _ => format!("turnaround changes by {} for jobs with GPUs and by {} for those without", gpu_jobs?, cpu_jobs?),
    })
}

/// What of the change is due to sharing, where `group` adds both that and remoting to the baseline.
fn sharing(study: &Study, setting: &Setting, group: &Group) -> Option<String> {
    let baseline = setting.baseline();
    if baseline.access() != Access::Local {
        return None;
    }
    if !matches!(group.access(), Access::RemoteShared | Access::Pool) {
        let is_sharing = group.access() == Access::LocalShared && differ_in_placement_alone(group, baseline);
        return is_sharing.then(|| "that is sharing alone, with no remote GPU".into());
    }
    let is_twin = |other: &&Group| {
        other.access() == Access::LocalShared
            && [group, baseline].iter().all(|one| differ_in_placement_alone(other, one))
    };
    let twin = setting.groups.iter().find(is_twin);
    let metric = setting.judged_metric();
    let parts = twin.and_then(|twin| {
        let [sharing, remoting] = [(twin, baseline), (group, twin)]
            .map(|(one, other)| Paired::new(one, other, |run| run.get(metric)).change());
        let (sharing, remoting) = (change_within(sharing.ok()?), change_within(remoting.ok()?));
        Some(format!("sharing alone ({}) gives {sharing}, and remoting on top of it {remoting}", study.label(twin)))
    });
    Some(
        parts.unwrap_or_else(|| {
            "that mixes sharing with remoting, which only a comparable gres-shared would part".into()
        }),
    )
}

/// A variant can change anything, so it counts only if it has just its placement's name.
fn differ_in_placement_alone(one: &Group, other: &Group) -> bool {
    let mut values = one.runs[0].swept.iter().zip(&other.runs[0].swept);
    values.all(|(ours, theirs)| ours == theirs || (ours == one.placement() && theirs == other.placement()))
}

/// Settings can be equally busy, and the one named must not hide the others.
fn range(study: &Study, named: &Setting, series: usize) -> Option<String> {
    let alike = study.settings.iter().filter(|setting| setting.judge() == named.judge());
    let of = |setting: &Setting| {
        Some(setting.judged(setting.rivals().find(|group| group.series == series)?).change().ok()?.value)
    };
    let changes: Vec<f64> = alike.filter_map(of).collect();
    let [low, high] = [f64::min, f64::max].map(|end| changes.iter().copied().reduce(end).map(change));
    (low != high).then_some(format!(
        "where {} judges, its change runs from {} to {}",
        named.judge().name(),
        low?,
        high?
    ))
}

/// So that one setting does not speak for all.
fn elsewhere(study: &Study, series: usize) -> Option<String> {
    let gain = |setting: &Setting| {
        let paired = setting.judged(setting.rivals().find(|group| group.series == series)?);
        paired.difference.filter(|_| paired.is_clear()).map(|difference| setting.judge().gain(difference.value))
    };
    let gains: Vec<f64> = study.settings.iter().filter_map(gain).collect();
    let (better, all) = (gains.iter().filter(|&&gain| gain > 0.0).count(), study.settings.len());
    (all > 1 && study.widest_half_width().is_some()).then(|| {
        format!("of the {all} settings it is clearly better in {better} and worse in {}", gains.len() - better)
    })
}
