//! symm and hemm: a product with a matrix of which one triangle is stored.

use super::derived::{Derived, distinct_batch};
use super::{Copying, LAUNCH_BYTES, Problem, Step, Visit, adding, bits, bytes_of};
use crate::plan::band::check_mirror;
use crate::plan::{Operand, mask, matmul};
use crate::types::error::Result;
use crate::types::triangle::{Rest, Triangle};

/// With fewer columns of B for each A, reading A is most of the time, and a mirror would more than
/// double that. With more, triangular passes fill a card less evenly than one dense product: from 64
/// columns on they took 1.1 to 2.1 times as long on an H200, at sides of 512 to 4096. That the two meet
/// at 32 is assumed.
const FEW_COLUMNS: f64 = 32.0;

/// Puts A, or a part of it, on its side of B.
fn ordered<'a>([a, b]: [Operand<'a>; 2], right: bool) -> [Operand<'a>; 2] {
    if right { [b, a] } else { [a, b] }
}

fn with_part(mut product: matmul::Problem, part: Triangle, right: bool) -> Step {
    *(if right { &mut product.settings.b_part } else { &mut product.settings.a_part }) = Some(part);
    Step::Product(product)
}

impl Problem<'_> {
    /// Gives the number of last axes of B and C that are not batch axes.
    pub(super) fn check_symm(&self, right: bool) -> Result<usize> {
        let own_axes = self.b.own_axes();
        let has = [own_axes == 2 || !right, own_axes == 2 || right];
        let [a, b, c] = [self.a.matrix()?, self.b.matrix_with(has)?, self.c.matrix_with(has)?];
        check_mirror(Rest::<()>::Mirror, (self.part.diagonals(), self.part.unit), &self.a)?;
        let (axis, size) = if right { ("columns", b.columns) } else { ("rows", b.rows) };
        if size != a.rows {
            return Err(self.b.shape_error(format!("it must have {} {axis}, as a has", a.rows)));
        }
        if (c.rows, c.columns) != (b.rows, b.columns) {
            let rule = format!("it must have {} rows and {} columns, as b has", b.rows, b.columns);
            return Err(self.c.shape_error(rule));
        }
        Ok(own_axes)
    }

    /// Whether A's diagonal is read, but for its imaginary parts.
    fn has_real_diagonal(&self) -> bool {
        self.hermitian && self.part.reads(0, 0)
    }

    /// The stored triangle, and then its image. Between them they read as many bytes as a dense
    /// product would.
    pub(super) fn symm_in_passes(&self, right: bool, visit: Visit) -> Result<()> {
        let strict = if self.part.diagonal == 0 { self.part.unit().stored() } else { self.part };
        let first = if self.has_real_diagonal() { strict } else { self.part };
        visit(with_part(self.first(ordered([self.a, self.b], right)), first, right))?;
        let image = Derived::transposed(&self.a, self.hermitian);
        let [left, other] = ordered([image.operand(), self.b], right);
        visit(with_part(adding([left, other, self.c], self.alpha), strict.transpose(), right))?;
        if self.has_real_diagonal() { self.add_real_diagonal(right, visit) } else { Ok(()) }
    }

    /// No loader drops an imaginary part. So the diagonal's real parts are multiplied as a real band
    /// matrix, by the real and the imaginary parts of B in turn.
    fn add_real_diagonal(&self, right: bool, visit: Visit) -> Result<()> {
        let (alpha, diagonal) = (self.complex_alpha(), Derived::part(&self.a, 0)?);
        let sign = if self.b.conjugate { -1.0 } else { 1.0 };
        // The part of B, the part of C that it adds to, and the factor.
        let terms =
            [(0, 0, alpha.re), (1, 1, sign * alpha.re), (0, 1, alpha.im), (1, 0, -sign * alpha.im)];
        for (from, to, factor) in terms.into_iter().filter(|term| term.2 != 0.0) {
            let (b, c) = (Derived::part(&self.b, from)?, Derived::part(&self.c, to)?);
            let [left, other] = ordered([diagonal.operand(), b.operand()], right);
            let mut product = adding([left, other, c.operand()], bits(factor.into(), left.dtype));
            product.settings.bands[usize::from(right)] = [0, 0];
            visit(Step::Slight(product))?;
        }
        Ok(())
    }

    /// The whole of each different A, with k contiguous.
    fn mirror_at(&self, right: bool, base: Option<usize>) -> Result<Derived> {
        let side = self.a.axis_from_end(0).0 as usize;
        Derived::scratch(self.a.dtype, &distinct_batch(&[&self.a]), [side; 2], !right, base)
    }

    pub(super) fn mirroring(&self, right: bool) -> Result<Copying> {
        let whole = self.mirror_at(right, None)?;
        // The mirror reads half of what it writes. A later pass reads B and C, and writes C.
        let mirror = 1.5 * bytes_of(&whole.operand());
        let pass =
            bytes_of(&self.c) * (2.0 + self.b.dtype.size() as f64 / self.c.dtype.size() as f64);
        let diagonal = if self.has_real_diagonal() { 2.0 * (pass + LAUNCH_BYTES) } else { 0.0 };
        let rows_of_a = whole.layout.len() as f64 / self.a.axis_from_end(0).0 as f64;
        let wins =
            self.c.layout.len() as f64 >= FEW_COLUMNS * rows_of_a || mirror < pass + diagonal;
        Ok(Copying { bytes: whole.bytes(), purpose: "mirror a", wins })
    }

    pub(super) fn symm_from_mirror(
        &self,
        right: bool,
        base: Option<usize>,
        visit: Visit,
    ) -> Result<()> {
        let (stored, whole) =
            (Derived::over(&self.a, &distinct_batch(&[&self.a]))?, self.mirror_at(right, base)?);
        visit(Step::Copy(mask::Problem {
            source: mask::Source::Input(stored.operand()),
            output: whole.operand(),
            kept: self.part.diagonals(),
            unit: self.part.unit.then_some(self.part),
            rest: if self.hermitian { Rest::Hermitian } else { Rest::Mirror },
        }))?;
        visit(Step::Product(self.first(ordered([whole.operand(), self.b], right))))
    }
}
