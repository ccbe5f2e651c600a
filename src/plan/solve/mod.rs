//! Plans triangular solves and inverses.
//!
//! A system of over 128 is halved: one half is solved, its product with a block of A is taken from
//! the other's right-hand sides, and the other is solved. It all happens in X.

mod leaf;

use std::ops::Range;

use leaf::Leaf;

use super::batch::Batch;
use super::matmul::{Product, Scalars, Settings};
use super::operand::Matrix;
use super::{Launch, Operand, Options, Target, mask};
use crate::kernels::solve::{SOLVE_SIDE, SOLVE_TYPES};
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};
use crate::types::triangle::{Rest, Triangle};
use crate::types::value::Value;

const LEAF: u64 = SOLVE_SIDE as u64;
/// It bounds the number of launches, and so the time to plan them.
const MAX_SIDE: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) enum RightSides<'a> {
    Input(Operand<'a>),
    InPlace,
    Identity,
}

pub(crate) struct Problem<'a> {
    pub a: Operand<'a>,
    pub b: RightSides<'a>,
    pub x: Operand<'a>,
    pub part: Triangle,
    /// The system is `X A = B`.
    pub right: bool,
}

/// `A X = B`.
struct System {
    a: Matrix,
    /// `None` for the identity.
    b: Option<Matrix>,
    x: Matrix,
    part: Triangle,
    batch: Batch<3>,
    dtype: DType,
}

impl Problem<'_> {
    /// Those of the launches that solve, which are the ones that can be forced.
    pub(crate) fn candidates(&self, target: &Target) -> Result<Vec<&'static str>> {
        let Some(system) = self.system()? else { return Ok(Vec::new()) };
        let (rows, columns) = (0..system.x.rows.min(LEAF), 0..system.x.columns);
        Ok(system.leaf(system.b, rows, columns).candidates(target))
    }

    pub(crate) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        let Some(system) = self.system()? else { return Ok(Launch::nothing()) };
        let (rows, columns) = (0..system.x.rows, 0..system.x.columns);
        if system.x.rows <= LEAF {
            return system.leaf(system.b, rows, columns).plan(target, options);
        }

        let others = Options { kernel: None, ..options.clone() };
        let launches = vec![self.first_pass(target, &others)?];
        let system = System { batch: system.batch.clone().reassigned([0, 2, 2]), ..system };
        let mut steps = Steps { system, target, options, others, launches };
        match self.b {
            RightSides::Identity => steps.invert(rows)?,
            _ => steps.solve(rows, columns)?,
        }
        // The first pass is followed by a launch that solves.
        Ok(Launch::sequence(steps.launches, 1))
    }

    /// Copies B to X, or zeroes an inverse's dead half.
    fn first_pass(&self, target: &Target, options: &Options) -> Result<Launch> {
        // A mask needs two axes.
        let x = self.x.layout.clone().broadcast_to([&[1], self.x.layout.shape()].concat())?;
        let layout;
        let (source, kept) = match self.b {
            RightSides::Input(b) => {
                layout = b.layout.clone().broadcast_to(x.shape())?;
                (mask::Source::Input(Operand { layout: &layout, ..b }), [i64::MIN, i64::MAX])
            }
            RightSides::InPlace => return Ok(Launch::nothing()),
            RightSides::Identity => (mask::Source::InPlace, self.part.diagonals()),
        };
        let output = Operand { layout: &x, ..self.x };
        mask::Problem { source, output, kept, unit: None, rest: Rest::Fill([0; 4]) }
            .plan(target, options)
    }

    /// `None` if there is nothing to write.
    fn system(&self) -> Result<Option<System>> {
        let input = match &self.b {
            RightSides::Input(b) => b,
            _ => &self.x,
        };
        self.a.check_type_among(SOLVE_TYPES, "a solve")?;
        [input, &self.x].into_iter().try_for_each(|operand| operand.check_type_of(&self.a))?;
        let inverts = matches!(self.b, RightSides::Identity);
        let own = if inverts { 2 } else { input.own_axes() };
        let has = [own == 2 || !self.right, own == 2 || self.right];
        let [a, b, x] = [self.a.matrix()?, input.matrix_with(has)?, self.x.matrix_with(has)?];
        if self.part.diagonal != 0 {
            let rule = "a solve needs the main diagonal".to_owned();
            return Err(Error::Argument { name: "the part", value: self.part.to_string(), rule });
        }
        if a.rows != a.columns {
            return Err(self.a.shape_error("its matrices must be square"));
        }
        for (axis, size, counts) in
            [("rows", b.rows, !self.right), ("columns", b.columns, self.right)]
        {
            if (counts || inverts) && size != a.rows {
                return Err(input.shape_error(format!("it must have {} {axis}, as a has", a.rows)));
            }
        }
        if (x.rows, x.columns) != (b.rows, b.columns) {
            let rule = format!("it must have {} rows and {} columns, as b has", b.rows, b.columns);
            return Err(self.x.shape_error(rule));
        }
        if a.rows > MAX_SIDE {
            let what = "the number of rows of a".to_owned();
            return Err(Error::TooLarge { what, value: a.rows.into(), limit: MAX_SIDE });
        }
        let batch = Batch::new([(&self.a, 2), (input, own), (&self.x, own)])?;
        self.x.placed().check_distinct_elements()?;
        self.x.check_apart_from(&self.a)?;
        if !self.x.is_same_as(input) {
            self.x.check_apart_from(input)?;
        }

        let [a, b, x] =
            [a, b, x].map(|matrix| if self.right { matrix.transposed() } else { matrix });
        let part = Triangle { upper: self.part.upper != self.right, ..self.part };
        let system = System { a, b: (!inverts).then_some(b), x, part, batch, dtype: self.x.dtype };
        Ok((!self.x.layout.is_empty()).then_some(system))
    }
}

