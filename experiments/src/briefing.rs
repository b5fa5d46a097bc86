//! What an experiment will run, said before it does.

use rayon::prelude::*;
use rgpusim_files::{InputError, Result};

use crate::Experiment;
use crate::notes::{Notes, Topic, count};
use crate::setup::{Setup, decides_admission};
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
        let shapes_setup = |axis: &str| !is_below(axis, "policy");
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
        setup.describe_load(&mut notes);
        setup
            .describe_rejections(&self.policy(&point)?, &point.config.policy.placement, &mut notes)
            .map_err(|cause| InputError::new(&self.name, cause))?;
        Ok(Remarks { labels: point.labels, notes })
    }
}

/// Says each note once. One that holds at only some points names the swept values that those have in common.
fn merge(remarks: &[Remarks]) -> Vec<(Topic, String)> {
    let mut places = std::collections::BTreeMap::new();
    let mut merged: Vec<(Topic, &str, Vec<&Label>)> = Vec::new();
    let varies = |(axis, label): &Label| {
        axis != "policy.placement"
            && remarks.iter().any(|other| other.labels.iter().any(|theirs| theirs.0 == *axis && theirs.1 != *label))
    };
    for Remarks { labels, notes } in remarks {
        for (topic, text) in &notes.0 {
            let place = *places.entry((topic, text)).or_insert_with(|| {
                merged.push((*topic, text, labels.iter().filter(|label| varies(label)).collect()));
                merged.len() - 1
            });
            merged[place].2.retain(|label| labels.contains(label));
        }
    }
    merged.sort_by_key(|&(topic, ..)| topic);
    let line = |(topic, text, common): (Topic, &str, Vec<&Label>)| {
        let common: Vec<String> =
            common.iter().map(|(axis, label)| format!("{} {label}", axis.rsplit('.').next().unwrap_or(axis))).collect();
        (topic, if common.is_empty() { text.to_owned() } else { format!("[{}] {text}", common.join(", ")) })
    };
    merged.into_iter().map(line).collect()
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
