//! A validation as text.

use crate::measure::median;
use rgpusim_files::{csv_cell, printable};
use rgpusim_remoting::Site;
use rgpusim_units::words::aligned;

use super::sequence::Background;
use super::{Comparison, Validation};

impl Comparison {
    /// `local` or `remote`.
    fn site_name(&self) -> &'static str {
        if self.site == Site::Local { "local" } else { "remote" }
    }
}

impl Validation {
    /// The median and the worst error at one site, in a sentence.
    pub fn verdict(&self, site: Site) -> String {
        let at_site = || self.comparisons.iter().filter(|row| row.site == site);
        let Some(worst) = at_site().max_by(|a, b| a.error().abs().total_cmp(&b.error().abs())) else {
            return String::new();
        };
        let median = median(at_site().map(|row| row.error().abs()));
        let (site, error, app) = (worst.site_name(), worst.error().abs(), &worst.app);
        format!("{site}: median error {:.1} %, worst {:.1} % ({app})", 100.0 * median, 100.0 * error)
    }

    /// For the terminal.
    pub fn table(&self) -> String {
        let mut rows =
            vec![["where", "application", "bound by", "cycles", "measured", "predicted", "error"].map(String::from)];
        for row in &self.comparisons {
            let [measured, predicted] = [row.measured(), row.predicted].map(milliseconds);
            let (cycles, error) = (row.cycles.to_string(), format!("{:+.1} %", 100.0 * row.error()));
            rows.push([
                row.site_name().into(),
                printable(&row.app),
                row.bound_by.into(),
                cycles,
                measured,
                predicted,
                error,
            ]);
        }
        let table = aligned(&rows, |column| column < 3).join("\n") + "\n";
        let verdicts: String = self.sites().into_iter().map(|site| self.verdict(site) + "\n").collect();
        format!("{table}\n{verdicts}{}", self.background_table())
    }

    /// Where anything ran.
    pub fn sites(&self) -> Vec<Site> {
        let is_used = |site: &Site| self.comparisons.iter().any(|row| row.site == *site);
        [Site::Remote, Site::Local].into_iter().filter(is_used).collect()
    }

    fn background_table(&self) -> String {
        let row = |row: &Comparison| {
            let Background { local, round_trips, recorded_local, recorded_remote } = row.background?;
            let cells = [local, row.predicted, round_trips, recorded_local, recorded_remote].map(milliseconds);
            Some([&[printable(&row.app)][..], &cells].concat())
        };
        let heads = [
            ["in the model", "on one stream", "on one stream", "on one stream", "as recorded", "as recorded"],
            ["application", "local", "remote", "round trips", "local", "remote"],
        ];
        let rows =
            heads.map(|row| row.map(String::from).to_vec()).into_iter().chain(self.comparisons.iter().filter_map(row));
        let lines = aligned(&Vec::from_iter(rows), |column| column == 0);
        if lines.len() > heads.len() { format!("\n{}\n\n", lines.join("\n")) } else { String::new() }
    }

    /// The same rows, with the range of the repeats.
    pub fn csv(&self) -> String {
        let mut table =
            String::from("site,app,bound_by,clients,cycles,measured_s,fastest_s,slowest_s,predicted_s,error");
        if self.comparisons.iter().any(|row| row.background.is_some()) {
            table += ",local_s,round_trips_s,recorded_local_s,recorded_remote_s";
        }
        for row @ Comparison { bound_by, clients, cycles, predicted, .. } in &self.comparisons {
            let [fastest, slowest] = [f64::min, f64::max].map(|pick| row.repeats.iter().copied().fold(f64::NAN, pick));
            let (site, app, measured, error) = (row.site_name(), csv_cell(&row.app), row.measured(), row.error());
            table += &format!(
                "\n{site},{app},{bound_by},{clients},{cycles},{measured:.6},{fastest:.6},{slowest:.6},{predicted:.6},{error:.4}"
            );
            if let Some(Background { local, round_trips, recorded_local, recorded_remote }) = row.background {
                table += &format!(",{local:.6},{round_trips:.6},{recorded_local:.6},{recorded_remote:.6}");
            }
        }
        table + "\n"
    }
}

fn milliseconds(seconds: f64) -> String {
    format!("{:.1} ms", 1e3 * seconds)
}
