//! Suggestions for misspelt names.

/// The message for a name that is not among `known`: the nearest one if any is near, else the list.
pub fn unknown<S: AsRef<str>>(kind: &str, name: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    let lower = name.to_lowercase();
    let nearest = known
        .iter()
        .map(|option| (strsim::damerau_levenshtein(&lower, &option.as_ref().to_lowercase()), option.as_ref()))
        .filter(|&(distance, option)| distance <= option.len().div_ceil(3))
        .min_by_key(|&(distance, _)| distance);
    let list: Vec<String> = known.iter().map(|option| format!("`{}`", option.as_ref())).collect();
    match nearest {
        Some((_, option)) => format!("unknown {kind} `{name}`; did you mean `{option}`?"),
        None if list.is_empty() => format!("unknown {kind} `{name}`"),
        None => format!("unknown {kind} `{name}`; the choices are {}", list.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::unknown;

    #[test]
    fn a_near_name_is_suggested_and_a_far_one_gets_the_list() {
        assert_eq!(unknown("queue", "ESAY", ["fifo", "easy"]), "unknown queue `ESAY`; did you mean `easy`?");
        assert_eq!(
            unknown("queue", "lottery", ["fifo", "easy"]),
            "unknown queue `lottery`; the choices are `fifo`, `easy`"
        );
    }
}
