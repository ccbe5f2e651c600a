//! The kernels of hip/causal.

use super::kernel::NVIDIA;
use super::matmul::MATRIX_UNIT;
use super::{Body, Entry, Group, Kernel, Source, Takes, abi};
use crate::types::dtype::DType::{self, BF16, F16, F32};
use crate::types::family::Family::{self, Cdna2, Cdna3, Cdna4, Rdna3, Rdna4};

pub(crate) const CAUSAL_TYPES: &[DType] = &[F16, BF16, F32];

/// The most Dk and Dv. A block's registers hold whole columns of the state.
pub(crate) const MOST_FEATURES: u64 = 256;

/// These two are hip/causal/layout.hpp's.
pub(crate) const CHUNK_TOKENS: u64 = 32;
const BOX_FEATURES: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CausalVariant {
    /// A token at a time, for either operation.
    Recurrent,
    Chunked(Chunked),
    /// A very few tokens, of any type.
    Decode,
    /// Between the two passes over a sequence that is cut into segments.
    Scan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Chunked {
    pub atom: SquareAtom,
    /// The most Dk.
    pub keys: u32,
    /// The columns of the state that a block takes.
    pub columns: u32,
    pub delta: bool,
}

/// A matrix instruction of 16 x 16 x 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SquareAtom {
    name: &'static str,
    /// Its class in hip/arch, with `T` for the element type.
    class: &'static str,
    header: &'static str,
    lanes: u32,
}

const MMA: SquareAtom = SquareAtom { name: "mma", class: "Mma<T>", header: "mma", lanes: 32 };
const MFMA: SquareAtom =
    SquareAtom { name: "mfma", class: "Mfma8<T, 16>", header: "mfma", lanes: 64 };
const WMMA11: SquareAtom = SquareAtom { name: "wmma11", class: "Wmma11<T>", header: "wmma", ..MMA };
const WMMA12: SquareAtom = SquareAtom { name: "wmma12", class: "Wmma12<T>", ..WMMA11 };

