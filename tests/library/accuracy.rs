//! The oracle's bounds, against sums made as kernels make them, right and wrong.

use fastrand::Rng;
use trihip::reference::{Comparison, Input, matmul, solve_triangular};
use trihip::{Complex, Error, Result, Triangle, bf16, f16};

const SIDE: usize = 12;

type Sum = fn(&[f64]) -> f32;

fn in_order(terms: &[f64]) -> f32 {
    terms.iter().fold(0.0, |sum, term| (f64::from(sum) + term) as f32)
}

fn in_pairs(terms: &[f64]) -> f32 {
    let (left, right) = terms.split_at(terms.len() / 2);
    if left.is_empty() { in_order(right) } else { in_pairs(left) + in_pairs(right) }
}

/// The order with the largest partial sums.
fn sorted(terms: &[f64]) -> f32 {
    let mut terms = terms.to_vec();
    terms.sort_by(f64::total_cmp);
    in_order(&terms)
}

/// Drops the digits of `value` that an f32 the size of `largest` does not have.
fn truncate(value: f64, largest: f64) -> f64 {
    let unit = (largest.abs().max(1e-30).log2().floor() - 23.0).exp2();
    (value / unit).trunc() * unit
}

/// As matrix cores do: the sum and `N` terms are aligned to the largest and added, and all is truncated.
fn truncating<const N: usize>(terms: &[f64]) -> f32 {
    let step = |sum: f64, terms: &[f64]| {
        let largest = terms.iter().fold(sum.abs(), |most, term| most.max(term.abs()));
        let sum = terms.iter().chain([&sum]).map(|&term| truncate(term, largest)).sum();
        truncate(sum, sum)
    };
    terms.chunks(N).fold(0.0, step) as f32
}

/// Each partial sum is exact until it is truncated, so that all the errors pull toward zero.
fn toward_zero(terms: &[f64]) -> f32 {
    terms.iter().fold(0.0, |sum, term| truncate(sum + term, sum + term)) as f32
}

const CORRECT: [(&str, Sum); 7] = [
    ("in order", in_order),
    ("in pairs", in_pairs),
    ("sorted", sorted),
    ("toward zero", toward_zero),
    ("truncating each", truncating::<1>),
    ("truncating fours", truncating::<4>),
    ("truncating sixteens", truncating::<16>),
];

/// A and B transposed, of `SIDE` rows each.
struct Factors([Vec<f32>; 2]);

impl Factors {
    fn new(k: usize, mut value: impl FnMut() -> f32) -> Self {
        Self([(); 2].map(|()| (0..SIDE * k).map(|_| value()).collect()))
    }

    /// The oracle's verdict on a kernel that takes each factor through `read`.
    fn judge(
        &self,
        read: impl Fn(f32) -> f32,
        sum: impl Fn(&[f64]) -> f32,
    ) -> Result<Comparison<f32>> {
        let ([a, b], k) = (&self.0, self.0[0].len() / SIDE);
        let element = |(row, column): (&[f32], &[f32])| {
            let terms =
                row.iter().zip(column).map(|(&a, &b)| f64::from(read(a)) * f64::from(read(b)));
            sum(&terms.collect::<Vec<_>>())
        };
        let pairs = a.chunks(k).flat_map(|row| b.chunks(k).map(move |column| (row, column)));
        let found: Vec<_> = pairs.map(element).collect();
        let (a, b) = (Input::new(a, [SIDE, k])?, Input::new(b, [SIDE, k])?.transpose());
        let expected = matmul(a, b, Input::new(&found, [SIDE, SIDE])?).expected()?;
        // In two pieces, so that the errors must survive a merge.
        Ok(expected.compare_piece(0, &found[..5])?.merge(expected.compare_piece(5, &found[5..])?))
    }
}

#[test]
fn one_dropped_term_of_65536_is_a_mismatch() -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    let factors = Factors::new(65536, || if rng.bool() { 1.0 } else { -1.0 });
    assert!(factors.judge(|x| x, in_order)?.is_strict_match());
    assert_eq!(factors.judge(|x| x, |terms| in_order(&terms[1..]))?.mismatches, 144);
    Ok(())
}

