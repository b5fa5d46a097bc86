//! A validation as text.

use rgpusim_calibrate::measure::median;
use rgpusim_files::printable;
use rgpusim_remoting::Site;

use super::sequence::Background;
use super::{Comparison, Validation};
use crate::tables::escaped;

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
        let width = self.comparisons.iter().map(|row| printable(&row.app).chars().count() + 2).fold(19, usize::max);
        let line = |[site, app, bound_by, cycles, measured, predicted, error]: [&str; 7]| {
            format!("{site:<8}{app:<width$}{bound_by:<9}{cycles:>7}{measured:>11}{predicted:>11}{error:>10}\n")
        };
        let mut table = line(["where", "application", "bound by", "cycles", "measured", "predicted", "error"]);
        for row in &self.comparisons {
            let [measured, predicted] = [row.measured(), row.predicted].map(milliseconds);
            let (cycles, error) = (row.cycles.to_string(), format!("{:+.1} %", 100.0 * row.error()));
            table +=
                &line([row.site_name(), &printable(&row.app), row.bound_by, &cycles, &measured, &predicted, &error]);
        }
        let verdicts: String = self.sites().into_iter().map(|site| self.verdict(site) + "\n").collect();
        format!("{table}\n{verdicts}{}", self.background_table(width))
    }

    /// Where anything ran.
    pub fn sites(&self) -> Vec<Site> {
        let is_used = |site: &Site| self.comparisons.iter().any(|row| row.site == *site);
        [Site::Remote, Site::Local].into_iter().filter(is_used).collect()
    }

    fn background_table(&self, width: usize) -> String {
        let line = |app: &str, cells: [String; 5]| {
            format!("{app:<width$}{}\n", cells.map(|cell| format!("{cell:>13}")).concat())
        };
        let row = |row: &Comparison| {
            let Background { local, round_trips, recorded_local, recorded_remote } = row.background?;
            let cells = [local, row.predicted, round_trips, recorded_local, recorded_remote].map(milliseconds);
            Some(line(&printable(&row.app), cells))
        };
        let rows: String = self.comparisons.iter().filter_map(row).collect();
        if rows.is_empty() {
            return rows;
        }
        let groups = format!("{:<width$}{:>39}{:>26}", "in the model", "as run, on one stream", "as recorded");
        let heads = line("application", ["local", "remote", "round trips", "local", "remote"].map(String::from));
        format!("\n{groups}\n{heads}{rows}\n")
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
            let (site, app, measured, error) = (row.site_name(), escaped(&row.app), row.measured(), row.error());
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
