//! The `random` suite: problems that nobody chose, in which to look for slow shapes.

use fastrand::Rng;
use trihip::DType::{self, *};

use crate::job::Work;

/// The greatest M or N, K and batch.
const MOST: [f64; 3] = [20_000.0, 200_000.0, 65_536.0];

/// A problem that is larger than this is drawn again.
#[derive(Clone, Copy)]
pub struct Room {
    /// In all its operands.
    elements: u64,
    /// Counted as if dense. 8- and 16-bit types may have ten times as many, and complex ones a quarter.
    multiply_adds: f64,
}

/// An H200 takes a few milliseconds over the largest, and making its operands takes under a second.
pub const GPU: Room = Room { elements: 1 << 27, multiply_adds: 1e11 };
pub const HOST: Room = Room { elements: 1 << 14, multiply_adds: 2e4 };

pub fn log_uniform(rng: &mut Rng, [least, most]: [f64; 2]) -> f64 {
    least * (most / least).powf(rng.f64())
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A problem, as `trihip run` takes it. Of every twenty, nine are dense products, six are products
/// with a triangle, three are solves or inverses, and two are masks or packing.
pub fn problem(rng: &mut Rng, room: Room) -> String {
    let kind = rng.u8(..20);
    let dtype = match kind {
        // The vendors have no solve in 16 bits to compare with.
        15..18 => pick(rng, &[F32, F32, F32, F64, F64, Complex64, Complex128]),
        _ if rng.u8(..12) == 0 => pick(rng, &[I8, F8E4M3FN]),
        _ => pick(rng, &[BF16, BF16, BF16, F16, F32, F32, F32, F64, F64, Complex64, Complex128]),
    };
    let orders = [(); 2].map(|()| pick(rng, &["row", "column"]));
    // The vendors multiply fp8 only with K contiguous.
    let [first, second] = if dtype == F8E4M3FN && kind < 18 { ["row", "column"] } else { orders };
    let part = pick(rng, &["lower", "upper"]);
    let rest = pick(rng, &["keep", "mirror", "0"]);
    let inverts = rng.u8(..5) == 0;
    // Which of the three sizes that are drawn become M, N and K.
    let axes = match kind {
        9 | 10 => [0, 1, 0],
        11 => [0, 1, 1],
        12..15 => [0, 0, 2],
        15..18 => [0, usize::from(!inverts), 0],
        _ => [0, 1, 2],
    };
    let [batch, m, n, k] = sizes(rng, dtype, axes, kind < 18, room);

    let product = format!("matmul --shape {m}x{n}x{k} --batch {batch} --a-order {first}");
    let system = format!("--batch {batch} --part {part} --a-order {first}");
    let matrices = format!("--shape {batch}x{m}x{n} --order {first}");
    let line = match kind {
        0..9 => format!("{product} --b-order {second}"),
        9 | 10 => format!("{product} --b-order {second} --a-part {part}"),
        11 => format!("{product} --b-order {second} --b-part {part}"),
        12 => format!("{product} --b-order {second} --out-part {part} --rest {rest}"),
        13 | 14 => format!("{product} --gram --out-part {part} --rest {rest}"),
        15..18 if inverts => format!("inverse --shape {m} {system}"),
        15..18 => {
            let left = rng.u8(..4) > 0;
            format!("solve-triangular --shape {m}x{n} {system} --b-order {second} --left {left}")
        }
        18 => {
            // In place, a single row or column may have nothing to write.
            let place = if rng.bool() && m.min(n) > 1 { " --in-place" } else { "" };
            format!("{} {matrices}{place}", pick(rng, &["tril", "triu"]))
        }
        _ => format!(
            "{} {matrices} --part {part} --packing {second}",
            pick(rng, &["pack", "unpack"])
        ),
    };
    format!("{line} --dtype {dtype}")
}

/// The batch, M, N and K. Half of the problems have a batch.
fn sizes(rng: &mut Rng, dtype: DType, axes: [usize; 3], has_k: bool, room: Room) -> [u64; 4] {
    // Half have aligned rows, as most real ones do. The vendors are slow on others, which would
    // flatter us, and refuse them in products of 8-bit types.
    let (has_batch, is_aligned) = (rng.bool(), rng.bool());
    let aligned = |size: u64| match size {
        _ if has_k && dtype.size() == 1 => size.next_multiple_of(16),
        8.. if is_aligned => size / 8 * 8,
        _ => size,
    };
    let [side, depth, count] = MOST;
    loop {
        let mut draw = |most: f64| log_uniform(rng, [1.0, most + 1.0]) as u64;
        let drawn = [side, side, depth].map(|most| aligned(draw(most)));
        let ([m, n, k], batch) = (axes.map(|i| drawn[i]), if has_batch { draw(count) } else { 1 });
        let k = if has_k { k } else { 1 };
        let speed = if dtype.size() <= 2 { 20.0 } else { 2.0 } / Work::per_term(dtype);
        let most = speed * room.multiply_adds;
        if batch * (m * k + k * n + m * n) <= room.elements && (batch * m * n * k) as f64 <= most {
            return [batch, m, n, k];
        }
    }
}
