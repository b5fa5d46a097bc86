//! A loaded image: our own PTX, or a program's fat binary.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::library::Library;

#[derive(Default)]
pub(crate) struct Module {
    /// Handles, by [`plain_name`].
    pub(crate) functions: BTreeMap<String, usize>,
    /// By [`plain_name`].
    pub(crate) variables: BTreeMap<String, Range<usize>>,
    /// Of a fat binary.
    pub(crate) library: Option<Arc<Library>>,
}

/// A mangled name without the parts that nvcc derives from the file, which differ between builds of one source.
pub(crate) fn plain_name(mangled: &str) -> String {
    let (mut plain, mut rest) = (String::new(), mangled);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        plain += &rest[..start];
        let name = rest[start..].trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &rest[start..rest.len() - name.len()];
        let after = digits.parse().ok().and_then(|len: usize| name.get(len..));
        let (kept, next) = match after {
            Some(after) if name.starts_with("_GLOBAL__N_") => ("12_GLOBAL__N_1", after),
            Some(after) if name.starts_with("_INTERNAL_") => ("", after),
            // Of several digits, the first may end the name before, as in `2v136_GLOBAL__N_`.
            _ => rest[start..].split_at(1),
        };
        plain += kept;
        rest = next;
    }
    plain + rest
}