type ChunkedRow = (SquareAtom, &'static [DType], &'static [Family], &'static [[u32; 2]]);

/// The most Dk, and the columns for a block. The wide one reads each fragment of Q and K for two
/// products and works out the scores once, but makes half the blocks. RDNA lacks the registers for it.
const SHAPES: &[[u32; 2]] = &[[64, 64], [128, 64], [256, 64], [128, 128]];
const NARROW_SHAPES: &[[u32; 2]] = SHAPES.split_at(3).0;

/// Each is built for both operations. gfx908 has no such instruction for bf16, and clang 22 crashes
/// on its kernels for f16.
const CHUNKED: &[ChunkedRow] = &[
    (MFMA, &[F16, BF16], &[Cdna2, Cdna3, Cdna4], SHAPES),
    (WMMA11, &[F16, BF16], &[Rdna3], NARROW_SHAPES),
    (WMMA12, &[F16, BF16], &[Rdna4], NARROW_SHAPES),
    (MMA, &[F16, BF16], NVIDIA, SHAPES),
];

impl Takes for CausalVariant {
    type Params = abi::CausalParams;
}

pub(super) fn table() -> Vec<Kernel> {
    let new = |group, variant, name: &str| {
        Kernel::new(group, Body::Causal(variant), name.to_owned(), "causal")
    };
    let recurrent = |dtype, name| Kernel {
        threads: 128,
        // Eight tokens' q, k, slice of v, decay and beta, in f32.
        shared_bytes: 8 * (4 * (2 * MOST_FEATURES as u32 + 32) + 16),
        ..new(Group::Causal(dtype), CausalVariant::Recurrent, name)
    };
    let mut all = vec![
        Kernel { also: vec![Group::Causal(F16)], ..recurrent(BF16, "causal_float16_recurrent") },
        recurrent(F32, "causal_f32_recurrent"),
        Kernel {
            also: vec![Group::Causal(BF16), Group::Causal(F16)],
            // For each thread a feature of q, k and v, and its parts of two products. Then the gates.
            shared_bytes: 256 * 4 * (3 + 2 * 4) + 16,
            ..new(Group::Causal(F32), CausalVariant::Decode, "causal_decode")
        },
        Kernel {
            shared_bytes: 4 * abi::TRIHIP_CAUSAL_SCAN_COLUMNS * MOST_FEATURES as u32,
            ..new(Group::CausalScan, CausalVariant::Scan, "causal_scan")
        },
    ];
    for &(atom, dtypes, families, sizes) in CHUNKED {
        for (&dtype, &[keys, columns]) in
            dtypes.iter().flat_map(|own| sizes.iter().map(move |k| (own, k)))
        {
            let kernel =
                |delta| Kernel { families, ..Chunked { atom, keys, columns, delta }.kernel(dtype) };
            all.extend([false, true].map(kernel));
        }
    }
    all
}

impl SquareAtom {
    pub(crate) fn class(self, dtype: DType) -> String {
        self.class.replace('T', &dtype.name().to_uppercase())
    }
}

impl Chunked {
    fn kernel(self, dtype: DType) -> Kernel {
        let Self { atom, keys, columns, delta } = self;
        let name = format!(
            "{}_{dtype}_{}_{keys}x{columns}",
            if delta { "delta" } else { "causal" },
            atom.name
        );
        let (body, unit) =
            (Body::Causal(CausalVariant::Chunked(self)), format!("causal{MATRIX_UNIT}"));
        // Q, K twice and V; then the gates and three squares of coefficients. The delta rule has
        // three more, and two that it inverts.
        let boxes = (3 * keys + columns) * 2 * CHUNK_TOKENS as u32;
        let shared_bytes = boxes + 4 * 1024 + if delta { 3 * 1024 + 2 * 1280 } else { 0 };
        Kernel {
            threads: 8 * atom.lanes,
            lanes: atom.lanes,
            shared_bytes,
            ..Kernel::new(Group::Causal(dtype), body, name, &unit)
        }
    }

    /// The blocks that an NVIDIA unit holds. The larger states alone take 128 registers.
    pub(crate) fn resident(self) -> u32 {
        if self.keys * self.columns > 128 * 64 { 1 } else { 2 }
    }
}

impl CausalVariant {
    /// The columns of the state that a block takes.
    pub(crate) fn columns(self, keys: u64) -> u64 {
        match self {
            Self::Chunked(chunked) => chunked.columns.into(),
            // A block of either holds 8192 elements.
            Self::Recurrent | Self::Decode => 8192 >> keys.max(64).next_power_of_two().ilog2(),
            Self::Scan => abi::TRIHIP_CAUSAL_SCAN_COLUMNS.into(),
        }
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        let Kernel { threads, shared_bytes, group, .. } = kernel;
        let dtype = if let Group::Causal(dtype) = group { *dtype } else { F32 };
        let entry = |blocks| Entry::Block { blocks, waves: 1 };
        match self {
            Self::Recurrent => {
                let input = if dtype == F32 { "F32" } else { "Float16" };
                let function =
                    format!("causal::Recurrent<{input}>::run<{threads}, {shared_bytes}>");
                Source::new::<Self>("causal/recurrent", entry(4), function)
            }
            Self::Decode => {
                let function = format!("causal::Decode::run<{threads}, {shared_bytes}>");
                Source::new::<Self>("causal/decode", entry(4), function)
            }
            Self::Scan => {
                let function = format!("causal::Scan::run<{shared_bytes}>");
                Source::new::<Self>("causal/scan", entry(2), function)
            }
            Self::Chunked(chunked @ Chunked { atom, keys, columns, delta }) => {
                let (class, [boxes, value_boxes]) =
                    (atom.class(dtype), [keys, columns].map(|n| n / BOX_FEATURES));
                let function = format!(
                    "causal::chunked<{class}, {boxes}, {value_boxes}, {delta}, {threads}, {shared_bytes}>"
                );
                let mut source =
                    Source::new::<Self>("causal/chunked", entry(chunked.resident()), function);
                source.headers.push(format!("arch/{}", atom.header));
                source
            }
        }
    }
}
