//! Whether strided arrays share memory, decided exactly.
//!
//! Both questions ask if `sum(step * x) == target` has a solution with each `x` in a range. That is
//! hard in general, but trying the longest step first leaves one or two values of each `x` for any
//! layout made by slicing and permuting.

use smallvec::SmallVec;

use super::Layout;
use crate::types::error::{Error, Result};

/// Values to try before giving up.
const BUDGET: u32 = 1 << 20;

/// `step * x` for `x` in `0..=most`.
#[derive(Clone, Copy)]
struct Term {
    step: i128,
    most: i128,
}

type Terms = SmallVec<[Term; 8]>;

/// An array in memory.
#[derive(Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub name: &'static str,
    /// The address of the buffer, from which the layout's offset counts.
    pub base: usize,
    pub element_size: usize,
    pub layout: &'a Layout,
}

impl Placed<'_> {
    fn terms(&self) -> impl Iterator<Item = Term> {
        self.layout.axes().filter(|&(size, _)| size > 1).map(|(size, stride)| Term {
            step: stride.unsigned_abs() as i128 * self.element_size as i128,
            most: size as i128 - 1,
        })
    }

    /// The first and last byte.
    fn bytes(&self) -> Option<(i128, i128)> {
        let (base, size) = (self.base as i128, self.element_size as i128);
        let (low, high) = self.layout.extent()?;
        Some((base + i128::from(low) * size, base + (i128::from(high) + 1) * size - 1))
    }

    fn undecided(&self) -> Error {
        let rule = format!("its strides are too tangled to rule out an overlap in {BUDGET} steps");
        Error::Argument { name: self.name, value: self.layout.to_string(), rule }
    }

    pub(crate) fn check_distinct_elements(&self) -> Result<()> {
        if self.layout.is_empty() {
            return Ok(());
        }
        let mut terms: Terms = self.terms().collect();
        terms.sort_unstable_by_key(|term| term.step);
        let (mut reach, mut budget) = (0, BUDGET);
        for (i, term) in terms.iter().enumerate() {
            // Can a move forward on this axis be undone by moves either way on the shorter ones?
            if term.step <= reach {
                let both_ways = terms[..i].iter().map(|t| Term { most: 2 * t.most, ..*t });
                let moves = both_ways.chain([Term { most: term.most - 1, ..*term }]).collect();
                if solvable(moves, reach - term.step, &mut budget)
                    .ok_or_else(|| self.undecided())?
                {
                    return Err(Error::SelfOverlap {
                        operand: self.name,
                        shape: self.layout.shape().to_vec(),
                        strides: self.layout.strides().to_vec(),
                    });
                }
            }
            reach += term.step * term.most;
        }
        Ok(())
    }

    pub(crate) fn check_apart_from(&self, input: &Placed) -> Result<()> {
        let (Some((first, last)), Some((other_first, other_last))) = (self.bytes(), input.bytes())
        else {
            return Ok(());
        };
        if last < other_first || other_last < first {
            return Ok(());
        }
        // A byte counted up from our first is the same as one counted down from their last.
        let within = Term { step: 1, most: (self.element_size + input.element_size) as i128 - 2 };
        let terms = self.terms().chain(input.terms()).chain([within]).collect();
        if solvable(terms, other_last - first, &mut { BUDGET }).ok_or_else(|| self.undecided())? {
            return Err(Error::Overlap {
                output: self.name,
                output_layout: self.layout.to_string(),
                input: input.name,
                input_layout: input.layout.to_string(),
            });
        }
        Ok(())
    }
}

/// `None` when the budget runs out.
fn solvable(mut terms: Terms, target: i128, budget: &mut u32) -> Option<bool> {
    terms.retain(|term| term.step > 0 && term.most > 0);
    terms.sort_unstable_by_key(|term| term.step);
    // A term that goes on from a shorter one with no gap only lengthens it.
    terms.dedup_by(|long, short| {
        let joins = long.step % short.step == 0 && long.step / short.step <= short.most + 1;
        if joins {
            short.most += long.step / short.step * long.most;
        }
        joins
    });
    search(&terms, target, budget)
}

