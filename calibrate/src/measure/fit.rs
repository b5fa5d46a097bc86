//! From samples to costs.

use rgpusim_remoting::{Direction, Error, Memory, Result};
use rgpusim_sim::{Bytes, Calibration, CopyCost, PathCosts, Rate, Time};

use super::robust::median;
use super::{Operation, Probe, Route, Samples};
use crate::Wire;

/// A latency is the time of the copies up to this size.
const SMALL: usize = 256;

fn rate(samples: &Samples, route: Route, direction: Direction) -> Result<Rate> {
    samples.rate(route, direction, Memory::Pinned).ok_or_else(|| {
        let cause = if samples.large_copies(route, direction, Memory::Pinned).len() < 2 {
            "were too slow to reach the sizes that a rate needs; try again without `--quick`, or on a faster link"
        } else {
            "did not take longer with size, so no rate fits them; measure again when the machines are idle"
        };
        Error::Wrong(format!("the {} copies {cause}", route.key()))
    })
}

pub(super) fn wire(samples: &Samples) -> Result<Wire> {
    let [up, down] = [Direction::Upload, Direction::Download].map(|direction| rate(samples, Route::Wire, direction));
    let capacity = |direction, one| samples.capacity(direction).unwrap_or(one);
    let (up, down) = (capacity(Direction::Upload, up?), capacity(Direction::Download, down?));
    let round_trip = samples.call(Route::Wire, Operation::SyncCall);
    let behind = |way| samples.alone(Route::Wire, Operation::CallBehind(way)).next().map_or(round_trip, Probe::median);
    let [behind_up, behind_down] = [Direction::Upload, Direction::Download].map(behind);
    Ok(Wire {
        bandwidth: if up < down { up } else { down },
        latency: Time::from_seconds(round_trip / 2.0),
        queueing: Time::from_seconds((behind_up.midpoint(behind_down) - round_trip).max(0.0)),
    })
}

pub(super) fn calibration(samples: &Samples) -> Result<Calibration> {
    let local = path(samples, Route::Local, None)?;
    let remote = path(samples, Route::Remote, Some(&local))?;
    Ok(Calibration::new(local, remote))
}

fn small_copy(samples: &Samples, route: Route, direction: Direction) -> f64 {
    let probes = samples.alone(route, Operation::Copy(direction, Memory::Pinned));
    median(probes.filter(|probe| probe.bytes <= SMALL).map(Probe::median))
}

