//! The kernels of hip/causal.

use super::kernel::NVIDIA;
use super::matmul::MATRIX_UNIT;
use super::{Body, Entry, Group, Kernel, Source, Takes, abi};
use crate::types::dtype::DType::{self, BF16, F16, F32};
use crate::types::family::Family::{self, *};

pub(crate) const CAUSAL_TYPES: &[DType] = &[F16, BF16, F32];

/// The most Dk and Dv. A block's registers hold whole columns of the state.
pub(crate) const MOST_FEATURES: u64 = 256;

/// These two are hip/causal/layout.hpp's.
pub(crate) const CHUNK_TOKENS: u64 = 32;
const BOX_FEATURES: u32 = 64;

/// These two are hip/causal/widening/layout.hpp's.
pub(crate) const WIDENED_TOKENS: u64 = 16;
const WIDENED_COLUMNS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CausalVariant {
    Chunked(Chunked),
    Widening(Widening),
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

/// Chunks of any type, worked out in f32, for either operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Widening {
    /// The most Dk.
    pub keys: u32,
    /// Only CDNA has matrix cores for f32. The other cards use plain arithmetic.
    pub mfma: bool,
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
    let mut all = vec![
        Kernel {
            also: vec![Group::Causal(BF16), Group::Causal(F16)],
            // For each thread a feature of q, k and v, and its parts of two products. Then the gates.
            shared_bytes: 256 * 4 * (3 + 2 * 4) + 16,
            ..new(Group::Causal(F32), CausalVariant::Decode, "causal_decode")
        },
        Kernel {
            shared_bytes: 4 * abi::TRIHIP_CAUSAL_SCAN_COLUMNS * MOST_FEATURES as u32,
            dependent: true,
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
    // These come last, so that the planner can mostly rule them out at a glance.
    for mfma in [false, true] {
        all.extend([64, 128, 256].map(|keys| Widening { keys, mfma }.kernel()));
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
            dependent: true,
            ..Kernel::new(Group::Causal(dtype), body, name, &unit)
        }
    }

    /// Whether it can move operands an element at a time. NVIDIA's narrow kernel for Dk = 128 has no
    /// registers to spare for that, and leaves it to the wide one.
    pub(crate) fn takes_any_strides(self) -> bool {
        (self.atom, self.keys, self.columns) != (MMA, 128, 64)
    }

    /// The blocks that an NVIDIA unit holds. The larger states alone take 128 registers.
    pub(crate) fn resident(self) -> u32 {
        if self.keys * self.columns > 128 * 64 { 1 } else { 2 }
    }
}

impl Widening {
    fn kernel(self) -> Kernel {
        let Self { keys, mfma } = self;
        let (name, unit, threads, padding, families): (_, _, _, _, &[_]) = match mfma {
            true => ("mfma", MATRIX_UNIT, 256, 32, &[Cdna1, Cdna2, Cdna3, Cdna4]),
            false => ("fma", "", keys, 64, &[Gcn5, Rdna2, Rdna3, Rdna4, Ampere, Hopper, Host]),
        };
        let (body, name) = (
            Body::Causal(CausalVariant::Widening(self)),
            format!("causal_widening_{name}_{keys}x{WIDENED_COLUMNS}"),
        );
        // Each token has q and k, two rows of sums, a row of three squares, and two gates.
        let token_bytes = 2 * (4 * keys + padding) + 2 * (4 * WIDENED_COLUMNS + 32) + 3 * 80 + 8;
        Kernel {
            also: vec![Group::Causal(BF16), Group::Causal(F16)],
            families,
            threads,
            shared_bytes: WIDENED_TOKENS as u32 * token_bytes,
            dependent: true,
            ..Kernel::new(Group::Causal(F32), body, name, &format!("causal{unit}"))
        }
    }

    /// What holds the state and does its products, in hip/causal/widening.
    pub(crate) fn class(self) -> String {
        format!("causal::widening::By{}<{}>", if self.mfma { "Mfma" } else { "Fma" }, self.keys)
    }
}

impl CausalVariant {
    /// The columns of the state that a block takes.
    pub(crate) fn columns(self, keys: u64) -> u64 {
        match self {
            Self::Chunked(chunked) => chunked.columns.into(),
            Self::Widening(_) => WIDENED_COLUMNS.into(),
            // A block holds 8192 elements.
            Self::Decode => 8192 >> keys.max(64).next_power_of_two().ilog2(),
            Self::Scan => abi::TRIHIP_CAUSAL_SCAN_COLUMNS.into(),
        }
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        let Kernel { threads, shared_bytes, group, .. } = kernel;
        let dtype = if let Group::Causal(dtype) = group { *dtype } else { F32 };
        let entry = |blocks| Entry::Block { blocks, waves: 1 };
        match self {
            Self::Widening(own) => {
                let function = format!(
                    "causal::widening::chunked<{}, {threads}, {shared_bytes}>",
                    own.class()
                );
                // Twelve of NVIDIA's warps to a unit leave a thread 168 registers.
                // Two blocks fit CDNA's shared memory, but for the largest Dk.
                let waves = if own.mfma && own.keys < 256 { 2 } else { 1 };
                let entry = Entry::Block { blocks: 384 / threads, waves };
                let mut source = Source::new::<Self>("causal/widening/chunked", entry, function);
                let tile = if own.mfma { "mfma" } else { "fma" };
                source.headers.push(format!("causal/widening/{tile}"));
                source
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
                    "causal::chunked<{class}, {boxes}, {value_boxes}, {delta}, {}, {threads}, {shared_bytes}>",
                    chunked.takes_any_strides()
                );
                let mut source =
                    Source::new::<Self>("causal/chunked", entry(chunked.resident()), function);
                source.headers.push(format!("arch/{}", atom.header));
                source
            }
        }
    }
}
