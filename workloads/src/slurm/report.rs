//! What the reading of a configuration has to say.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::syntax::Place;

#[derive(Default)]
pub(super) struct Report {
    pub(super) assumptions: Vec<String>,
    pub(super) warnings: Vec<String>,
    /// The lines of each cause, so that it is said once.
    placed: BTreeMap<String, Vec<Place>>,
}

impl Report {
    pub(super) fn warn(&mut self, place: &Place, cause: impl Display) {
        self.placed.entry(cause.to_string()).or_default().push(place.clone());
    }

    /// The assumptions and the warnings.
    pub(super) fn finish(self) -> (Vec<String>, Vec<String>) {
        let mut placed: Vec<_> = self.placed.iter().collect();
        placed.sort_by_key(|(_, places)| (places[0].text.name(), places[0].line));
        let placed = placed.into_iter().map(|(cause, places)| format!("{}: {cause}", some_of(places, 2)));
        (self.assumptions, self.warnings.into_iter().chain(placed).collect())
    }
}

/// The first few: `a, b, c and 7 more`.
pub(super) fn some_of(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    rgpusim_units::words::some_of(items, most, ", ")
}
