//! A solve or an inverse with made-up operands.

use std::ops::Range;

use anyhow::{Result, bail};
use trihip::DType::{self, *};
use trihip::plan::Plan;
use trihip::reference::{self, Expected, Input};
use trihip::{
    Complex, Device, Layout, Solvable, Solve, Stream, Triangle, View, ViewMut, bf16, f16,
};

use super::array::{Array, by_index};
use super::exact::Equations;
use super::sample::Sample;
use super::{
    Coverage, Loaded, Pattern, Placement, Planner, Tuning, Verdict, Work, conj_if, live_elements,
    planned, tuned,
};

pub const SOLVE_TYPES: [DType; 6] = [F16, BF16, F32, F64, Complex64, Complex128];

#[derive(Clone, Debug)]
pub struct SolveJob {
    pub dtype: DType,
    pub system: System,
    pub a: Placement,
    /// `None` in place, and for an inverse.
    pub b: Option<Placement>,
    pub x: Placement,
    /// How large A's other elements are beside its diagonal: about 1 is well-conditioned.
    pub gain: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct System {
    pub part: Triangle,
    pub right: bool,
    pub inverts: bool,
    /// Of A and of B.
    pub conj: [bool; 2],
}

macro_rules! for_solvable_type {
    ($job:ident.$method:ident($($argument:expr),*)) => {
        match $job.dtype {
            F16 => $job.$method::<f16>($($argument),*),
            BF16 => $job.$method::<bf16>($($argument),*),
            F32 => $job.$method::<f32>($($argument),*),
            F64 => $job.$method::<f64>($($argument),*),
            Complex64 => $job.$method::<Complex<f32>>($($argument),*),
            Complex128 => $job.$method::<Complex<f64>>($($argument),*),
            other => bail!("the type is {other}, but a solve takes floating-point types"),
        }
    };
}

impl SolveJob {
    pub(super) fn plan(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        for_solvable_type!(self.plan_as(planner, tuning))
    }

    pub(super) fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        for_solvable_type!(self.load_as(stream))
    }

    pub(super) fn load_exact(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        for_solvable_type!(self.load_exact_as(stream))
    }

    pub(super) fn work(&self) -> Work {
        let (size, x) = (self.dtype.size() as f64, self.x.layout.len() as f64);
        let b = if self.system.inverts { 0.0 } else { x };
        Work {
            read: size * (live_elements(&self.a.layout, Some(self.system.part)) + b),
            written: size * x,
            operations: Work::per_term(self.dtype) * x * self.side() as f64,
        }
    }

    fn side(&self) -> usize {
        self.a.layout.shape().last().copied().unwrap_or(0)
    }

    fn plan_as<T: Solvable + Sample>(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        let (a, x) =
            (View::<T>::placeholder(&self.a.layout)?, ViewMut::placeholder(&self.x.layout)?);
        let b = self.b.as_ref().map(|b| View::placeholder(&b.layout)).transpose()?;
        Ok(planned!(tuned!(self.system.operation(a, b, x), tuning), planner)?)
    }

    fn load_as<T: Solvable<Scalar: Sample> + Sample>(
        &self,
        stream: &Stream,
    ) -> Result<Box<dyn Loaded>> {
        let (system, in_place) = (self.system, self.b.is_none() && !self.system.inverts);
        let regular = Pattern::Regular { side: self.side(), gain: self.gain };
        let data = |placement, matters| {
            Array::new(stream, placement, (Pattern::Random, 2), &|_, _| matters)
        };
        Ok(Box::new(LoadedSolve::<T> {
            system,
            a: Array::new(stream, &self.a, (regular, 1), &|row, column| {
                system.part.reads(row, column)
            })?,
            b: self.b.as_ref().map(|b| data(b, true)).transpose()?,
            x: data(&self.x, in_place)?,
            known: None,
        }))
    }

    fn load_exact_as<T: Solvable<Scalar: Sample> + Sample>(
        &self,
        stream: &Stream,
    ) -> Result<Box<dyn Loaded>> {
        let (system, in_place) = (self.system, self.b.is_none() && !self.system.inverts);
        // Whether it has an element of its own for each of `len`.
        let is_whole = |layout: &Layout, len| {
            let mut axes = layout.shape().iter().zip(layout.strides());
            layout.len() == len && axes.all(|(&size, &stride)| size == 1 || stride != 0)
        };
        let (side, x) = (self.side(), &self.x.layout);
        let matrices: usize = x.shape().iter().rev().skip(2).product();
        let shares_a = !is_whole(&self.a.layout, matrices * side * side);
        let equations = Equations { system, side, shares_a };
        let sides = |placement, conj, matters| {
            Array::from_fn(stream, placement, move |index| equations.b(index, conj), &|_, _| {
                matters
            })
        };
        // A B that repeats its elements cannot be made to suit X, so it is then laid out as X is.
        let b = self.b.as_ref().map(|b| if is_whole(&b.layout, x.len()) { b } else { &self.x });
        let a_matters = |row, column| system.part.reads(row, column);
        Ok(Box::new(LoadedSolve::<T> {
            system,
            a: Array::from_fn(stream, &self.a, move |index| equations.a(index), &a_matters)?,
            b: b.map(|b| sides(b, system.conj[1], true)).transpose()?,
            x: sides(&self.x, false, in_place)?,
            known: Some(equations),
        }))
    }
}

