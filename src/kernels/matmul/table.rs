//! Every product variant, listed once.
//!
//! No AMD card has been timed, so AMD's tiles are assumed: they fit each card's registers and LDS,
//! and the ping-pong ones follow published kernels. NVIDIA's have been swept on an H200 only.

use super::inputs::{BYTES, FLOAT8, FLOAT16, Inputs, OCP_FLOAT8, SHORTS};
use super::{Atom, Hopper, Tile};
use crate::kernels::kernel::{EVERYWHERE, NVIDIA};
use crate::types::dtype::DType::{self, *};
use crate::types::family::Family::{
    self, Ampere, Cdna1, Cdna2, Cdna3, Cdna4, Gcn5, Host, Rdna2, Rdna3, Rdna4,
};

const UNALIGNED_CHUNKS: &[Family] = &[Gcn5, Cdna1, Cdna2, Cdna3, Cdna4, Rdna2, Rdna3, Rdna4, Host];
const NO_F64_CORES: &[Family] = &[Gcn5, Cdna1, Rdna2, Rdna3, Rdna4];

type StagedRow = (Atom, &'static [DType], &'static [Family], &'static [Tile]);

/// Each is built for the four storage orders of A and B. e5m2 has one tile, as few products are of
/// two such operands. On Hopper the large 16-bit tile serves only what `wgmma` cannot load and no
/// workspace packs. It stays for bf16, because that is where the staged source can be timed.
#[rustfmt::skip]
pub(super) const STAGED: &[StagedRow] = &[
    (OUTER,  &[I32],           UNALIGNED_CHUNKS,              &[FMA_LARGE, OUTER_SMALL]),
    (OUTER,  &[F32],           &[Gcn5, Rdna2, Rdna3, Rdna4],  &[FMA_LARGE, OUTER_SMALL]),
    (OUTER,  &[I32, F32],      NVIDIA,                        &[OUTER_MEDIUM, OUTER_TINY]),
    (OUTER,  &[F32],           NVIDIA,                        &[OUTER_LARGE, OUTER_SMALL.by_elements()]),
    (FMA,    &[I64],           EVERYWHERE,                    &[FMA_WIDE]),
    (FMA,    &[I8, F16, BF16], &[Gcn5, Rdna2],                &[FMA_LARGE, FMA_SMALL]),
    (FMA,    &[F64],           NO_F64_CORES,                  &[FMA_SMALL]),
    (MFMA8,  &[I8, F16, BF16], &[Cdna3],                      CDNA3_PING_PONG),
    (MFMA16, &[I8, F16, BF16], &[Cdna4],                      CDNA4_PING_PONG),
    (MFMA4,  &[BF16],          &[Cdna1],                      &[CDNA_MEDIUM, CDNA_SMALL]),
    (MFMA4,  &[I8],            &[Cdna1, Cdna2],               &[CDNA_MEDIUM, CDNA_SMALL]),
    (MFMA4,  &[F32],           &[Cdna1, Cdna2, Cdna3, Cdna4], &[CDNA_MEDIUM, CDNA_SMALL]),
    (MFMA8,  &[F16],           &[Cdna1, Cdna2, Cdna3],        &[CDNA_MEDIUM, CDNA_SMALL]),
    (MFMA8,  &[BF16],          &[Cdna2, Cdna3],               &[CDNA_MEDIUM, CDNA_SMALL]),
    (MFMA8,  &[F16, BF16],     &[Cdna2],                      &[CDNA_LARGE]),
    (MFMA8,  &[I8],            &[Cdna3],                      &[CDNA_MEDIUM, CDNA_SMALL]),
    (MFMA8,  &[F64],           &[Cdna2, Cdna3, Cdna4],        &[CDNA_F64, CDNA_SMALL]),
    (MFMA16, &[I8, F16, BF16], &[Cdna4],                      &[CDNA_MEDIUM, CDNA_SMALL]),
    (WMMA11, &[I8, F16, BF16], &[Rdna3],                      &[WAVE32_MEDIUM, WAVE32_SMALL]),
    (WMMA12, &[I8, F16, BF16], &[Rdna4],                      &[RDNA_LARGE, WAVE32_MEDIUM, WAVE32_SMALL]),
    (MMA,    &[I8, BF16],      NVIDIA,                        &[NVIDIA_LARGE]),
    (MMA,    &[F16],           &[Ampere],                     &[NVIDIA_LARGE]),
    (MMA,    &[I8, F16, BF16], NVIDIA,                        &[WAVE32_SMALL]),
    (MMA,    &[I8, F16, BF16], &[Ampere],                     &[WAVE32_MEDIUM]),
    (MMA,    &[F64],           NVIDIA,                        &[NVIDIA_F64, NVIDIA_F64_SMALL, NVIDIA_F64_TINY]),
    (FMA,    &[Complex64],     &[Gcn5, Rdna2, Rdna3, Rdna4],  &[FMA_SMALL]),
    (OUTER,  &[Complex64],     NVIDIA,                        &[OUTER_COMPLEX]),
    (FMA,    &[Complex64],     NVIDIA,                        &[FMA_SMALL.by_elements()]),
    (FMA,    &[Complex128],    NO_F64_CORES,                  &[FMA_WIDE]),
    (CMFMA,  &[Complex64],     &[Cdna1, Cdna2, Cdna3, Cdna4], &[CDNA_SMALL]),
    (CMFMA,  &[Complex128],    &[Cdna2, Cdna3, Cdna4],        &[CDNA_SMALL]),
    (MMA,    &[Complex128],    NVIDIA,                        &[NVIDIA_COMPLEX]),
    (MFMA8,  &[F8E4M3FNUZ],    &[Cdna3],                      &[SQUARE, HALF, CDNA_SMALL]),
    (MFMA8,  &[F8E5M2FNUZ],    &[Cdna3],                      &[CDNA_MEDIUM]),
    (MFMA32, &[F8E4M3FN],      &[Cdna4],                      &[SQUARE.direct(2), HALF.direct(3), CDNA_SMALL]),
    (MFMA32, &[F8E5M2],        &[Cdna4],                      &[CDNA_DEEP]),
    (WMMA12, &[F8E4M3FN],      &[Rdna4],                      &[RDNA_LARGE, WAVE32_SMALL]),
    (WMMA12, &[F8E5M2],        &[Rdna4],                      &[WAVE32_MEDIUM]),
];

/// For the types, and the forms of fp8, that a card has no instruction for.
#[rustfmt::skip]
pub(super) const WIDENING: &[(Atom, Inputs, &[Family], Tile)] = &[
    (FMA,    SHORTS, EVERYWHERE,      FMA_SMALL.widening()),
    (FMA,    FLOAT8, &[Gcn5, Rdna2],  FMA_SMALL.widening()),
    (MFMA4,  FLOAT8, &[Cdna1],        CDNA_MEDIUM.widening()),
    (MFMA8,  FLOAT8, &[Cdna2, Cdna3], CDNA_MEDIUM.widening()),
    (MFMA16, FLOAT8, &[Cdna4],        CDNA_MEDIUM.widening()),
    (WMMA11, FLOAT8, &[Rdna3],        WAVE32_WIDENING),
    (WMMA12, FLOAT8, &[Rdna4],        WAVE32_WIDENING),
    (MMA,    FLOAT8, NVIDIA,          WAVE32_WIDENING),
];

/// Each serves every storage order. After the tile come the stages, and the blocks on an SM. The
/// stages nearly fill a block's share of the SM's 228 KiB of shared memory.
pub(super) const HOPPER: &[(&[Inputs], Hopper)] = &[
    (&[FLOAT16, BYTES, OCP_FLOAT8], Hopper::new([128, 256], 4, 1)),
    (&[FLOAT16], Hopper::new([128, 192], 4, 1)),
    (&[FLOAT16, OCP_FLOAT8], Hopper::new([128, 128], 6, 1)),
    (&[FLOAT16], Hopper::new([64, 128], 8, 1)),
    (&[FLOAT16, BYTES, OCP_FLOAT8], Hopper::new([64, 128], 4, 2)),
    (&[FLOAT16], Hopper::new([64, 64], 12, 1)),
    (&[FLOAT16], Hopper::new([64, 64], 6, 2)),
    (&[FLOAT16], Hopper::new([128, 256], 3, 1).realigning()),
    (&[FLOAT16], Hopper::new([128, 192], 4, 1).realigning()),
    (&[FLOAT16], Hopper::new([128, 128], 5, 1).realigning()),
    (&[FLOAT16], Hopper::new([64, 64], 5, 2).realigning()),
];

const OUTER: Atom = Atom { name: "Outer", header: "outer", ..FMA };
const FMA: Atom = Atom { name: "Fma", header: "fma", lanes: 64, matrix_cores: false };
/// Named for the bytes that an instruction takes from each lane.
const MFMA4: Atom = Atom { name: "Mfma4", header: "mfma", lanes: 64, matrix_cores: true };
const MFMA8: Atom = Atom { name: "Mfma8", ..MFMA4 };
const MFMA16: Atom = Atom { name: "Mfma16", ..MFMA4 };
const MFMA32: Atom = Atom { name: "Mfma32", ..MFMA4 };
const CMFMA: Atom = Atom { name: "ComplexMfma", ..MFMA4 };
const WMMA11: Atom = Atom { name: "Wmma11", header: "wmma", lanes: 32, matrix_cores: true };
const WMMA12: Atom = Atom { name: "Wmma12", ..WMMA11 };
const MMA: Atom = Atom { name: "Mma", header: "mma", lanes: 32, matrix_cores: true };

/// The smaller two fill MI300X's 304 units where the square leaves many idle. A product of 4096 has
/// exactly 304 tiles of 224 x 256, and its triangle has 272 of 256 x 128.
const CDNA3_PING_PONG: &[Tile] = &[SQUARE, Tile::ping_pong([224, 256], [2, 4]), HALF];
/// The triangle of 4096 has 253 tiles of 192 x 192 for MI355X's 256 units. The last loads through
/// registers, for lines that do not start at a multiple of 4 bytes.
const CDNA4_PING_PONG: &[Tile] =
    &[SQUARE.direct(2), HALF.direct(3), Tile::ping_pong([192, 192], [2, 4]).direct(3), SQUARE];
const SQUARE: Tile = Tile::ping_pong([256, 256], [2, 4]);
const HALF: Tile = Tile::ping_pong([256, 128], [4, 2]);

// `Tile::new` takes the tile, the bytes of k in a k-tile, the waves down and across, and the blocks
// that must fit on a unit.
const CDNA_LARGE: Tile = Tile::new([256, 256], 64, [2, 4], 1);
const CDNA_MEDIUM: Tile = Tile::new([128, 128], 64, [2, 2], 2);
const CDNA_SMALL: Tile = Tile::new([64, 64], 128, [2, 2], 2);
/// A k-tile holds at least two k-slices, and those of gfx950's fp8 have 64 bytes.
const CDNA_DEEP: Tile = Tile { k_tile_bytes: 128, ..CDNA_MEDIUM };
const CDNA_F64: Tile = Tile::new([128, 128], 128, [2, 4], 1);
const RDNA_LARGE: Tile = Tile::new([128, 256], 64, [2, 4], 2);
const NVIDIA_LARGE: Tile = Tile::new([128, 256], 128, [2, 4], 1);
const WAVE32_MEDIUM: Tile = Tile::new([128, 128], 64, [2, 2], 2);
const WAVE32_SMALL: Tile = Tile::new([64, 64], 128, [2, 2], 3);
/// Eight waves, so that a thread holds no more elements in flight than on CDNA.
const WAVE32_WIDENING: Tile = Tile::new([128, 128], 64, [2, 4], 1).widening();
const NVIDIA_F64: Tile = Tile::new([128, 128], 128, [2, 4], 1).by_elements();
const NVIDIA_F64_SMALL: Tile = WAVE32_SMALL.by_elements();
const NVIDIA_F64_TINY: Tile = Tile::new([32, 32], 128, [2, 2], 6).by_elements();
const NVIDIA_COMPLEX: Tile = Tile { resident: 2, ..WAVE32_SMALL };
const OUTER_TINY: Tile = Tile::new([32, 64], 128, [1, 2], 4).by_elements();
const OUTER_LARGE: Tile = Tile::new([256, 128], 64, [2, 2], 1);
const OUTER_MEDIUM: Tile = Tile::new([128, 128], 64, [1, 2], 2).by_elements();
const OUTER_COMPLEX: Tile = Tile::new([64, 128], 64, [1, 2], 2).by_elements();
const OUTER_SMALL: Tile = Tile::new([64, 64], 64, [1, 2], 4);
const FMA_LARGE: Tile = Tile::new([128, 128], 64, [2, 2], 1);
const FMA_SMALL: Tile = Tile::new([64, 64], 64, [2, 2], 2);
const FMA_WIDE: Tile = Tile { resident: 1, ..FMA_SMALL };