impl System {
    /// An upper system is a lower one with its rows and unknowns in the opposite order.
    fn leaf(&self, b: Option<Matrix>, rows: Range<u64>, columns: Range<u64>) -> Leaf<'_> {
        let cut = |matrix: Matrix, columns: &Range<u64>, turns_columns: bool| {
            let block = matrix.block(rows.clone(), columns.clone());
            match (self.part.upper, turns_columns) {
                (false, _) => block,
                (true, false) => block.upside_down(),
                (true, true) => block.upside_down().transposed().upside_down().transposed(),
            }
        };
        Leaf {
            a: cut(self.a, &rows, true),
            b: b.map(|b| cut(b, &columns, false)),
            x: cut(self.x, &columns, b.is_none()),
            unit: self.part.unit,
            batch: &self.batch,
            dtype: self.dtype,
        }
    }

    /// The half of `rows` to solve first, and the other.
    fn halves(&self, rows: Range<u64>) -> [Range<u64>; 2] {
        let middle = rows.start + (rows.end - rows.start).div_ceil(2 * LEAF) * LEAF;
        let (top, bottom) = (rows.start..middle, middle..rows.end);
        if self.part.upper { [bottom, top] } else { [top, bottom] }
    }
}

/// The launches of a blocked solve, as they are planned.
struct Steps<'a> {
    system: System,
    target: &'a Target<'a>,
    options: &'a Options,
    /// For the launches that do not solve.
    others: Options,
    launches: Vec<Launch>,
}

impl Steps<'_> {
    fn solve(&mut self, rows: Range<u64>, columns: Range<u64>) -> Result<()> {
        if rows.end - rows.start <= LEAF {
            return self.leaf(Some(self.system.x), rows, columns);
        }
        let [first, second] = self.system.halves(rows);
        self.solve(first.clone(), columns.clone())?;
        self.subtract([second.clone(), columns.clone(), first], 1, None)?;
        self.solve(second, columns)
    }

    fn invert(&mut self, rows: Range<u64>) -> Result<()> {
        if rows.end - rows.start <= LEAF {
            return self.leaf(None, rows.clone(), rows);
        }
        let [first, second] = self.system.halves(rows);
        self.invert(first.clone())?;
        self.invert(second.clone())?;
        let part = Triangle { unit: false, ..self.system.part };
        self.subtract([second.clone(), first.clone(), first.clone()], 0, Some(part))?;
        self.solve(second, first)
    }

    fn leaf(&mut self, b: Option<Matrix>, rows: Range<u64>, columns: Range<u64>) -> Result<()> {
        let launch = self.system.leaf(b, rows, columns).plan(self.target, self.options)?;
        self.launches.push(launch);
        Ok(())
    }

    /// `X[rows, columns] = beta * X[rows, columns] - A[rows, solved] * X[solved, columns]`.
    fn subtract(
        &mut self,
        [rows, columns, solved]: [Range<u64>; 3],
        beta: i128,
        b_part: Option<Triangle>,
    ) -> Result<()> {
        let System { a, x, batch, dtype, .. } = &self.system;
        let matrices = [
            a.block(rows.clone(), solved.clone()),
            x.block(solved, columns.clone()),
            x.block(rows, columns),
        ];
        let sum = dtype.sum_type();
        let scalars = [-1, beta].map(|value| Value::Int(value).bits(sum).unwrap_or_default());
        let settings = Settings { b_part, ..Settings::dense(Scalars::new(scalars, sum)) };
        let product = Product::new(matrices, batch.clone(), [*dtype; 2], &settings);
        self.launches.extend(product.map(|p| p.plan(self.target, &self.others)).transpose()?);
        Ok(())
    }
}
