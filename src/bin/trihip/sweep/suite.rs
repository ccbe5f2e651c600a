//! The standard suite.

use anyhow::{Result, ensure};
use trihip::Device;

use super::grid::Grid;
use super::record::Case;
use crate::job::Job;
use crate::ops;

fn points_for(gpu: bool) -> Result<Vec<(Case, Box<dyn Job>)>> {
    let mut points = Vec::new();
    for operation in ops::ALL {
        for line in if gpu { operation.gpu_sweep } else { operation.host_sweep } {
            let own = Grid::parse(line)?.points()?;
            ensure!(!own.is_empty(), "`{line}` has no point");
            points.extend(own);
        }
    }
    Ok(points)
}

pub fn points(device: &Device) -> Result<Vec<(Case, Box<dyn Job>)>> {
    points_for(device.memory().is_some())
}

#[test]
fn every_line_is_a_sweep() {
    for gpu in [false, true] {
        assert!(points_for(gpu).unwrap().len() >= ops::ALL.len());
    }
}
