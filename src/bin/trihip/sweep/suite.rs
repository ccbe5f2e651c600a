//! The standard suite.

use anyhow::Result;
use trihip::Device;

use super::grid::Grid;
use super::record::Case;
use crate::job::Job;

const GPU: &[&str] = &[
    "triu --shape 16384x16384 --in-place=no,yes --order row,column",
    "triu --shape 16384x16384,16383x16383,64x2048x2048 --dtype bf16 --in-place=no,yes",
    "triu --shape 32768x32768 --dtype u8 --in-place=no,yes",
    "triu --shape 65536x64x64 --dtype bf16",
    "triu --shape 8388608x3x3",
    "matmul --shape NxNxN --n 1024..8192 --dtype bf16",
    "matmul --shape 8192x8192x8192 --dtype f16",
    "matmul --shape 4095x4097x4099,16x8192x8192 --dtype bf16",
    "matmul --shape 64x64x128 --batch 16384 --dtype bf16",
    "matmul --shape 4096x4096x4096 --dtype f32,f64,i32",
    "matmul --shape 1000x1003x900 --dtype i32",
    "matmul --shape 8192x8192x8192 --dtype i8 --b-order column",
    "matmul --shape NxNxN --n 4096,8192 --dtype bf16 --a-part lower",
    "matmul --shape NxNxN --n 4096,8192 --dtype bf16 --gram --out-part lower --rest mirror",
    "matmul --shape 2048x2048x128 --batch 64 --dtype bf16 --b-order column --out-part lower --rest 0",
    "matmul --shape 64x64x128 --batch 16384 --dtype bf16 --b-order column --out-part lower --rest 0",
    "matmul --shape 2048x128x2048 --batch 64 --dtype bf16 --a-part lower",
    "matmul --shape 64x128x64 --batch 16384 --dtype bf16 --a-part lower",
    "matmul --shape 8192x8192x8192 --dtype f32,f64 --a-part lower",
    "matmul --shape 8192x8192x8192 --dtype f32,f64 --gram --out-part lower",
    "matmul --shape 4096x4096x4096 --dtype complex64,complex128",
    "solve-triangular --shape 64x64,64x128 --batch 16384 --part lower:unit",
    "solve-triangular --shape 4096x4096 --in-place",
    "tril-indices --shape 16384x16384",
    "band --shape 16384x16384 --lowest -4096 --highest 0",
    "tri --shape 16384x16384",
    "tril --shape 16384x16384 --rest keep,mirror",
    "pack --shape 16384x16384 --packing row,column",
    "unpack --shape 16384x16384 --packing row,column",
];

/// The same kinds of work, at sizes that a CPU finishes.
const HOST: &[&str] = &[
    "triu --shape 1024x1024,1023x1023 --in-place=no,yes --order row,column",
    "matmul --shape 128x128x128 --dtype bf16,f32,f64 --a-part none,lower",
    "matmul --shape 128x128x128 --gram --out-part lower --rest mirror",
    "solve-triangular --shape 64x64 --batch 16",
    "tril-indices --shape 512x512",
    "pack --shape 512x512",
];

pub fn points(device: &Device) -> Result<Vec<(Case, Job)>> {
    let lines = if device.memory().is_some() { GPU } else { HOST };
    let grids = lines.iter().map(|line| Grid::parse(line)?.points());
    Ok(grids.collect::<Result<Vec<_>>>()?.concat())
}

#[test]
fn every_line_is_a_sweep() {
    for line in GPU.iter().chain(HOST) {
        assert!(!Grid::parse(line).unwrap().points().unwrap().is_empty(), "{line}");
    }
}
