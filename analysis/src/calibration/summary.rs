//! A calibration for the terminal.

use rgpusim_calibrate::measure::{Measured, Operation, Route};
use rgpusim_calibrate::spelling;
use rgpusim_remoting::{Direction, Memory};
use rgpusim_sim::{Rate, Time};

use super::figures::SHARED;

const ROUTES: [Route; 3] = [Route::Local, Route::Remote, Route::Wire];

/// The main figures, for the terminal.
pub fn of(Measured { file, link, samples, .. }: &Measured) -> String {
    let row = |name: &str, [local, remote, wire]: [String; 3], remark: String| {
        format!("{name:<22}{local:>12}{remote:>13}{wire:>13}   {remark}").trim_end().to_owned() + "\n"
    };
    let mut text = row("as measured", ["local", "remote", "bare wire"].map(String::from), String::new());
    let calls = [
        ("blocking call", Operation::SyncCall),
        ("event record", Operation::Record),
        ("launch", Operation::Launch),
        ("launch after a pause", Operation::SpacedLaunch),
    ];
    for (name, operation) in calls {
        let times = ROUTES.map(|route| samples.alone(route, operation).next().map(|probe| probe.median()));
        let remark = times[1].zip(times[2]).map(|(remote, wire)| format!("{:.2} round trips", remote / wire));
        let cells = times.map(|time| time.map(|time| spelling::time(Time::from_seconds(time))).unwrap_or_default());
        text += &row(name, cells, remark.unwrap_or_default());
    }
    let queueing = [String::new(), String::new(), spelling::time(link.queueing)];
    text += &row("wait behind a copy", queueing, String::new());
    for (name, direction) in [("h2d", Direction::Upload), ("d2h", Direction::Download)] {
        for (kind, memory) in [("pinned", Memory::Pinned), ("pageable", Memory::Pageable)] {
            let rates = ROUTES.map(|route| samples.rate(route, direction, memory));
            let part = |(remote, wire): (Rate, Rate)| {
                format!("{:.1} % of the wire", 100.0 * remote.bytes_per_second() / wire.bytes_per_second())
            };
            let remark = rates[1].zip(rates[2]).map(part).unwrap_or_default();
            text += &row(
                &format!("{name}, {kind}"),
                rates.map(|rate| rate.map(spelling::rate).unwrap_or_default()),
                remark,
            );
        }
    }
    for (name, direction) in [("h2d, 4 connections", Direction::Upload), ("d2h, 4 connections", Direction::Download)] {
        let rate = samples.rate_of_streams(direction).map(spelling::rate).unwrap_or_default();
        text += &row(name, [String::new(), String::new(), rate], "together".into());
    }
    for (name, operation) in SHARED {
        let slowdowns = |route| {
            let shared = samples.slowdowns(route, operation).into_iter().skip(1);
            shared.map(|(_, slowdown)| format!("{slowdown:.1}×")).collect::<Vec<_>>().join(" ")
        };
        text += &row(&format!("{name}, 2 and 4"), ROUTES.map(slowdowns), "as long as one client".into());
    }

    let limited: Vec<_> = file.wire_limited().into_iter().map(|(key, _)| key).collect();
    let limited = (!limited.is_empty()).then(|| {
        format!(
            "this wire limited the remote copies ({}); an experiment with a faster link will warn",
            limited.join(", ")
        )
    });
    let warnings = file.provenance.warnings.clone();
    let warnings: String =
        file.caveats().chain(limited).chain(warnings).map(|text| format!("warning: {text}\n")).collect();
    if warnings.is_empty() { text } else { format!("{text}\n{warnings}") }
}
