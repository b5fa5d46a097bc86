//! Which counts of GPUs to try. Results are noisy, so one miss does not end the search.

use std::collections::BTreeMap;

/// The coarse pass takes this many steps from the full cluster to the floor.
const STEPS: u32 = 10;
/// It ends after so many misses in a row, as starved clusters are the slowest to simulate.
const COARSE_MISSES: usize = 2;

/// Calls `meets` once for each count that it tries, from `floor` to `full`: in coarse steps down, by bisection below the
/// least that met, and then one by one until `patience` in a row miss.
pub(super) fn search<E>(
    floor: u32,
    full: u32,
    patience: u32,
    mut meets: impl FnMut(u32) -> Result<bool, E>,
) -> Result<(), E> {
    let mut known = BTreeMap::new();
    let mut ask = |gpus: u32| match known.get(&gpus) {
        Some(&met) => Ok(met),
        None => meets(gpus).inspect(|&met| _ = known.insert(gpus, met)),
    };
    let step = (full - floor).div_ceil(STEPS).max(1);
    let (mut best, mut misses) = (None, Vec::new());
    for gpus in (floor + 1..=full).rev().step_by(step as usize).chain([floor]) {
        if ask(gpus)? {
            (best, misses) = (Some(gpus), Vec::new());
        } else {
            misses.push(gpus);
        }
        if misses.len() == COARSE_MISSES {
            break;
        }
    }
    let mut best = best.unwrap_or(full);
    let mut miss = misses.into_iter().find(|&miss| miss < best).unwrap_or(best);
    while miss + 1 < best {
        let middle = miss.midpoint(best);
        *(if ask(middle)? { &mut best } else { &mut miss }) = middle;
    }
    for gpus in (floor..best).rev() {
        if best - gpus > patience {
            break;
        }
        best = if ask(gpus)? { gpus } else { best };
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The least count that was tried and met, and how many were tried.
    fn least(floor: u32, full: u32, meets: impl Fn(u32) -> bool) -> (Option<u32>, usize) {
        let mut tried = Vec::new();
        let ask = |gpus| {
            assert!((floor..=full).contains(&gpus) && !tried.contains(&gpus));
            tried.push(gpus);
            Ok::<_, ()>(meets(gpus))
        };
        search(floor, full, 3, ask).unwrap();
        (tried.iter().copied().filter(|&gpus| meets(gpus)).min(), tried.len())
    }

    #[test]
    fn any_threshold_is_found_in_few_trials() {
        for (floor, full) in [(1, 1), (1, 7), (8, 300)] {
            for needed in 0..=full + 1 {
                let (found, trials) = least(floor, full, |gpus| gpus >= needed);
                assert_eq!(found, (needed <= full).then_some(needed.max(floor)));
                assert!(trials <= 11 + 5 + 3);
            }
        }
    }

    #[test]
    fn two_misses_above_the_answer_do_not_hide_it() {
        for gap in 41..99 {
            assert_eq!(least(1, 100, |gpus| gpus >= 40 && gpus != gap && gpus != gap + 1).0, Some(40));
        }
    }
}
