//! Factorisations that spread one matrix's tiles over the card.
//!
//! The tiled kernel factors a panel of columns, from its diagonal to the last row. Then one product,
//! a syrk, takes the panel's terms from the triangle to its right. A 16-bit factor could not hold
//! those partial sums, so it has no products: each of its tiles sums all its own terms.

use super::factorisation::{Factorisation, TILE};
use super::method::Method;
use crate::kernels::abi::{Band, CholeskyParams};
use crate::kernels::cholesky::CholeskyVariant;
use crate::plan::batch::{Axis, Batch};
use crate::plan::choose::Candidate;
use crate::plan::copy::{Bands, Copy, Source, Storage};
use crate::plan::launch::Geometry;
use crate::plan::matmul::{Product, Scalars, Settings};
use crate::plan::operand::{Matrix, pointer};
use crate::plan::pieces::CACHE_LINE;
use crate::plan::{Launch, Operand, Options, Target};
use crate::types::dtype::DType;
use crate::types::error::Result;
use crate::types::triangle::Triangle;
use crate::types::value::Value;

impl Factorisation {
    /// Columns of tiles.
    fn panel_of(&self, method: Method) -> u64 {
        match method {
            Method::Chained { panel } | Method::Stepped { panel }
                if self.dtype == self.dtype.sum_type() =>
            {
                panel.min(self.tiles())
            }
            _ => self.tiles(),
        }
    }

    /// A counter of tickets for each panel. They are kept off the cache lines that blocks poll.
    fn counter_bytes(&self, method: Method) -> u64 {
        (4 * self.tiles().div_ceil(self.panel_of(method))).next_multiple_of(CACHE_LINE)
    }

    /// The counters, and then the progress of each row of tiles.
    pub(super) fn mailbox_bytes(&self, method: Method) -> u64 {
        self.counter_bytes(method) + 4 * self.batch.matrices() * self.tiles()
    }

    /// `input` is the operand that holds A, and `chosen` the launch that would take it whole. Only a
    /// chained method has a `mailbox`.
    pub(super) fn blocked(
        &self,
        method: Method,
        mailbox: u64,
        input: &Operand,
        (chosen, variant): (&Geometry, CholeskyVariant),
        target: &Target,
        options: &Options,
    ) -> Result<Launch> {
        let (tiles, panel, others) = (self.tiles(), self.panel_of(method), options.unforced());
        let is_chained = matches!(method, Method::Chained { .. });
        let mut launches = Vec::new();
        if is_chained {
            launches.extend(self.empty_mailbox(method, mailbox, target, &others)?);
        }
        if panel < tiles && !self.in_place {
            launches.extend(self.copy_to_l(panel * TILE, input, target, &others)?);
        }
        let shown = launches.len();

        // After the first panel, what is left of A is in L.
        let batch = self.batch.clone().reassigned([2, 1, 2]);
        let in_l = Self { a: self.l, batch, ..*self };
        for first in (0..tiles).step_by(panel as usize) {
            let (own, end) = (if first == 0 { self } else { &in_l }, tiles.min(first + panel));
            // A launch with an item for each of `count` tiles of each matrix.
            let launch = |column: u64, first_tile: i32, count: u64| -> Result<Launch> {
                let offer = Candidate {
                    cost: chosen.cost,
                    items: count * self.batch.matrices(),
                    elements_per_thread: (TILE * TILE) as u32 / chosen.threads,
                };
                let geometry = target.place(options, chosen.kernel, offer)?;
                let mut params = CholeskyParams {
                    first_term: first as i32,
                    first_column: column as i32,
                    first_tile,
                    tiles_per_item: 1,
                    ..own.params(&geometry)
                };
                if is_chained {
                    params.tickets = pointer(mailbox + 4 * (first / panel));
                    params.progress = pointer(mailbox + self.counter_bytes(method));
                }
                Ok(Launch::new(geometry, variant, params))
            };
            if is_chained {
                launches.push(launch(first, 0, self.tiles_from(first) - self.tiles_from(end))?);
            } else {
                for column in first..end {
                    launches.push(launch(column, 0, 1)?);
                    if column + 1 < tiles {
                        launches.push(launch(column, 1, tiles - column - 1)?);
                    }
                }
            }
            if end < tiles {
                launches.extend(self.update(first * TILE, end * TILE, target, &others)?);
            }
        }
        Ok(Launch::sequence(launches, shown))
    }

    /// Takes the terms of L's columns from `first` to `end` from the triangle that follows them.
    fn update(
        &self,
        first: u64,
        end: u64,
        target: &Target,
        options: &Options,
    ) -> Result<Option<Launch>> {
        let (dtype, rest) = (self.dtype, end..self.side());
        let panel = self.l.block(rest.clone(), first..end);
        let adjoint = Matrix { conjugate: dtype.is_complex(), ..panel.transposed() };
        let scalars = [-1, 1].map(|value| Value::Int(value).bits(dtype).unwrap_or_default());
        let settings = Settings {
            out_part: Some(Triangle::lower()),
            ..Settings::dense(Scalars::new(scalars, dtype))
        };
        let matrices = [panel, adjoint, self.l.block(rest.clone(), rest)];
        let batch = self.batch.clone().reassigned([2; 3]);
        let product = Product::new(matrices, batch, [dtype; 2], &settings);
        product.map(|product| product.plan(target, options)).transpose()
    }

    /// Copies A's triangle from row and column `first` on, which the first product updates.
    fn copy_to_l(
        &self,
        first: u64,
        input: &Operand,
        target: &Target,
        options: &Options,
    ) -> Result<Option<Launch>> {
        let [from, to] =
            [self.a, self.l].map(|whole| whole.block(first..self.side(), first..self.side()));
        let axes = self.batch.axes.iter();
        let axes = axes.map(|&Axis { size, strides: [a, _, l] }| Axis { size, strides: [a, l] });
        let copy = Copy::new(
            Source::Input(Storage::strided(from), input),
            Storage::strided(to),
            [to.rows; 2],
            Bands::only(Band::of(Some(Triangle::lower()), to.rows, to.rows)),
            Batch { axes: axes.collect() },
            self.dtype,
        );
        copy.map(|copy| copy.plan(target, options)).transpose()
    }

    /// Sets its every bit.
    fn empty_mailbox(
        &self,
        method: Method,
        address: u64,
        target: &Target,
        options: &Options,
    ) -> Result<Option<Launch>> {
        let columns = self.mailbox_bytes(method) / 4;
        let words =
            Matrix { address, rows: 1, columns, row_stride: 0, column_stride: 4, conjugate: false };
        let copy = Copy::new(
            Source::Value([!0; 4]),
            Storage::strided(words),
            [1, columns],
            Bands::only(Band::of(None, 1, columns)),
            Batch::default(),
            DType::I32,
        );
        copy.map(|copy| copy.plan(target, options)).transpose()
    }
}