impl System {
    fn operation<'a, T: Solvable>(
        self,
        a: View<'a, T>,
        b: Option<View<'a, T>>,
        x: ViewMut<'a, T>,
    ) -> Solve<'a, T> {
        let a = conj_if!(self.conj[0], a);
        let solve = match b {
            Some(b) => trihip::solve_triangular(self.part, a, conj_if!(self.conj[1], b), x),
            None if self.inverts => trihip::inverse(self.part, a, x),
            None => trihip::solve_triangular_in_place(self.part, a, x),
        };
        solve.left(!self.right)
    }
}

struct LoadedSolve<T: Sample> {
    system: System,
    a: Array<T>,
    b: Option<Array<T>>,
    x: Array<T>,
    /// On exact data X is known, and is compared in place of the residual.
    known: Option<Equations>,
}

impl<T: Solvable + Sample> LoadedSolve<T> {
    fn operation(&mut self) -> trihip::Result<Solve<'_, T>> {
        let b = self.b.as_ref().map(Array::view).transpose()?;
        Ok(self.system.operation(self.a.view()?, b, self.x.view_mut()?))
    }

    /// B's elements at these row-major positions of X.
    fn right_sides(&self, piece: Range<usize>) -> trihip::Result<Vec<T>> {
        let shape = self.x.layout().shape();
        if self.system.inverts {
            let side = shape[shape.len() - 1];
            let one = |index: usize| T::from_f64((index % side == index / side % side).into());
            return Ok(piece.map(one).collect());
        }
        let b = self.b.as_ref().unwrap_or(&self.x);
        let values = b.original_piece(&b.layout().clone().broadcast_to(shape)?, piece);
        let input = Input::new(&values, [1, values.len()])?;
        let input = conj_if!(self.b.is_some() && self.system.conj[1], input);
        reference::band(.., input).expected()?.to_vec()
    }
}

/// These values, with either sign of zero. A mask would compare their bits, so this is `1 * C` plus a
/// product with no terms.
fn by_value<'a, T: Solvable<Scalar: Sample> + Sample>(
    values: Input<'a, T>,
    shape: &[usize],
) -> trihip::Result<Expected<'a, T>> {
    let [rows, columns] = [2, 1].map(|back| shape[shape.len() - back]);
    let (a, b) = (Input::<T>::new(&[], [rows, 0])?, Input::new(&[], [0, columns])?);
    reference::matmul(a, b, values).beta(Sample::from_f64(1.0)).expected()
}

impl<T: Solvable<Scalar: Sample> + Sample> Loaded for LoadedSolve<T> {
    fn kernels(&mut self, device: &Device) -> trihip::Result<Vec<&'static str>> {
        self.operation()?.kernels(device)
    }

    fn run(&mut self, stream: &Stream, tuning: &Tuning) -> trihip::Result<Plan> {
        tuned!(self.operation()?, tuning).run(stream)
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        if let Some(equations) = self.known {
            let layout = Layout::row_major(self.x.layout().shape())?;
            let x = by_index(&layout, move |index| equations.x::<T>(index));
            return self.x.verify(
                stream,
                coverage,
                &by_value(Input::generated(x, &layout)?, layout.shape())?,
            );
        }
        let System { part, right, conj, .. } = self.system;
        self.x.verify_whole(stream, coverage, |x, piece| {
            let system = reference::solve_triangular(part, conj_if!(conj[0], self.a.original()?));
            system
                .left(!right)
                .right_sides(x)?
                .compare_piece(piece.start, &self.right_sides(piece)?)
        })
    }

    /// Each unknown depends on all those before it, so a sample will not do.
    fn reset(&mut self, stream: &Stream, _: Coverage) -> trihip::Result<()> {
        self.x.reset(stream, Coverage::All)
    }

    fn addresses(&self) -> Vec<usize> {
        vec![self.a.address(), self.x.address()]
    }
}
