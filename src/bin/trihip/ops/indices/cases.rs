//! Lists of indices: whole ones, and windows of lists far too long to hold.

use fastrand::Rng;
use trihip::{DType, Triangle};

use super::job::IndicesJob;
use crate::suite::{Kernels, Level, Suite, any_diagonal, edgy_size, tangled, tight};

fn count(upper: bool, diagonal: i64, [rows, columns]: [usize; 2]) -> usize {
    let half = if upper { Triangle::upper() } else { Triangle::lower() };
    half.diagonal(diagonal).count(rows, columns).expect("the suite's shapes are within the limits")
}

fn whole(dtype: DType, upper: bool, diagonal: i64, size: [usize; 2]) -> IndicesJob {
    let output = tight(&[2, count(upper, diagonal, size)]);
    IndicesJob { dtype, upper, diagonal, size, start: None, output }
}

pub fn add(suite: &mut Suite) {
    for (dtype, upper) in [(DType::I32, false), (DType::I64, true)] {
        suite.add(Level::Quick, format!("indices/{dtype}/folded"), move |context| {
            context.check(&whole(dtype, upper, -3, [230, 210]), Kernels::EveryFolded)
        });
        for (level, round, cases, most) in [(Level::Quick, 0, 6, 40), (Level::Full, 1, 200, 500)] {
            suite.add(level, format!("indices/{dtype}/random shapes {round}"), move |context| {
                let rng = &mut Rng::with_seed(round + 2 * u64::from(upper));
                (0..cases).try_for_each(|_| {
                    let size = [(); 2].map(|()| edgy_size(rng, most) - rng.usize(0..2));
                    let job = whole(dtype, rng.bool(), any_diagonal(rng, size[0], size[1]), size);
                    let output = tangled(rng, job.output.layout.shape(), false);
                    context.check(&IndicesJob { output, ..job }, Kernels::Every)
                })
            });
        }
    }
    for (level, cases) in [(Level::Quick, 12), (Level::Full, 400)] {
        suite.add(level, format!("indices/{cases} rows' ends past 2^53"), move |context| {
            let rng = &mut Rng::with_seed(cases);
            (0..cases).try_for_each(|_| context.check(&distant_window(rng), Kernels::Planned))
        });
    }
    suite.add(Level::Large, "indices/past 2^32 elements", |context| {
        context.check(&whole(DType::I32, true, 1, [65_600; 2]), Kernels::Planned)
    });
}

/// Round the start of a row, where a square root in floating point would pick the wrong one.
fn distant_window(rng: &mut Rng) -> IndicesJob {
    const ENTRIES: usize = 140;
    let rows = 1 << if rng.bool() { 29 } else { rng.u32(10..48) };
    let size = [rows - rng.usize(0..9), (1 << 58) / rows - rng.usize(0..9)];
    let (upper, reach) = (rng.bool(), (size[0].min(size[1]) / 2) as i64);
    // The edge runs through the top left corner's half, or the bottom right's.
    let diagonal =
        rng.i64(-reach..reach) + i64::from(rng.bool()) * (size[1] as i64 - size[0] as i64);
    let total = count(upper, diagonal, size);
    let row_start = count(upper, diagonal, [rng.usize(size[0] / 2..size[0]), size[1]]);
    let start = Some(row_start.saturating_sub(ENTRIES / 2).min(total - ENTRIES));
    IndicesJob { dtype: DType::I64, upper, diagonal, size, start, output: tight(&[2, ENTRIES]) }
}
