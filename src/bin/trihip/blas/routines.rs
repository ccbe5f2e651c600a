//! Which BLAS routines can do a product or a solve, and with what arguments, for either vendor.
//!
//! BLAS is column-major. So a row-major output is taken as its transpose, with the problem
//! transposed to match, and a row-major input is one that BLAS is told to transpose.

use trihip::DType::{self, *};
use trihip::{Complex, Layout, Triangle};

use self::Arg::*;

/// A batch of matrices with no gaps. One with a single row or column is also a vector.
#[derive(Clone, Copy)]
pub struct Operand {
    pub(super) address: usize,
    pub(super) dtype: DType,
    pub(super) batch: usize,
    rows: usize,
    columns: usize,
    pub(super) by_columns: bool,
    part: Option<Triangle>,
}

/// What becomes one or more of a routine's arguments.
#[derive(Clone, Copy)]
pub(super) enum Arg {
    Size(usize),
    Alpha,
    Beta,
    /// Whether BLAS must transpose it.
    Transpose(Operand),
    /// The same, with a conjugation if it must.
    Adjoint(Operand),
    Right(bool),
    /// Its live half, as it lies in memory.
    Half(Operand),
    Diagonal(Operand),
    Matrix(Operand),
    Vector(Operand),
    Address(Operand),
    Type(DType),
    /// Where a batched form takes its count, if that is not at the end.
    Count,
    /// All that gemm takes after beta.
    GemmOutput(Operand, DType),
}

pub struct Routine {
    pub(super) name: &'static str,
    /// The first input, whose type and batch are the routine's, and the output.
    pub(super) operands: [Operand; 2],
    pub(super) args: Vec<Arg>,
    /// The bits of alpha and beta, aligned for any type.
    pub(super) scalars: [u128; 2],
    /// For a routine that works in place where we do not: what the output must start as.
    pub(super) input: Option<Operand>,
    /// Otherwise it stands in for what BLAS does not have, and its result is not ours.
    pub(super) is_equivalent: bool,
}

impl Operand {
    /// `None` unless it has one batch axis, no gaps, and sizes that BLAS can count.
    pub fn new(
        dtype: DType,
        layout: &Layout,
        address: usize,
        part: Option<Triangle>,
    ) -> Option<Self> {
        let shape @ &[batch, rows, columns] = layout.shape() else { return None };
        let by_columns = *layout != Layout::row_major(shape).ok()?;
        let usable = (!by_columns || *layout == Layout::column_major(shape).ok()?)
            && shape.iter().all(|&size| size > 0 && i32::try_from(size).is_ok());
        usable.then_some(Self { address, dtype, batch, rows, columns, by_columns, part })
    }

    pub fn is_row_major(&self) -> bool {
        !self.by_columns
    }

    /// Of the matrix with this number.
    pub(super) fn address_of(self, index: usize) -> usize {
        self.address + index * self.len() * self.dtype.size()
    }

    /// Without its part.
    pub(super) fn whole(self) -> Self {
        Self { part: None, ..self }
    }

    pub(super) fn transposed(self) -> Self {
        let Self { rows, columns, by_columns, part, .. } = self;
        let part = part.map(Triangle::transpose);
        Self { rows: columns, columns: rows, by_columns: !by_columns, part, ..self }
    }

    /// The rows and columns of the column-major matrix that lies in memory.
    pub(super) fn stored(self) -> [usize; 2] {
        if self.by_columns { [self.rows, self.columns] } else { [self.columns, self.rows] }
    }

    /// The elements in one matrix.
    pub(super) fn len(self) -> usize {
        self.rows * self.columns
    }

    pub(super) fn is_stored_upper(self) -> bool {
        self.part.is_some_and(|part| part.is_lower() != self.by_columns)
    }

    pub(super) fn is_unit(self) -> bool {
        self.part.is_some_and(Triangle::is_unit)
    }