#[test]
fn the_strict_test_passes_any_order_and_truncation() -> Result<()> {
    let rng = &mut Rng::with_seed(2);
    for (k, least) in [(1, -1.0), (5, -1.0), (100, -1.0), (100, 0.0), (4096, -1.0), (4096, 0.0)] {
        let factors = Factors::new(k, || (least + (1.0 - least) * rng.f64()) as f32);
        for (name, sum) in CORRECT {
            let comparison = factors.judge(|x| x, sum)?;
            println!("K = {k}, from {least}, {name}: {comparison}");
            assert!(comparison.is_strict_match(), "K = {k}, from {least}, {name}: {comparison}");
        }
    }
    Ok(())
}

#[test]
fn the_strict_test_tells_tf32_and_bf16_from_f32() -> Result<()> {
    let rng = &mut Rng::with_seed(3);
    let factors = Factors::new(4096, || (2.0 * rng.f64() - 1.0) as f32);
    type Read = fn(f32) -> f32;
    let readers: [(&str, Read); 3] = [
        ("rounded to TF32", |x| f32::from_bits((x.to_bits() + 0x1000) & !0x1fff)),
        ("truncated to TF32", |x| f32::from_bits(x.to_bits() & !0x1fff)),
        ("rounded to bf16", |x| bf16::from_f32(x).to_f32()),
    ];
    for (name, read) in readers {
        let comparison = factors.judge(read, in_pairs)?;
        println!("{name}: {comparison}");
        assert!(comparison.is_match() && !comparison.is_strict_match(), "{name}: {comparison}");
        assert!(comparison.rms_error() > Some(1.5), "{name}: {comparison}");
    }
    // One element that is far out hardly moves the mean, but it is the worst.
    let first = std::cell::Cell::new(true);
    let comparison =
        factors.judge(|x| x, |terms| in_order(terms) + if first.take() { 0.03 } else { 0.0 })?;
    assert!(comparison.is_match() && !comparison.is_strict_match(), "{comparison}");
    assert!(
        comparison.rms_error() < Some(1.0) && comparison.worst_error() > Some(8.0),
        "{comparison}"
    );
    Ok(())
}

/// Whole numbers times powers of two, on both sides of what f32 sums exactly.
#[test]
fn no_correct_way_to_sum_and_scale_is_rejected() -> Result<()> {
    let (rng, mut exact) = (&mut Rng::with_seed(4), 0);
    for _ in 0..4000 {
        let (k, bits, scale) =
            (rng.usize(1..20), rng.u32(1..14), [0, 0, -10, -66, 40][rng.usize(..5)]);
        let mut value = || rng.i32(-1 << bits..1 << bits) as f32 * 2f32.powi(scale + rng.i32(0..3));
        let [a, b] = [(); 2].map(|()| (0..k).map(|_| value()).collect::<Vec<_>>());
        let old = [value() * value()];
        let [alpha, beta] = [(); 2].map(|()| [1.0, 1.0, -2.0, 3.0, 0.1, 4097.0f32][rng.usize(..6)]);
        let product =
            matmul(Input::new(&a, [1, k])?, Input::new(&b, [k, 1])?, Input::new(&old, [1, 1])?);
        let expected = product.alpha(alpha).beta(beta).expected()?;
        exact += usize::from(expected.compare(&[f32::NAN])?.examples[0].bound == Some(0.0));

        let terms: Vec<_> = a.iter().zip(&b).map(|(&a, &b)| f64::from(a) * f64::from(b)).collect();
        let flush = |x: f32| if x.is_subnormal() { 0.0 } else { x };
        let flushed = terms.iter().fold(0.0, |sum, &term| flush(sum + flush(term as f32)));
        let each_scaled = a.iter().zip(&b).fold(beta * old[0], |sum, (a, b)| sum + alpha * a * b);
        let sums = [in_order, in_pairs, sorted].map(|sum| sum(&terms)).into_iter().chain([flushed]);
        let sums = sums.chain((scale > -20).then(|| truncating::<4>(&terms)));
        for found in sums.map(|sum| alpha * sum + beta * old[0]).chain([each_scaled]) {
            let comparison = expected.compare(&[found])?;
            assert!(comparison.is_match(), "{alpha} {a:?} {b:?} {beta} {old:?}: {comparison}");
        }
    }
    assert!((500..3000).contains(&exact), "{exact} sums were exact");
    Ok(())
}

