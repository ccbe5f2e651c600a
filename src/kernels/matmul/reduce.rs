//! The second launch of split-K, hip/matmul/reduce.hpp.

use super::inputs::{BYTES, FLOAT8, FLOAT16, INTS, LONGS, SHORTS};
use crate::kernels::{Body, CHUNK_BYTES, Entry, Group, Kernel, Source, Takes, abi};
use crate::types::dtype::DType::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reduce;

impl Takes for Reduce {
    type Params = abi::ReduceParams;
}

/// It reads no input, so one kernel serves all the products with the same sums and outputs.
pub(in crate::kernels) fn table() -> Vec<Kernel> {
    let sets = [
        ("i32", [BYTES, INTS].concat()),
        ("i16", SHORTS.to_vec()),
        ("i64", LONGS.to_vec()),
        ("f32", [FLOAT16, FLOAT8, &[F32]].concat()),
        ("f64", vec![F64]),
        ("complex64", vec![Complex64]),
        ("complex128", vec![Complex128]),
    ];
    let kernel = |(sum, inputs): (_, Vec<_>)| {
        let name = format!("reduce_{sum}");
        let kernel = Kernel::taking(&inputs, Group::Reduce, Body::Reduce(Reduce), name, "reduce");
        Kernel { shared_bytes: kernel.threads * CHUNK_BYTES, dependent: true, ..kernel }
    };
    sets.into_iter().map(kernel).collect()
}

impl Reduce {
    pub(in crate::kernels) fn source(self, kernel: &Kernel) -> Source {
        let function = format!("matmul_reduce<{}, {}>", kernel.input_type(), kernel.threads);
        // It waits on loads, which four blocks on a unit are assumed to overlap.
        Source::new::<Self>("matmul/reduce", Entry::Block { blocks: 4, waves: 4 }, function)
    }
}