    /// BLAS has only square triangles, on the main diagonal.
    pub(super) fn is_triangle(self) -> bool {
        self.rows == self.columns && self.part.is_some_and(|part| part.edge() == 0)
    }

    /// The first arguments of a routine that takes it as a triangle.
    fn as_triangle(self) -> [Arg; 3] {
        [Half(self), Transpose(self), Diagonal(self)]
    }
}

/// The type in which BLAS scales and sums this one.
pub(super) fn sum_type(dtype: DType) -> DType {
    if dtype.size() == 2 { F32 } else { dtype.product_type() }
}

pub(super) fn bits(dtype: DType, Complex { re, im }: Complex<f64>) -> u128 {
    match sum_type(dtype) {
        I32 => (re as i32 as u32).into(),
        F32 | Complex64 => {
            u128::from((re as f32).to_bits()) | u128::from((im as f32).to_bits()) << 32
        }
        _ => u128::from(re.to_bits()) | u128::from(im.to_bits()) << 64,
    }
}

/// `C = alpha * A * B + beta * C`, with a row-major C.
pub struct Product {
    pub operands: [Operand; 3],
    pub scalars: [Complex<f64>; 2],
    /// Whether B is A transposed.
    pub is_gram: bool,
    /// Of A and B.
    pub conj: [bool; 2],
    pub real_diagonal: bool,
    /// Whether the dead half of C is left as it is.
    pub keeps_rest: bool,
    /// Whether it also has something that BLAS lacks, such as a band, so that any routine only stands in.
    pub has_extras: bool,
}

impl Product {
    /// `C = A * B`.
    pub fn dense(operands: [Operand; 3]) -> Self {
        let (scalars, conj) = ([1.0.into(), 0.0.into()], [false; 2]);
        Self {
            operands,
            scalars,
            conj,
            is_gram: false,
            real_diagonal: false,
            keeps_rest: true,
            has_extras: false,
        }
    }