#[test]
fn an_exact_sum_is_allowed_the_outputs_rounding_alone() -> Result<()> {
    // Past 256 bf16 holds only even numbers, and past 512 only multiples of four.
    for (sum, right, wrong) in
        [(255, &[255][..], [254, 256]), (257, &[256, 258], [255, 260]), (513, &[512], [510, 516])]
    {
        let ones = vec![bf16::ONE; sum];
        let (a, c) = (Input::new(&ones, [1, sum])?, Input::new(&ones, [1, 1])?);
        let expected = matmul(a.clone(), a.transpose(), c).expected()?;
        for found in right.iter().chain(&wrong) {
            let comparison = expected.compare(&[bf16::from_f32(*found as f32)])?;
            assert_eq!(comparison.is_match(), right.contains(found), "{sum}: {found}");
        }
    }
    Ok(())
}

#[test]
fn complex_and_f64_sums_are_exact_too() -> Result<()> {
    let (k, z) = (65536, Complex::<f32>::new);
    let a = vec![z(1.0, -1.0); k];
    let (row, c) = (Input::new(&a, [1, k])?, Input::new(&a, [1, 1])?);
    let product = matmul(row.clone(), row.transpose().conj(), c);
    let expected = product.alpha(z(0.0, 2.0)).beta(z(3.0, 0.0)).expected()?;
    assert!(expected.compare(&[z(3.0, 262_141.0)])?.is_match());
    assert!(!expected.compare(&[z(3.0, 262_140.0)])?.is_match());
    assert!(!expected.compare(&[z(3.001, 262_141.0)])?.is_match());

    // One more, and a partial sum could be past what f64 holds of odd numbers.
    for (large, is_exact) in [(2f64.powi(53) - 2.0, true), (2f64.powi(53), false)] {
        let a = [large, 1.0];
        let (row, ones) = (Input::new(&a, [1, 2])?, Input::new(&[1.0; 2], [2, 1])?);
        let expected = matmul(row, ones, Input::new(&a, [1, 1])?).expected()?;
        assert_eq!(expected.compare(&[large + 2.0])?.is_match(), !is_exact);
    }
    Ok(())
}

#[test]
fn a_subnormal_factor_or_a_slack_loosens_an_exact_sum() -> Result<()> {
    let bound = |first: f16, slack: f64| {
        let a = [first, f16::MIN_POSITIVE];
        let (row, c) = (Input::new(&a, [1, 2])?, Input::new(&[0.0f32], [1, 1])?);
        let product = matmul(row, Input::new(&[f16::ONE; 2], [2, 1])?, c).slack(slack);
        Ok::<_, Error>(product.expected()?.compare(&[9.0])?.examples[0].bound.unwrap())
    };
    assert_eq!(bound(f16::ONE, 0.0)?, 0.0);
    assert!(bound(f16::MIN_POSITIVE_SUBNORMAL, 0.0)? > 0.0);
    let [some, most] = [bound(f16::ONE, 1e-7)?, bound(f16::ONE, f64::INFINITY)?];
    assert!(1e-7 < some && some < most && most < 1e-6, "{some} {most}");
    for slack in [-1.0, f64::NAN] {
        assert!(matches!(bound(f16::ONE, slack), Err(Error::Argument { name: "slack", .. })));
    }
    Ok(())
}

#[test]
fn a_residual_may_miss_though_its_own_sum_is_exact() -> Result<()> {
    let mut missed = 0;
    for (pivot, side) in
        (1..40u8).flat_map(|pivot| (1..40u8).map(move |side| (f32::from(pivot), f32::from(side))))
    {
        let [a, b, x] = [pivot, side, side / pivot].map(|value| [bf16::from_f32(value)]);
        let system = solve_triangular(Triangle::lower(), Input::new(&a, [1, 1])?);
        let expected = system.right_sides(Input::new(&x, [1, 1])?)?;
        assert!(expected.compare(&b)?.is_strict_match(), "{side} / {pivot}");
        missed += usize::from(expected.to_vec()? != b);
    }
    assert!(missed > 0, "every product rounded to its right-hand side");
    Ok(())
}
