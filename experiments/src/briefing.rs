//! What an experiment will run, said before it does.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rgpusim_files::{InputError, Result};

use crate::Experiment;
use crate::notes::{Notes, Topic, count};
use crate::setup::{Setup, decides_admission, describe_slurm_policy};
use crate::sweep::is_below;

/// The most lines that a run prints on one topic.
const BRIEF_LINES: usize = 8;
const HEADING_WIDTH: usize = 13;

/// What was read, cut and assumed, the offered load, and the jobs that can never run, in the first replication.
#[derive(Debug)]
pub struct Briefing {
    heading: String,
    lines: Vec<(Topic, String)>,
}

/// An axis and its value.
type Label = (String, String);

/// The notes of one point, and its value on each axis that it can differ by.
struct Remarks {
    labels: Vec<Label>,
    notes: Notes,
}

impl Experiment {
    /// Reads and checks every input, and says what it found.
    pub fn briefing(&self) -> Result<Briefing> {
        let shapes_setup = |axis: &str| {
            !is_below(axis, "policy")
                || is_below(axis, "policy.priority")
                || ["policy.kill_at_walltime", "policy.select"].contains(&axis)
        };
        let points = self.distinct_points(|axis| shapes_setup(axis) || decides_admission(axis));
        let remarks: Vec<Result<Remarks>> = points.into_par_iter().map(|index| self.remarks(index)).collect();
        let remarks = remarks.into_iter().collect::<Result<Vec<_>>>()?;
        let first = if self.replications > 1 { "; these notes describe the first" } else { "" };
        let (points, replications) =
            (count(self.sweep.len(), "configuration"), count(self.replications as usize, "replication"));
        Ok(Briefing {
            heading: format!("{}: {points} x {replications}{first}", count(self.runs(), "run")),
            lines: merge(&remarks),
        })
    }

    fn remarks(&self, index: usize) -> Result<Remarks> {
        let point = self.point(index)?;
        let mut setup = Setup::new(self, &point, 0)?;
        let mut notes = std::mem::take(&mut setup.notes);
        describe_slurm_policy(self, &point, &mut notes)?;
        setup.describe_load(&mut notes);
        let policy = self.policy(&point)?;
        setup.describe_warmup(&mut notes);
        if self.replications > 1 {
            setup.describe_replications(&point, &mut notes);
        }
        setup.describe_surprises(&point, &policy, &self.sweep, &mut notes);
        setup.describe_scheduling(&point, &policy, &mut notes);
        setup.describe_kernels(&point, &policy, &mut notes);
        setup
            .describe_rejections(&policy, &point.config.policy.placement, &mut notes)
            .map_err(|cause| InputError::new(&self.name, cause))?;
        Ok(Remarks { labels: point.labels, notes })
    }
}

/// For each axis, the values that some points have, in the order of the sweep.
#[derive(Default)]
struct Extent<'a>(Vec<(&'a str, Vec<&'a str>)>);

impl<'a> Extent<'a> {
    fn add(&mut self, labels: &'a [Label]) {
        self.0.resize_with(labels.len(), Default::default);
        for ((axis, values), label) in self.0.iter_mut().zip(labels) {
            *axis = &label.0;
            if !values.contains(&label.1.as_str()) {
                values.push(&label.1);
            }
        }
    }

    /// `[load 0.5 or 0.7, link fdr] `, for the axes of which this has fewer values than `whole`.
    fn prefix(&self, whole: &Self) -> String {
        // A note that depends on the placement names it.
        let parts = self
            .0
            .iter()
            .zip(&whole.0)
            .filter(|(part, whole)| part.1.len() < whole.1.len() && part.0 != "policy.placement");
        let parts: Vec<String> = parts
            .map(|((axis, values), _)| format!("{} {}", axis.rsplit('.').next().unwrap_or(axis), values.join(" or ")))
            .collect();
        if parts.is_empty() { String::new() } else { format!("[{}] ", parts.join(", ")) }
    }
}

/// Says each note once. One that holds at only some points names their swept values.
fn merge(remarks: &[Remarks]) -> Vec<(Topic, String)> {
    let (mut whole, mut places) = (Extent::default(), BTreeMap::new());
    let mut merged: Vec<(Topic, &str, Extent<'_>)> = Vec::new();
    for Remarks { labels, notes } in remarks {
        whole.add(labels);
        for (topic, text) in &notes.0 {
            let place = *places.entry((topic, text)).or_insert_with(|| {
                merged.push((*topic, text, Extent::default()));
                merged.len() - 1
            });
            merged[place].2.add(labels);
        }
    }
    merged.sort_by_key(|&(topic, ..)| topic);
    merged.into_iter().map(|(topic, text, extent)| (topic, extent.prefix(&whole) + text)).collect()
}

impl Briefing {
    /// Every note, with the source of every constant.
    pub fn full(&self) -> String {
        self.render(usize::MAX, |_| true)
    }

    /// The first notes of each topic, for the terminal of a run.
    pub fn brief(&self) -> String {
        self.render(BRIEF_LINES, |topic| topic != Topic::Source)
    }

    fn render(&self, most_lines: usize, shows: impl Fn(Topic) -> bool) -> String {
        let mut text = format!("{}\n", self.heading);
        for lines in self.lines.chunk_by(|a, b| a.0 == b.0).filter(|lines| shows(lines[0].0)) {
            let topic = lines[0].0;
            let rest =
                (lines.len() > most_lines).then(|| format!("and {} more in notes.txt", lines.len() - most_lines));
            for (index, note) in lines.iter().take(most_lines).map(|(_, note)| note).chain(&rest).enumerate() {
                let mut heading =
                    if index == 0 || topic == Topic::Warning { format!("{}:", topic.heading()) } else { String::new() };
                for line in note.lines() {
                    let line: String =
                        line.chars().map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).collect();
                    text += &format!("{:HEADING_WIDTH$}{line}\n", std::mem::take(&mut heading));
                }
            }
        }
        text
    }
}