    /// The routines for the dense product are among them, whatever its structure.
    pub fn routines(&self) -> Vec<Routine> {
        let ([b, a, c], [alpha, beta]) = (self.operands.map(Operand::transposed), self.scalars);
        let ([m, n, k], dtype) = ([c.rows, c.columns, a.columns], a.dtype);
        let [conj_b, conj_a] = self.conj.map(|conj| conj && dtype.is_complex());
        let real_diagonal = self.real_diagonal && dtype.is_complex();
        let is_plain = !(conj_a || conj_b || real_diagonal);
        let parts = [a, b, c].iter().filter(|operand| operand.part.is_some()).count();
        let (is_dense, overwrites) = (is_plain && parts == 0, beta == 0.0.into());
        let is_unscaled = overwrites && alpha == 1.0.into();

        let (mut routines, scalars) = (Vec::new(), self.scalars.map(|value| bits(dtype, value)));
        let mut add = |name, args: &[&[Arg]], input, is_same: bool| {
            let (operands, args, is_equivalent) =
                ([a, c], args.concat(), is_same && !self.has_extras);
            routines.push(Routine { name, operands, args, scalars, input, is_equivalent });
        };
        let gemm = [Alpha, Matrix(a), Matrix(b), Beta, GemmOutput(c, dtype)];
        add("gemm", &[&[Transpose(a), Transpose(b)], &[m, n, k].map(Size), &gemm], None, is_dense);

        // A matrix times a column, or a row times a matrix, which is the transpose of one.
        let with_vector = [(n, a, b), (m, b.transposed(), a)].into_iter().find(|it| it.0 == 1);
        if let Some((_, matrix, x)) = with_vector {
            let rest = [Alpha, Matrix(matrix), Vector(x), Beta, Vector(c)];
            add("gemv", &[&[Transpose(matrix)], &matrix.stored().map(Size), &rest], None, is_dense);
            if parts == 1 && matrix.is_triangle() && is_unscaled {
                let rest = [Size(k), Matrix(matrix), Vector(c)];
                add("trmv", &[&matrix.as_triangle(), &rest], Some(x), is_plain);
            }
        }
        if [m, n] == [1, 1] && is_unscaled && c.dtype == dtype {
            let result = [Count, Address(c), Type(dtype), Type(sum_type(dtype))];
            add("dot", &[&[Size(k), Vector(a), Vector(b)], &result], None, is_dense);
        }
        // It adds to C, so it stands in where beta is 0.
        if k == 1 && (overwrites || beta == 1.0.into()) {
            let args = [Size(m), Size(n), Alpha, Vector(a), Vector(b), Matrix(c)];
            let name = if dtype.is_complex() { "geru" } else { "ger" };
            add(name, &[&args], None, is_dense && !overwrites);
        }
        for (right, triangle, other) in [(false, a, b), (true, b, a)] {
            if parts == 1 && triangle.is_triangle() && other.by_columns && overwrites {
                let rest = [Size(m), Size(n), Alpha, Matrix(triangle), Matrix(other), Matrix(c)];
                add("trmm", &[&[Right(right)], &triangle.as_triangle(), &rest], None, is_plain);
            }
        }
        if parts == 1 && c.is_triangle() {
            let (first, output) = ([Size(n), Size(k), Alpha, Matrix(a)], [Beta, Matrix(c)]);
            let (half, same) = ([Half(c), Transpose(a)], self.keeps_rest && is_plain);
            if self.is_gram && conj_a != conj_b {
                // It conjugates the operand that it transposes.
                let same = self.keeps_rest && real_diagonal && conj_a != a.by_columns;
                add("herk", &[&[Half(c), Adjoint(a)], &first, &output], None, same);
            } else if self.is_gram {
                add("syrk", &[&half, &first, &output], None, same);
            } else if a.by_columns != b.by_columns {
                add("syrkx", &[&half, &first, &[Matrix(b)], &output], None, same);
            }
            add("gemmt", &[&half, &[Transpose(b)], &first, &[Matrix(b)], &output], None, same);
        }
        routines
    }
}

/// `A * X = B`, or `X * A = B`.
pub struct Solve {
    pub a: Operand,
    /// It is stored as X is. `None` in place, and for an inverse.
    pub b: Option<Operand>,
    pub x: Operand,
    pub right: bool,
    pub inverts: bool,
    pub conjugates: bool,
}

impl Solve {
    /// BLAS solves in place. A solve with as many right-hand sides stands in for an inverse.
    pub fn routines(&self) -> Vec<Routine> {
        let &Self { mut a, b: input, mut x, mut right, inverts, conjugates } = self;
        // One right-hand side is both a row and a column, and is given as a column.
        let is_vector = x.len() == a.rows;
        let transposes = if is_vector { right } else { !x.by_columns };
        if transposes {
            (a, x, right) = (a.transposed(), x.transposed(), !right);
        }
        x.by_columns = true;
        let scalars = [bits(a.dtype, 1.0.into()); 2];
        let is_equivalent = !(inverts || conjugates && a.dtype.is_complex());
        let routine = |name, args: &[&[Arg]]| {
            let (operands, args) = ([a, x], args.concat());
            Routine { name, operands, args, scalars, input, is_equivalent }
        };
        let rest = [Size(x.rows), Size(x.columns), Alpha, Matrix(a), Matrix(x)];
        let mut routines = vec![routine("trsm", &[&[Right(right)], &a.as_triangle(), &rest])];
        if inverts {
            let args = [Half(a), Diagonal(a), Size(a.rows), Matrix(a), Matrix(x)];
            routines.push(routine("trtri", &[&args]));
        } else if is_vector {
            routines
                .push(routine("trsv", &[&a.as_triangle(), &[Size(a.rows), Matrix(a), Vector(x)]]));
        }
        routines
    }
}
