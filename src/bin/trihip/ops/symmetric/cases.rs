//! symm, hemm, syr2k and her2k. Their kernels have cases of their own, so these are about how the
//! launches are put together. Each runs in passes if it can, and again from a copy if it asks for one.

use fastrand::Rng;
use trihip::{DType, Rest, Triangle};

use super::job::{Form, SymmetricJob};
use crate::job::Pattern;
use crate::ops::matmul::PRODUCT_TYPES;
use crate::suite::{Kernels, Level, Storage, Suite, any_diagonal, broadcast, edgy_size, tangled};

pub fn add(suite: &mut Suite) {
    for (index, &types) in PRODUCT_TYPES.iter().enumerate() {
        for (name, is_symm) in [("symm", true), ("syr2k", false)] {
            let label = format!("symmetric/{name} {} to {}", types.0, types.1);
            // A complex type has the most options.
            let counts = if types.0.is_complex() { [10, 40] } else { [2, 10] };
            suite.add_random(&label, index, counts, move |context, rng, _, most| {
                let job = random(rng, types, is_symm, most);
                let kernels =
                    if rng.u8(0..4) == 0 { Kernels::One(rng.usize(..)) } else { Kernels::Planned };
                context.check_both(&job, kernels)
            });
        }
    }
    // At these sizes a GPU's products use a workspace too, and syr2k takes a copy by choice.
    let (symm, syr2k) = (|| Form::Symm { left: true }, || Form::Syr2k(Rest::Keep));
    for (name, dtype, form, sizes) in [
        ("symm with a long K", DType::BF16, symm(), [[2049; 2], [2049, 9], [2049, 9]]),
        ("hemm with a few columns", DType::Complex64, symm(), [[1500; 2], [1500, 3], [1500, 3]]),
        ("syr2k with a long K", DType::F16, syr2k(), [[70, 9001], [70, 9001], [70; 2]]),
        ("syr2k in passes with a long K", DType::F32, syr2k(), [[70, 9001], [70, 9001], [70; 2]]),
        ("her2k of a low rank", DType::Complex128, syr2k(), [[800, 5], [800, 5], [800; 2]]),
    ] {
        let [a, b, c] = sizes.map(|size| Storage::SKEWED.place(&size));
        let job = SymmetricJob {
            types: (dtype, dtype),
            a,
            b,
            c,
            addend: None,
            alpha: "1".to_owned(),
            beta: "1".to_owned(),
            form,
            part: Triangle::upper(),
            hermitian: true,
            conj: [false; 2],
            pattern: Pattern::Random,
        };
        let name = format!("symmetric/{name}");
        suite.add(Level::Full, name, move |context| context.check_both(&job, Kernels::Planned));
    }
}

fn random(rng: &mut Rng, types: (DType, DType), is_symm: bool, most: usize) -> SymmetricJob {
    let (side, other) = (edgy_size(rng, most), edgy_size(rng, most));
    let half = if rng.bool() { Triangle::lower() } else { Triangle::upper() };
    let (form, part, sizes) = if is_symm {
        let (left, inward) = (rng.bool(), if half.is_lower() { -1 } else { 1 });
        let strict = half.diagonal(inward * rng.i64(1..3));
        let b = if left { [side, other] } else { [other, side] };
        (
            Form::Symm { left },
            [half, half, half, half.unit(), strict][rng.usize(..5)],
            [[side; 2], b, b],
        )
    } else {
        let rests = [Rest::Keep, Rest::Fill("1".to_owned()), Rest::Mirror, Rest::Hermitian];
        let index = rng.usize(..rests.len());
        let k = if index < 2 && rng.bool() { any_diagonal(rng, side, side) } else { 0 };
        (
            Form::Syr2k(rests[index].clone()),
            half.diagonal(k),
            [[side, other], [side, other], [side; 2]],
        )
    };
    let batch: Vec<_> = (0..rng.usize(0..3)).map(|_| rng.usize(1..4)).collect();
    let mut place = |size, is_input, repeats| {
        let shape = broadcast(rng, &batch, size, is_input);
        tangled(rng, &shape, repeats)
    };
    let [a, b, c, addend] = [
        place(sizes[0], true, true),
        place(sizes[1], true, true),
        place(sizes[2], false, false),
        place(sizes[2], true, true),
    ];
    let scalars: &[&str] = if types.0.is_complex() {
        &["1", "-2", "1+2i", "-i", "0"]
    } else {
        &["1", "1", "-2", "3", "0"]
    };
    SymmetricJob {
        types,
        a,
        b,
        c,
        addend: (rng.u8(0..3) == 0).then_some(addend),
        alpha: scalars[rng.usize(..5)].to_owned(),
        beta: if rng.bool() { "0" } else { scalars[rng.usize(..4)] }.to_owned(),
        form,
        part,
        hermitian: rng.u8(0..3) > 0,
        conj: [rng.bool(), rng.bool()],
        pattern: Pattern::Random,
    }
}
