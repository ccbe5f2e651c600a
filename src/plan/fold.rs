//! The least fold that brings a grid within the limits.

use super::Limits;
use super::validate::product;

/// The search tries this many pairs of folds at most, which covers every total fold up to 1024.
const BUDGET: u32 = 1 << 13;

/// How many of `wanted` blocks each launched block must stand for, in each dimension, so that the
/// grid fits. `wanted` has no zero, and one block of `threads` is legal.
///
/// No dimension's fold can be lowered. Their product is the least possible when only one dimension
/// has several blocks, and whenever it is at most 1024.
pub(super) fn least_fold(limits: &Limits, wanted: [u64; 3], threads: u32) -> [u64; 3] {
    let most_blocks = u64::from(limits.max_threads_per_launch / threads);
    let fold_for =
        |axis: usize, room: u64| wanted[axis].div_ceil(room.min(limits.max_grid[axis].into()));
    let blocks = |axis: usize, fold: u64| wanted[axis].div_ceil(fold);
    let floor = [0, 1, 2].map(|axis| fold_for(axis, most_blocks));
    if product(&[0, 1, 2].map(|axis| blocks(axis, floor[axis]))) <= most_blocks.into() {
        return floor;
    }

    // Folding x, then y, then z as far as needed gives a first answer that none can lower.
    let mut best = floor;
    let mut room = most_blocks;
    for axis in [2, 1, 0] {
        best[axis] = fold_for(axis, room);
        room /= blocks(axis, best[axis]);
    }

    // Each fold of z and y decides that of x. Only folds that remove a block are worth trying.
    let next = |axis: usize, fold: u64| match blocks(axis, fold) {
        1 => None,
        count => Some(wanted[axis].div_ceil(count - 1)),
    };
    let folds =
        |axis: usize| std::iter::successors(Some(floor[axis]), move |&fold| next(axis, fold));
    let ideal = product(&wanted).div_ceil(most_blocks.into());
    let cap = product(&floor).saturating_mul(1024).saturating_add(1);
    let mut budget = BUDGET;
    for z in folds(2) {
        if product(&[floor[0], floor[1], z]) >= product(&best).min(cap) {
            break;
        }
        for y in folds(1) {
            if product(&best) == ideal || budget == 0 {
                return best;
            }
            if product(&[floor[0], y, z]) >= product(&best).min(cap) {
                break;
            }
            budget -= 1;
            let room = most_blocks / blocks(2, z) / blocks(1, y);
            if room > 0 && product(&[fold_for(0, room), y, z]) < product(&best) {
                best = [fold_for(0, room), y, z];
            }
        }
    }
    best
}