/// The remote path, given the `local` one, has the wire's round trip taken out. A difference of two noisy times can be
/// too small, so nothing is put below the local cost that it contains, nor a copy below a blocking call.
fn path(samples: &Samples, route: Route, local: Option<&PathCosts>) -> Result<PathCosts> {
    let net = |seconds: f64, round_trip: f64, floor: Option<Time>| {
        floor
            .map_or(Time::from_seconds(seconds), |floor| Time::from_seconds((seconds - round_trip).max(0.0)).max(floor))
    };
    let [call, round_trip] = [route, Route::Wire].map(|route| samples.call(route, Operation::SyncCall));
    let sync_call = net(call, round_trip, local.map(|local| local.sync_call));
    let [async_call, spaced] =
        [Operation::Launch, Operation::SpacedLaunch].map(|launch| Time::from_seconds(samples.call(route, launch)));
    let copy = |direction, local: Option<&CopyCost>| {
        // The round trip as it was while the small copies, to which it matters, were timed.
        let round_trip = small_copy(samples, Route::Wire, direction);
        let point = |probe: &Probe| {
            let size = Bytes::new(probe.bytes as u64);
            let floor = local.map(|local| Time::from_seconds(local.seconds(size)).max(sync_call));
            (size, net(probe.median(), round_trip, floor))
        };
        let points: Vec<_> = samples.alone(route, Operation::Copy(direction, Memory::Pinned)).map(point).collect();
        Ok::<_, Error>(CopyCost {
            latency: net(
                small_copy(samples, route, direction),
                round_trip,
                local.map(|local| local.latency.max(sync_call)),
            ),
            bandwidth: rate(samples, route, direction)?,
            curve: points.try_into().map_err(Error::Wrong)?,
        })
    };
    Ok(PathCosts {
        sync_call,
        async_call,
        wake_up: spaced - async_call,
        h2d: copy(Direction::Upload, local.map(|local| &local.h2d))?,
        d2h: copy(Direction::Download, local.map(|local| &local.d2h))?,
    })
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;

    use super::super::benchmark::SIZES;
    use super::*;

    /// Five repeats of everything on a wire of 40 us there and back. `disturb` gets each true time and its repeat.
    pub(in crate::measure) fn ideal(wire_rate: f64, mut disturb: impl FnMut(f64, usize) -> f64) -> Samples {
        let mut samples = Samples::default();
        let routes =
            [(Route::Local, 2e-6, 2e10), (Route::Remote, 47e-6, 0.98 * wire_rate), (Route::Wire, 40e-6, wire_rate)];
        for (route, call, rate) in routes {
            let mut add = |operation, bytes, time: f64| {
                let seconds = (0..5).map(|repeat| disturb(time, repeat)).collect();
                samples.add(Probe { route, operation, bytes, sharers: None, seconds });
            };
            add(Operation::SyncCall, 0, call);
            add(Operation::CallBehind(Direction::Upload), 0, call + 1e-3);
            add(Operation::CallBehind(Direction::Download), 0, call + 3e-3);
            add(Operation::Launch, 0, 3e-6);
            add(Operation::SpacedLaunch, 0, 8e-6);
            for (bytes, direction) in
                SIZES.into_iter().flat_map(|size| [(size, Direction::Upload), (size, Direction::Download)])
            {
                add(
                    Operation::Copy(direction, Memory::Pinned),
                    bytes,
                    call + if route == Route::Wire { 0.0 } else { 5e-6 } + bytes as f64 / rate,
                );
            }
        }
        samples
    }

    #[test]
    fn the_wire_is_taken_out_of_what_waits_and_left_in_what_does_not() {
        let samples = ideal(1e10, |time, _| time);
        let Calibration { local, remote, .. } = calibration(&samples).unwrap();
        assert_eq!(wire(&samples).unwrap().latency.nanos(), 20_000);
        assert_eq!(wire(&samples).unwrap().queueing.nanos(), 2_000_000);
        assert_eq!(
            [local.sync_call, remote.sync_call, remote.async_call, remote.wake_up].map(Time::nanos),
            [2000, 7000, 3000, 5000]
        );
        assert_eq!(remote.d2h.latency.nanos(), 12_000);
        assert!((remote.h2d.seconds(Bytes::new(9_800_000)) - 1012e-6).abs() < 1e-8);
    }

    #[test]
    fn the_wire_carries_what_several_connections_do() {
        let bandwidth = |seconds: f64| {
            let mut samples = ideal(1e9, |time, _| time);
            for operation in [Direction::Upload, Direction::Download].map(Operation::Streams) {
                samples.add(Probe {
                    route: Route::Wire,
                    operation,
                    bytes: 100_000_000,
                    sharers: Some(4),
                    seconds: vec![seconds],
                });
            }
            (wire(&samples).unwrap().bandwidth.bytes_per_second() / 1e6).round()
        };
        // Four times 100 MB in 0.16 s is 2.5 GB/s. In 0.39 or 0.5 s they do no better than one.
        assert_eq!([0.16, 0.39, 0.5].map(bandwidth), [2500.0, 1000.0, 1000.0]);
    }

    #[test]
    fn a_remote_copy_costs_at_least_a_blocking_call() {
        // The small remote copies, of 52 us, come out as fast as the bare wire's, and the local ones below 7 us.
        let samples = ideal(1e10, |time, _| match time {
            51.9e-6..53e-6 => 40e-6,
            6.9e-6..8e-6 => 3e-6,
            _ => time,
        });
        assert_eq!(calibration(&samples).unwrap().remote.h2d.seconds(Bytes::new(64)).mul_add(1e9, 0.5) as u64, 7000);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn two_stalls_in_five_repeats_leave_the_rate(rate in 1e6..1e10, stalls in prop::collection::vec(1.0..100.0, 7)) {
            let mut stalls = stalls.into_iter().cycle();
            let samples = ideal(rate, |time, repeat| if repeat % 2 == 1 { time * stalls.next().unwrap() } else { time });
            let fitted = calibration(&samples).unwrap().remote.h2d.bandwidth.bytes_per_second();
            prop_assert!((fitted / (0.98 * rate) - 1.0).abs() < 1e-6);
            prop_assert!((wire(&samples).unwrap().bandwidth.bytes_per_second() / rate - 1.0).abs() < 1e-6);
        }
    }
}