fn search(terms: &[Term], target: i128, budget: &mut u32) -> Option<bool> {
    let Some((longest, rest)) = terms.split_last() else {
        return Some(target == 0);
    };
    // The shortest terms move the sum by at most `slack`, and the others keep it on a lattice.
    let mut slack = 0;
    for (i, term) in terms.iter().enumerate() {
        if target.rem_euclid(terms[i..].iter().fold(0, |all, t| gcd(all, t.step))) > slack {
            return Some(false);
        }
        slack += term.step * term.most;
    }
    let reach = slack - longest.step * longest.most;
    let least = (target - reach + longest.step - 1).div_euclid(longest.step).max(0);
    for x in least..=target.div_euclid(longest.step).min(longest.most) {
        *budget = budget.checked_sub(1)?;
        if search(rest, target - x * longest.step, budget)? {
            return Some(true);
        }
    }
    Some(false)
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn random_layout(rng: &mut fastrand::Rng) -> Layout {
        let shape: Vec<_> = (0..rng.usize(1..4)).map(|_| rng.usize(1..5)).collect();
        let strides: Vec<_> = shape.iter().map(|_| rng.isize(-14..15)).collect();
        Layout::new(shape, strides, rng.usize(200..230)).unwrap()
    }

    fn every_byte(array: &Placed) -> Vec<isize> {
        let size = array.element_size as isize;
        let mut bytes: Vec<_> = (0..size).collect();
        for (count, stride) in array.layout.axes() {
            let steps = (0..count as isize).map(|i| i * stride * size);
            bytes = steps.flat_map(|step| bytes.iter().map(move |byte| byte + step)).collect();
        }
        let start = array.base as isize + array.layout.offset() as isize * size;
        bytes.iter().map(|byte| start + byte).collect()
    }

    #[test]
    fn agrees_with_listing_every_byte() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut overlaps = [0; 2];
        for _ in 0..20_000 {
            let layouts = [random_layout(&mut rng), random_layout(&mut rng)];
            let [out, input] = layouts.each_ref().map(|layout| {
                let element_size = 1 << rng.usize(0..3);
                Placed { name: "x", base: 1000 - 215 * element_size, element_size, layout }
            });
            let listed = every_byte(&out);
            let distinct: HashSet<_> = listed.iter().collect();
            let shared = every_byte(&input).iter().any(|byte| distinct.contains(byte));
            let alone = out.check_distinct_elements();
            assert_eq!(alone.is_err(), distinct.len() < listed.len(), "{}", out.layout);
            assert_eq!(out.check_apart_from(&input).is_err(), shared, "{layouts:?}");
            overlaps[usize::from(shared)] += 1;
        }
        assert!(overlaps.iter().all(|&count| count > 2000), "{overlaps:?}");
    }

    #[test]
    fn decides_huge_interleaved_slices() {
        let parent = Layout::row_major([1 << 24, 1 << 24]).unwrap();
        let columns = |first, step| parent.clone().narrow(1, first..1 << 24)?.step_by(1, step);
        let rows = |first, step| parent.clone().narrow(0, first..1 << 24)?.step_by(0, step);
        let apart = |out: Result<Layout>, input: Result<Layout>| {
            let layouts = [out.unwrap(), input.unwrap()];
            let [out, input] = layouts.each_ref().map(|layout| Placed {
                name: "x",
                base: 0,
                element_size: 4,
                layout,
            });
            out.check_apart_from(&input)
        };
        assert_eq!(apart(columns(0, 2), columns(1, 4)), Ok(()));
        assert_eq!(apart(rows(0, 4), rows(1, 6)), Ok(()));
        assert!(matches!(apart(rows(0, 2), columns(1, 2)), Err(Error::Overlap { .. })));
    }
}
