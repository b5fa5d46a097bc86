//! The micro-benchmark, and the fit of a calibration to its samples.

mod benchmark;
mod fit;
mod quality;
mod robust;
mod samples;
mod together;

use std::collections::BTreeMap;

use rgpusim_remoting::{Endpoint, Result};
use rgpusim_sim::{Source, SourceKind};

use self::benchmark::Benchmark;
pub use self::benchmark::Effort;
pub use self::robust::median;
pub use self::samples::{Operation, Probe, Route, Samples};
pub use self::together::time_together;
use crate::{CalibrationFile, LinkFile, Measurement, Provenance, Wire};

/// What a run of the micro-benchmark gives.
#[derive(Debug)]
#[non_exhaustive]
pub struct Measured {
    /// The calibration.
    pub file: CalibrationFile,
    /// The bare network.
    pub link: LinkFile,
    /// What they were fitted to.
    pub samples: Samples,
}

/// Runs the micro-benchmark against a server, and fits a calibration called `name`. `progress` hears of each stage.
pub fn measure(endpoint: &Endpoint, effort: Effort, name: &str, progress: &dyn Fn(&str)) -> Result<Measured> {
    const ROUTES: [Route; 3] = [Route::Wire, Route::Remote, Route::Local];
    let mut client = endpoint.connect()?;
    let (device, loopback) = (client.device().clone(), client.is_loopback());
    let mut benchmark = Benchmark::new(&mut client, effort, progress);
    benchmark.sharing(endpoint)?;
    benchmark.calls(&ROUTES)?;
    benchmark.copies(&ROUTES)?;
    benchmark.streams(endpoint)?;
    benchmark.queueing(endpoint)?;
    let samples = benchmark.finish();
    let (calibration, wire) = (fit::calibration(&samples)?, fit::wire(&samples)?);

    let measurement = Measurement {
        device: device.name.clone(),
        stand_in: device.is_stand_in,
        driver: device.driver.clone(),
        transport: endpoint.transport.key().into(),
        loopback,
        quick: effort == Effort::QUICK,
        date: format!("{:.0}", jiff::Timestamp::now()),
        version: env!("CARGO_PKG_VERSION").into(),
    };
    let network = format!("{}{}", endpoint.transport.label(), if loopback { " on loopback" } else { "" });
    let provenance = |name: String, what: String, warnings| {
        let source = Source::new(SourceKind::Measured, format!("{what}, by rgpusim on {}", &measurement.date[..10]));
        Provenance { name, source, sources: BTreeMap::new(), warnings }
    };
    let Wire { bandwidth, latency, queueing } = wire;
    let mut wire_warnings = quality::wire_warnings(&samples);
    wire_warnings.extend(loopback.then(|| "it is loopback, and no network".to_owned()));
    let warnings = quality::warnings(&samples, device.is_stand_in);
    let link = LinkFile {
        provenance: provenance(format!("{name}-wire"), format!("bare {network}"), wire_warnings),
        bandwidth,
        latency,
        queueing,
    };
    let provenance = provenance(name.into(), format!("{device}, local and over {network}"), warnings);
    let file = CalibrationFile { provenance, calibration, wire: Some(wire), measurement: Some(measurement) };
    Ok(Measured { file, link, samples })
}

/// Measures the bare network alone, in a few seconds.
pub fn measure_wire(endpoint: &Endpoint) -> Result<Wire> {
    let mut client = endpoint.connect()?;
    let mut benchmark = Benchmark::new(&mut client, Effort::WIRE, &|_| {});
    benchmark.calls(&[Route::Wire])?;
    benchmark.copies(&[Route::Wire])?;
    benchmark.streams(endpoint)?;
    benchmark.queueing(endpoint)?;
    fit::wire(&benchmark.finish())
}
