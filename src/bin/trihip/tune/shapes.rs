//! Draws the products to time: of every size, alignment, storage order and structure.

use std::fmt;

use anyhow::Result;
use clap::{Args, Command, FromArgMatches};
use fastrand::Rng;
use trihip::DType;

use crate::ops::matmul::{MatmulArgs, MatmulJob};
use crate::sweep::log_uniform;

/// The most that a product may ask for.
#[derive(Clone, Copy)]
pub struct Room {
    pub multiply_adds: f64,
    /// In each operand.
    pub elements: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Structure {
    Dense,
    OnA,
    OnB,
    /// With its `--rest`.
    OnC(&'static str),
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub dtype: DType,
    batch: u64,
    /// M, N and K.
    sides: [u64; 3],
    /// Of A and B.
    orders: [&'static str; 2],
    structure: Structure,
    part: &'static str,
}

impl Shape {
    pub fn random(rng: &mut Rng, dtype: DType, room: Room) -> Self {
        // Sides, and the batch if there is one. Large products take most of a program's time, so
        // they get more than their share of a logarithmic scale.
        let (sides, batches) = match rng.u8(..10) {
            0 => ([2.0, 48.0], [16.0, 65536.0]),
            1..5 => ([16.0, 8192.0], [2.0, 2048.0]),
            _ => ([256.0, 8192.0], [2.0, 32.0]),
        };
        let tiny = sides[0] < 16.0;
        let mut batch = if tiny || rng.u8(..3) == 0 { log_uniform(rng, batches) } else { 1.0 };
        let mut sides = [(); 3].map(|()| log_uniform(rng, sides));
        let mut multiple =
            if tiny { [1, 8][rng.usize(..2)] } else { [1, 8, 64, 64][rng.usize(..4)] };
        let orders = [(); 2].map(|()| ["row", "column"][rng.usize(..2)]);
        let structure = match rng.u8(..10) {
            0..5 => Structure::Dense,
            5..7 => Structure::OnA,
            7 => Structure::OnB,
            _ => Structure::OnC(["keep", "mirror", "0"][rng.usize(..3)]),
        };
        let part = ["lower", "upper"][rng.usize(..2)];
        loop {
            let [m, n, k] = sides.map(|side| (side.ceil() as u64).next_multiple_of(multiple));
            let square = match structure {
                Structure::Dense => [m, n, k],
                Structure::OnA => [m, n, m],
                Structure::OnB => [m, n, n],
                Structure::OnC(_) => [m, m, k],
            };
            let shape = Self { dtype, batch: batch as u64, sides: square, orders, structure, part };
            if shape.fits(room) || shape.multiply_adds() == 1.0 {
                return shape;
            } else if batch >= 2.0 {
                batch /= 2.0;
            } else if m.max(n).max(k) > multiple {
                sides = sides.map(|side| side * 0.8);
            } else {
                multiple = multiple.div_ceil(8);
            }
        }
    }

    /// Counted as if dense.
    pub fn multiply_adds(&self) -> f64 {
        (self.batch * self.sides.iter().product::<u64>()) as f64
    }

    fn fits(&self, room: Room) -> bool {
        let [m, n, k] = self.sides;
        self.multiply_adds() <= room.multiply_adds
            && self.batch * (m * k).max(k * n).max(m * n) <= room.elements
    }

    /// It is made from its text, so that `trihip run` repeats exactly what was timed.
    pub fn job(&self) -> Result<MatmulJob> {
        let parser = MatmulArgs::augment_args(Command::new("matmul"));
        MatmulArgs::from_arg_matches(&parser.try_get_matches_from(self.to_string().split(' '))?)?
            .job()
    }
}

/// As `trihip run` takes it.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { dtype, batch, sides: [m, n, k], orders: [a, b], structure, part } = self;
        write!(f, "matmul --dtype {dtype} --shape {m}x{n}x{k} --batch {batch}")?;
        write!(f, " --a-order {a} --b-order {b}")?;
        match structure {
            Structure::Dense => Ok(()),
            Structure::OnA => write!(f, " --a-part {part}"),
            Structure::OnB => write!(f, " --b-part {part}"),
            Structure::OnC(rest) => write!(f, " --out-part {part} --rest {rest}"),
        }
    }
}

#[test]
fn a_shape_fits_its_room_and_can_be_planned() -> Result<()> {
    use crate::job::Job;
    let rng = &mut Rng::with_seed(1);
    let planner = crate::job::Planner::Limits(trihip::plan::Limits::for_target("gfx942")?);
    for _ in 0..200 {
        let multiply_adds = log_uniform(rng, [1.0, 1e13]);
        let room = Room { multiply_adds, elements: 1 << rng.u32(..27) };
        let shape = Shape::random(rng, DType::BF16, room);
        assert!(shape.fits(room), "{shape}");
        assert!(!shape.job()?.plan(&planner, &Default::default())?.is_empty(), "{shape}");
    }
    Ok(())
}
