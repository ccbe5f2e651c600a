//! The routines for symm, hemm, syr2k and her2k. C is row-major, so BLAS makes its transpose.

use trihip::Complex;

use super::routines::Arg::{self, *};
use super::routines::{Operand, Product, Routine, bits};

pub struct Symmetric {
    /// A or C has the part.
    pub operands: [Operand; 3],
    pub scalars: [Complex<f64>; 2],
    /// Only for complex types.
    pub hermitian: bool,
    /// Whether it also has something that BLAS lacks, so that any routine only stands in.
    pub has_extras: bool,
}

impl Symmetric {
    pub fn symm(&self, left: bool) -> Vec<Routine> {
        let [a, b, c] = self.operands;
        let mut routines = self.dense(if left { [a, b, c] } else { [b, a, c] });
        if !a.is_triangle() || a.is_unit() {
            return routines;
        }
        let [m, n] = c.stored();
        if b.is_row_major() {
            let args = [
                Right(left),
                Half(a),
                Size(m),
                Size(n),
                Alpha,
                Matrix(a),
                Matrix(b),
                Beta,
                Matrix(c),
            ];
            // BLAS needs the transpose of S, which for a Hermitian one is in a row-major A alone.
            let is_same = !self.hermitian || a.is_row_major();
            routines.push(self.routine(
                if self.hermitian { "hemm" } else { "symm" },
                &args,
                is_same,
            ));
        }
        if c.len() == a.stored()[0] && !a.dtype.is_complex() {
            let args = [Half(a), Size(c.len()), Alpha, Matrix(a), Vector(b), Beta, Vector(c)];
            routines.push(self.routine("symv", &args, true));
        }
        routines
    }

    pub fn syr2k(&self) -> Vec<Routine> {
        let [a, b, c] = self.operands;
        let mut routines = self.dense([a, b.transposed(), c]);
        if c.is_triangle() && a.by_columns == b.by_columns {
            let n = c.stored()[0];
            let (name, operation) =
                if self.hermitian { ("her2k", Adjoint(a)) } else { ("syr2k", Transpose(a)) };
            let sizes = [Half(c), operation, Size(n), Size(a.len() / n)];
            let args = [&sizes[..], &[Alpha, Matrix(b), Matrix(a), Beta, Matrix(c)]].concat();
            // It conjugates the operand that it transposes, and its beta is real.
            let is_same = !self.hermitian || a.is_row_major() && self.scalars[1].im == 0.0;
            routines.push(self.routine(name, &args, is_same));
        }
        routines
    }

    /// The dense product of as many multiplications stands in, and is all that 16-bit types have.
    fn dense(&self, operands: [Operand; 3]) -> Vec<Routine> {
        let product = Product::dense(operands.map(Operand::whole));
        Product { scalars: self.scalars, has_extras: true, ..product }.routines()
    }

    fn routine(&self, name: &'static str, args: &[Arg], is_same: bool) -> Routine {
        let [a, _, c] = self.operands;
        Routine {
            name,
            operands: [a, c],
            args: args.to_vec(),
            scalars: self.scalars.map(|value| bits(a.dtype, value)),
            input: None,
            is_equivalent: is_same && !self.has_extras,
        }
    }
}
