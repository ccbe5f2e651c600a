//! Solves and inverses from a Cholesky factor. They have no kernels of their own.
//!
//! With `A = L * L^H`, a solve is one with L and then one with its adjoint. An inverse is the
//! product `Y^H * Y` of the triangle `Y = inverse(L)`, which a workspace holds. With none, X holds Y,
//! and a solve in place does three times the product's work.

use super::check_square_triangle;
use crate::plan::matmul::{self, Scalars, Settings};
use crate::plan::pieces::CHUNK;
use crate::plan::solve::{self, RightSides};
use crate::plan::workspace::{ALIGNMENT, Request};
use crate::plan::{Launch, Operand, Options, Target, Workspace, mask};
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};
use crate::types::layout::Layout;
use crate::types::triangle::{Rest, Triangle};
use crate::types::value::Value;

pub(crate) struct Problem<'a> {
    pub factor: Operand<'a>,
    pub b: RightSides<'a>,
    pub x: Operand<'a>,
    pub part: Triangle,
}

/// What the operands of the solves borrow.
struct Layouts {
    /// The factor's.
    transposed: Layout,
    /// X's with one more axis, if B is a vector. In place, a batch of vectors would pass for a matrix.
    columns: Option<Layout>,
}

/// The conjugate transpose of an operand, given its layout transposed.
fn adjoint<'a>(operand: &Operand, transposed: &'a Layout) -> Operand<'a> {
    let conjugate = operand.dtype.is_complex() && !operand.conjugate;
    Operand { layout: transposed, conjugate, ..*operand }
}

/// One after another, with the workspace that is enough for each.
fn in_turn(steps: Vec<Launch>) -> Launch {
    let request = steps.iter().filter_map(|step| step.plan.workspace).max_by_key(|own| own.bytes);
    let mut launch = Launch::sequence(steps, 0);
    launch.plan.workspace = request;
    launch
}

