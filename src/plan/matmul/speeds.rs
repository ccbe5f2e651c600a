//! The constants of the cost model, in microseconds and for one unit.
//!
//! They are fitted to sweeps of an H200, except where a comment gives another source.

use crate::types::dtype::DType;
use crate::types::family::Family::{self, *};

pub(super) struct Pipeline {
    /// From the launch to the first k-tile, and from the last store to the end.
    pub start: f32,
    /// What a k-tile costs beyond its arithmetic: once, for each byte that it loads, and for each
    /// element if it loads them singly.
    pub k_tile: f32,
    pub byte: f32,
    pub element: f32,
    /// More for each byte that is not 16-byte aligned, where the kernel minds.
    pub unaligned_byte: f32,
    /// For each element of a tile, and the factor if C's rows are not aligned.
    pub store: f32,
    pub unaligned_store: f32,
    /// For each k-tile that a diagonal crosses, in each round of blocks.
    pub diagonal: f32,
    /// Bytes from the L2 cache, and how many times as long they take in lines that start at a
    /// multiple of only 64, of 32, or of less.
    pub l2_rate: f32,
    pub split_lines: [f32; 3],
    /// In a block that has its unit to itself: a load's latency, which the stages share, the wait for
    /// an unaligned k-tile, the pace of four waves' arithmetic, and a tile's start.
    pub latency: f32,
    pub unaligned_latency: f32,
    pub lone_pace: f32,
    pub tile: f32,
}

pub(super) const HOPPER: Pipeline = Pipeline {
    start: 6.3,
    k_tile: 0.071,
    byte: 0.0,
    element: 0.0,
    unaligned_byte: 18.5e-6,
    store: 21e-6,
    unaligned_store: 7.2,
    diagonal: 0.55,
    l2_rate: 271e3,
    split_lines: [2.0, 3.1, 4.4],
    latency: 0.9,
    unaligned_latency: 0.4,
    lone_pace: 0.3,
    tile: 0.9,
};

pub(super) const STAGED: Pipeline = Pipeline {
    start: 3.5,
    k_tile: 0.067,
    byte: 4.6e-6,
    element: 25e-6,
    unaligned_byte: 120e-6,
    store: 93e-6,
    unaligned_store: 1.8,
    diagonal: 0.35,
    l2_rate: 73e3,
    split_lines: [1.0; 3],
    latency: 0.9,
    unaligned_latency: 0.12,
    lone_pace: 1.3,
    tile: 3.7,
};

/// No AMD card has been measured. A slower cache is assumed, which errs toward larger tiles.
pub(super) const STAGED_ON_AMD: Pipeline = Pipeline {
    l2_rate: STAGED.l2_rate / 2.0,
    // One wave is taken to keep its SIMD busy.
    lone_pace: 1.0,
    ..STAGED
};

/// Assumed as well. The two groups of waves hide most of what a k-tile costs beyond its arithmetic,
/// leaving its barriers. A k-tile takes whole cache lines, where the others take each in two
/// halves.
pub(super) const PING_PONG: Pipeline =
    Pipeline { k_tile: 0.06, byte: 1e-6, l2_rate: STAGED.l2_rate, ..STAGED_ON_AMD };

/// What a cluster of two blocks adds to the start, and to the latency of a k-tile.
pub(super) struct Clustering {
    pub start: f32,
    pub k_tile: f32,
}

pub(super) const CLUSTERING: Clustering = Clustering { start: 0.03, k_tile: 0.023 };

/// The second launch of split-K.
pub(super) struct Reduce {
    pub start: f32,
    /// For each byte of partial sums that a unit writes and reads again.
    pub byte: f32,
    /// For each element that a unit finishes.
    pub element: f32,
    /// A single launch that is estimated to take no longer cannot be beaten.
    pub least_worthwhile: f32,
}

pub(super) const REDUCE: Reduce =
    Reduce { start: 3.0, byte: 50e-6, element: 300e-6, least_worthwhile: 11.0 };

/// How many times as long the widening mainloop takes over an element as another takes to load one.
/// It is the ratio of their instructions.
pub(super) const WIDENING: f32 = 4.0;

/// Multiply-adds of 16-bit elements with `wgmma`.
pub(super) const WGMMA_RATE: f32 = 4.09e6;

/// The share of the time for moving data that adds to the arithmetic's. NVIDIA multiplies integers
/// in every other issue slot, which leaves the rest free.
pub(super) fn contention(family: Family, dtype: DType) -> f32 {
    if family.is_nvidia() && matches!(dtype, DType::I32 | DType::U32) { 0.4 } else { 1.0 }
}

/// Multiply-adds in the staged pipeline: a unit's nominal rate for each clock, at one clock that is
/// assumed for every card. The rates for i64 and for the host's emulation are assumed too.
pub(super) fn peak_rate(family: Family, dtype: DType, matrix_cores: bool) -> f32 {
    const MEGAHERTZ: f32 = 1900.0;
    match dtype {
        DType::Complex64 => return peak_rate(family, DType::F32, matrix_cores) / 4.0,
        DType::Complex128 => return peak_rate(family, DType::F64, matrix_cores) / 4.0,
        _ => {}
    }
    let lanes = if matches!(family, Rdna2 | Rdna3 | Rdna4 | Hopper) { 128.0 } else { 64.0 };
    let halves = match family {
        Cdna4 | Hopper => 2048.0,
        Cdna3 | Rdna4 | Ampere => 1024.0,
        _ => 512.0,
    };
    let per_clock = match (dtype, matrix_cores) {
        // It emulates them.
        (_, true) if family == Host => 0.5,
        (_, true) if dtype.size() == 1 && halves > 512.0 => 2.0 * halves,
        (DType::F32 | DType::F64, true) => 128.0,
        (_, true) => halves,
        (DType::I8, false) => 4.0 * lanes,
        (DType::F16, false) => 2.0 * lanes,
        (DType::I32, false) if family.is_nvidia() => 64.0,
        (DType::I32 | DType::F64, false) => lanes / 4.0,
        (DType::I64, false) => lanes / 12.0,
        (_, false) => lanes,
    };
    per_clock * MEGAHERTZ
}
