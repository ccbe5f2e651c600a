//! The decisions that a device remembers. A model repeats a few shapes at changing addresses, and
//! looking one up takes a fraction of the time of the search.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::decision::Decision;
use super::product::Product;
use crate::plan::operand::Matrix;
use crate::plan::pieces::CACHE_LINE;
use crate::plan::{Target, Terms};
use crate::types::error::Result;
use crate::types::triangle::Rest;

/// At this many, all are forgotten. Each takes about a kilobyte.
const MOST: usize = 256;

/// All that a decision depends on, with room for two batch axes.
type Key = SmallVec<[u64; 40]>;

/// A key names a tuning by its address, so its entry keeps that address from being used again.
type Entry = (Arc<Decision>, Option<Arc<[Terms]>>);

#[derive(Default)]
pub(crate) struct Decisions(Mutex<HashMap<Key, Entry>>);

impl Decisions {
    /// A thread never waits for another here: it searches for itself, and finds the same.
    pub(super) fn recall(
        &self,
        product: &Product,
        target: &Target,
        decide: impl FnOnce() -> Result<Decision>,
    ) -> Result<Arc<Decision>> {
        let key = key_of(product, target);
        if let Some((known, _)) = self.0.try_lock().ok().as_ref().and_then(|all| all.get(&key)) {
            return Ok(known.clone());
        }
        let decision = Arc::new(decide()?);
        if let Ok(mut all) = self.0.try_lock() {
            if all.len() == MOST {
                all.clear();
            }
            all.insert(key, (decision.clone(), target.tuning.clone()));
        }
        Ok(decision)
    }
}

fn key_of(product: &Product, target: &Target) -> Key {
    // Every field is named, so that a new one cannot be overlooked.
    let Product {
        sides: [a, b],
        swapped: _,
        c,
        band,
        k,
        batch,
        matrices: _,
        dtype,
        output,
        input_size: _,
        output_size: _,
        scalars,
        extras,
        rest,
        real_diagonal,
        may_alias: _,
    } = product;
    let traits = [
        scalars.beta_is_zero,
        extras.addend.is_some(),
        extras.are_absent(),
        *rest == Rest::Keep,
        rest.mirrors(),
        *real_diagonal,
        product.operands_are_one_matrix(),
    ];
    let traits = traits.iter().fold(0, |bits, &own| bits << 1 | u64::from(own));
    let tuning = target.tuning.as_ref().map_or(0, |tuning| tuning.as_ptr() as u64);
    let mut key = Key::from_slice(&[*k, *dtype as u64, *output as u64, traits, tuning]);
    for &Matrix { address, rows, columns, row_stride, column_stride, .. } in
        [&a.matrix, &b.matrix, c]
    {
        let [down, across] = [row_stride as u64, column_stride as u64];
        key.extend_from_slice(&[address % CACHE_LINE, rows, columns, down, across]);
    }
    for band in [a.stored, a.reach, b.stored, b.reach, *band] {
        key.extend_from_slice(&[band.lo as u64, band.hi as u64]);
    }
    for axis in &batch.axes {
        key.push(axis.size);
        key.extend_from_slice(&axis.strides.map(|stride| stride as u64));
    }
    key
}
