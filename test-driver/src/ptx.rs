//! Recognises our own kernels in PTX text, by their names and parameters.

use crate::library::{Body, Function, Parameter};

/// `None` for any other text.
pub(crate) fn kernels(text: &str) -> Option<Vec<(String, Function)>> {
    let code = text.lines().filter_map(|line| line.split("//").next()).collect::<Vec<_>>().join(" ");
    // The driver's compiler takes only ASCII.
    let is_ptx = text.is_ascii() && code.trim_start().starts_with(".version");
    let kernels: Vec<_> = code.split(".visible .entry").skip(1).map(kernel).collect::<Option<_>>()?;
    (is_ptx && !kernels.is_empty()).then_some(kernels)
}

fn kernel(entry: &str) -> Option<(String, Function)> {
    let (name, rest) = entry.split_once('(')?;
    let declared = rest.split_once(')')?.0.split(".param").skip(1);
    let types: Vec<_> = declared.filter_map(|parameter| parameter.split_whitespace().next()).collect();
    let (body, layout): (_, &[_]) = match (name.trim(), types.as_slice()) {
        ("empty", []) => (Body::Empty, &[]),
        ("work", [".u64"]) => (Body::Work, &[(0, 8)]),
        ("scramble", [".u64", ".u64", ".u32"]) => (Body::Scramble, &[(0, 8), (8, 8), (16, 4)]),
        _ => return None,
    };
    let parameters = layout.iter().map(|&(offset, size)| Parameter { offset, size }).collect();
    Some((name.trim().to_owned(), Function::new(body, parameters)))
}