impl Problem<'_> {
    /// Those that can do both solves.
    pub(crate) fn candidates(&self, target: &Target) -> Result<Vec<&'static str>> {
        let layouts = self.checked()?;
        let [first, second] = self.solves(&layouts, self.x).map(|own| own.candidates(target));
        let (mut first, second) = (first?, second?);
        first.retain(|name| second.contains(name));
        Ok(first)
    }

    pub(crate) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        let layouts = self.checked()?;
        let unlent = Options { workspace: None, ..options.clone() };
        let by_solves = |options| -> Result<Vec<Launch>> {
            let solves = self.solves(&layouts, self.x);
            solves.iter().map(|solve| solve.plan(target, options)).collect()
        };
        if !matches!(self.b, RightSides::Identity) {
            return match by_solves(options) {
                // The other solve may need yet more.
                Err(Error::WorkspaceTooSmall { bytes, .. }) => {
                    let needed = in_turn(by_solves(&unlent)?).plan.workspace_bytes();
                    Err(Error::WorkspaceTooSmall { bytes, needed })
                }
                steps => steps.map(in_turn),
            };
        }

        // This also checks X, before any size is worked out from it.
        let mut steps = by_solves(&unlent)?;
        if self.x.layout.is_empty() {
            return Ok(Launch::nothing());
        }
        let (layout, bytes) = self.room_for_y()?;
        let y = |base| Operand { name: "the workspace", layout: &layout, base, ..self.x };
        let invert = |base, options: &Options| {
            let [inverse, _] = self.solves(&layouts, y(base));
            inverse.plan(target, options)
        };
        let own_bytes = invert(None, &unlent)?.plan.workspace_bytes();
        let mut request = Request::new(bytes + own_bytes as u64, "hold the factor's inverse");
        if let Some(workspace) = options.workspace {
            let address = request.grant(workspace)? as usize;
            let rest = Layout::row_major([own_bytes])?;
            let base = Some(address + bytes as usize);
            let rest = Operand { dtype: DType::U8, layout: &rest, ..y(base) };
            let lent = Options { workspace: Some(Workspace::new(&rest)), ..options.clone() };
            let product = self.product(y(Some(address)), target, &unlent.unforced())?;
            steps = vec![invert(Some(address), &lent)?, product];
        } else {
            steps.push(self.mirror().plan(target, &unlent.unforced())?);
        }
        let mut launch = Launch::sequence(steps, 0);
        launch.plan.workspace = Some(request);
        Ok(launch)
    }

    fn checked(&self) -> Result<Layouts> {
        check_square_triangle(&self.factor, self.part)?;
        let b = if let RightSides::Input(b) = &self.b { b } else { &self.x };
        let side = self.factor.matrix()?.rows;
        let own = b.matrix_with([true, b.own_axes() == 2])?;
        if matches!(self.b, RightSides::Identity) && (own.rows, own.columns) != (side, side) {
            let rule = format!("it must have {side} rows and {side} columns, as the factor has");
            return Err(b.shape_error(rule));
        }
        if own.rows != side {
            return Err(b.shape_error(format!("it must have {side} rows, as the factor has")));
        }
        let x = self.x.layout;
        let columns = (b.own_axes() == 1).then(|| {
            Layout::new([x.shape(), &[1]].concat(), [x.strides(), &[0]].concat(), x.offset())
        });
        Ok(Layouts {
            transposed: self.factor.layout.clone().transpose(),
            columns: columns.transpose()?,
        })
    }

    /// The one with the lower factor, into `x`, and the one with the upper, in place.
    fn solves<'b>(&'b self, layouts: &'b Layouts, x: Operand<'b>) -> [solve::Problem<'b>; 2] {
        let mut factors = [self.factor, adjoint(&self.factor, &layouts.transposed)];
        factors.rotate_left(self.part.upper.into());
        let solve = |a, b, x, part| solve::Problem { a, b, x, part, right: false };
        let matrices = Operand { layout: layouts.columns.as_ref().unwrap_or(x.layout), ..x };
        [
            solve(factors[0], self.b, x, Triangle::lower()),
            solve(factors[1], RightSides::InPlace, matrices, Triangle::upper()),
        ]
    }

    /// X's shape with rows that start at a multiple of 16 bytes, and the bytes that it takes.
    fn room_for_y(&self) -> Result<(Layout, u64)> {
        let (mut shape, size) = (self.x.layout.shape().to_vec(), self.x.dtype.size());
        let (last, side) = (shape.len() - 1, self.x.matrix()?.rows as usize);
        shape[last] = side.next_multiple_of(CHUNK as usize / size);
        let padded = Layout::row_major(shape)?;
        let bytes = (padded.len() as u64 * size as u64).next_multiple_of(ALIGNMENT);
        Ok((padded.narrow(last, 0..side)?, bytes))
    }

    /// `X = Y^H * Y`.
    fn product(&self, y: Operand, target: &Target, options: &Options) -> Result<Launch> {
        let (transposed, sum) = (y.layout.clone().transpose(), y.dtype.sum_type());
        let scalars = [1, 0].map(|value| Value::Int(value).bits(sum).unwrap_or_default());
        let settings = Settings {
            a_part: Some(Triangle::upper()),
            b_part: Some(Triangle::lower()),
            out_part: Some(Triangle::lower()),
            rest: Rest::Hermitian,
            ..Settings::dense(Scalars::new(scalars, sum))
        };
        let (a, scales) = (adjoint(&y, &transposed), [None; 2]);
        matmul::Problem { a, b: y, c: self.x, scales, addend: None, settings }.plan(target, options)
    }

    /// Makes X exactly Hermitian.
    fn mirror(&self) -> mask::Problem<'_> {
        mask::Problem {
            source: mask::Source::InPlace,
            output: self.x,
            kept: Triangle::lower().diagonals(),
            unit: None,
            rest: Rest::Hermitian,
        }
    }
}
