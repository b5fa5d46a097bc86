//! What a user must know before trusting a fit.

use rgpusim_remoting::{Direction, Memory};
use rgpusim_sim::Bytes;

use super::benchmark::{SIZES, STREAMS};
use super::robust::{median, spread};
use super::{Operation, Probe, Route, Samples};
use crate::spelling;

/// The distance between the quartiles, over the median, from which samples are noisy.
const NOISY: f64 = 0.25;
/// The error from which a fit is poor, or two things that the model takes as equal are not.
const POOR: f64 = 0.2;
/// Smaller differences, in seconds, matter to no application.
const NEGLIGIBLE: f64 = 1e-6;

const DIRECTIONS: [Direction; 2] = [Direction::Upload, Direction::Download];

/// The stand-in's local copies are those of the CPU's caches, and never fit.
pub(super) fn warnings(samples: &Samples, is_stand_in: bool) -> Vec<String> {
    let routes = &[Route::Local, Route::Remote, Route::Wire][usize::from(is_stand_in)..];
    let found = [noise(samples, routes), misfit(samples, routes), missing_sizes(samples), uneven_sharing(samples)];
    found.into_iter().flatten().chain(lopsided_wire(samples)).chain(unfilled_wire(samples)).collect()
}

/// Those that concern the bare wire alone.
pub(super) fn wire_warnings(samples: &Samples) -> Vec<String> {
    [noise(samples, &[Route::Wire]), misfit(samples, &[Route::Wire]), lopsided_wire(samples), unfilled_wire(samples)]
        .into_iter()
        .flatten()
        .collect()
}

fn name(probe: &Probe) -> String {
    format!("{} {}", probe.route.key(), probe.operation.key())
}

fn size(bytes: usize) -> String {
    spelling::size(Bytes::new(bytes as u64))
}

fn noise(samples: &Samples, routes: &[Route]) -> Option<String> {
    let relative = |probe: &Probe| {
        Some(spread(&probe.seconds)).filter(|&spread| spread > NEGLIGIBLE).unwrap_or(0.0) / probe.median()
    };
    let mut noisy = Vec::new();
    for &route in routes {
        let calls = [Operation::SyncCall, Operation::Launch].map(|call| samples.alone(route, call).collect::<Vec<_>>());
        for probes in
            calls.into_iter().chain(DIRECTIONS.map(|direction| samples.large_copies(route, direction, Memory::Pinned)))
        {
            let noise = median(probes.iter().map(|probe| relative(probe)));
            if noise > NOISY {
                noisy.push(format!("{} {:.0} %", name(probes[0]), 100.0 * noise));
            }
        }
    }
    (!noisy.is_empty()).then(|| {
        format!(
            "noisy samples, by the distance between their quartiles: {}. Measure on idle machines, and pin each end \
             to cores of its own with `taskset`",
            noisy.join(", ")
        )
    })
}

/// The model follows the curve where there is one, so a poor line puts only the rate beyond it in doubt.
fn misfit(samples: &Samples, routes: &[Route]) -> Option<String> {
    let worst = |route, direction| {
        let rate = samples.rate(route, direction, Memory::Pinned)?.bytes_per_second();
        let probes = samples.large_copies(route, direction, Memory::Pinned);
        let setup = median(probes.iter().map(|probe| probe.median() - probe.bytes as f64 / rate)).max(0.0);
        let errors =
            probes.into_iter().map(|probe| (probe, (setup + probe.bytes as f64 / rate) / probe.median() - 1.0));
        let (probe, error) = errors.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
        (error.abs() > POOR).then(|| format!("{} {:+.0} % at {}", name(probe), 100.0 * error, size(probe.bytes)))
    };
    let misses: Vec<_> = routes.iter().flat_map(|&route| DIRECTIONS.map(|way| worst(route, way))).flatten().collect();
    (!misses.is_empty()).then(|| {
        format!(
            "poor fit: no one rate describes the large copies, as when a cache speeds some sizes up. The fitted line \
             is off by {}. Within the measured sizes the model follows the curve, and not the line",
            misses.join(", ")
        )
    })
}

fn missing_sizes(samples: &Samples) -> Option<String> {
    let largest = samples.alone(Route::Remote, Operation::Copy(Direction::Upload, Memory::Pinned)).last()?.bytes;
    (largest < SIZES[SIZES.len() - 1]).then(|| {
        format!(
            "remote copies stop at {}, to keep within the run's time and the server's memory limit; larger ones \
             are taken to go at the fitted rate",
            size(largest)
        )
    })
}

fn lopsided_wire(samples: &Samples) -> Option<String> {
    let [up, down] = DIRECTIONS.map(|direction| samples.capacity(direction));
    let (up, down) = (up?, down?);
    ((up.bytes_per_second() / down.bytes_per_second()).ln().abs() > POOR).then(|| {
        let (up, down) = (spelling::rate(up), spelling::rate(down));
        format!("the bare wire carries {up} to the server and {down} back; the file gives the slower")
    })
}

fn unfilled_wire(samples: &Samples) -> Option<String> {
    let gain = |direction| {
        Some(
            samples.rate_of_streams(direction)?.bytes_per_second()
                / samples.rate(Route::Wire, direction, Memory::Pinned)?.bytes_per_second(),
        )
    };
    let gain = gain(Direction::Upload)?.min(gain(Direction::Download)?);
    (gain > (1.0 - POOR) * STREAMS as f64).then(|| {
        format!("{STREAMS} connections carry {gain:.1} times what one does, so more may carry more; `import link` reads perftest's figure")
    })
}

fn uneven_sharing(samples: &Samples) -> Option<String> {
    let &(clients, slowdown) = samples.slowdowns(Route::Local, Operation::Kernel).last()?;
    ((slowdown / clients as f64 - 1.0).abs() > POOR).then(|| {
        format!(
            "with {clients} clients a kernel took {slowdown:.1} times as long, and the model takes it to be {clients}"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::super::fit::tests::ideal;
    use super::*;

    fn warnings_of(samples: &Samples) -> String {
        warnings(samples, false).join("\n")
    }

    #[test]
    fn clean_samples_get_no_warning() {
        assert_eq!(warnings_of(&ideal(1e9, |time, _| time)), "");
    }

    #[test]
    fn scattered_samples_are_called_noisy() {
        // 1, 1.5, 2, 2.5 and 3 times the true time: the quartiles are half the median apart.
        let text = warnings_of(&ideal(1e9, |time, repeat| time * (1.0 + 0.5 * repeat as f64)));
        assert!(text.contains("remote sync_call 50 %") && text.contains("wire d2h 50 %"), "{text}");
    }

    #[test]
    fn a_largest_copy_off_the_line_is_a_poor_fit() {
        let text = warnings_of(&ideal(1e9, |time, _| if time > 0.2 { 2.0 * time } else { time }));
        assert!(text.contains("remote h2d -50 % at 256 MiB"), "{text}");
    }

    #[test]
    fn kernels_that_run_side_by_side_are_pointed_out() {
        let mut samples = ideal(1e9, |time, _| time);
        for (sharers, time) in [(1, 0.01), (4, 0.011)] {
            let (route, operation) = (Route::Local, Operation::Kernel);
            samples.add(Probe { route, operation, bytes: 0, sharers: Some(sharers), seconds: vec![time] });
        }
        assert!(warnings_of(&samples).contains("with 4 clients a kernel took 1.1 times as long"));
    }
}
