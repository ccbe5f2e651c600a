//! Finds the vendor's fastest routine for a point.

use anyhow::Result;

use super::record::Peer;
use crate::blas::{Blas, Call};
use crate::job::{Coverage, Job, Loaded};
use crate::stopwatch::Stopwatch;

/// Times every routine that applies, and gives them fastest first, with those that failed last. The
/// first one's result has been checked, if it should be ours. With [`Coverage::All`], so have the others'.
pub fn time_all(
    blas: &Blas,
    stopwatch: &mut Stopwatch,
    job: &dyn Job,
    loaded: &mut dyn Loaded,
    coverage: Coverage,
) -> Vec<Peer> {
    let (stream, routines) = (stopwatch.stream, job.peers(&loaded.addresses()).unwrap_or_default());
    // SAFETY: the routines are for this job's operands, which `loaded` keeps on the device.
    let run = |call: &Call, sets_up| unsafe { call.run(sets_up) };
    let mut time = |call: &Call| {
        // The first run may load kernels for seconds.
        run(call, true)?;
        let first = stream.time(|| run(call, false))?;
        Ok(stopwatch.repeat(first, &mut || run(call, false))?.seconds)
    };
    let mut check = |call: &Call| -> Result<()> {
        stream.synchronize()?;
        loaded.reset(stream, coverage)?;
        run(call, true)?;
        loaded.check(stream, coverage).map(drop)
    };

    let (mut timed, mut failed) = (Vec::new(), Vec::new());
    for (name, call) in routines.iter().flat_map(|routine| blas.calls(routine)) {
        match call.and_then(|call| time(&call).map(|seconds: f64| (seconds, call))) {
            Ok((seconds, call)) => {
                let place = timed.partition_point(|&(other, _, _)| other <= seconds);
                timed.insert(place, (seconds, name, call));
            }
            Err(error) => failed.push(Peer::failed(name, &error)),
        }
    }
    let mut peers = Vec::new();
    for (seconds, routine, call) in timed {
        let checks = call.is_equivalent && (peers.is_empty() || coverage == Coverage::All);
        match checks.then(|| check(&call)) {
            Some(Err(error)) => failed.push(Peer::failed(routine, &error)),
            _ => peers.push(Peer {
                routine,
                equivalent: Some(call.is_equivalent),
                seconds: Some(seconds),
                error: None,
            }),
        }
    }
    peers.extend(failed);
    peers
}

impl Peer {
    fn failed(routine: String, error: &anyhow::Error) -> Self {
        Self { routine, equivalent: None, seconds: None, error: Some(format!("{error:#}")) }
    }
}
