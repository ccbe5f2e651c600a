//! The rules for masks and copies.

use crate::listing::{Built, WIDE_LOADS, WIDE_STORES, count};
use crate::variants::{Body, CopyBody, MaskBody};
use crate::{Faults, audit};

#[test]
#[cfg_attr(not(feature = "rocm"), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn masks_and_copies_move_whole_chunks() {
    audit(|built| matches!(built.kernel.body, Body::Mask(_) | Body::Copy(_)), moves_chunks);
}

fn moves_chunks(Built { kernel, code, .. }: &Built, faults: &mut Faults) {
    let (loads, stores) = match kernel.body {
        Body::Mask(MaskBody::Flat { chunks, gathers: true }) => (0, chunks),
        Body::Mask(MaskBody::Rows { chunks } | MaskBody::Flat { chunks, .. }) => (chunks, chunks),
        Body::Mask(MaskBody::InPlace { chunks }) => (1, chunks),
        Body::Mask(MaskBody::Transpose { chunks: true, .. }) => (2, 2),
        Body::Copy(CopyBody::Lines { chunks }) => (chunks, chunks),
        Body::Copy(CopyBody::Tiles { .. }) => (4, 2),
        _ => (0, 0),
    };
    let wide =
        count(code, WIDE_LOADS) >= loads as usize && count(code, WIDE_STORES) >= stores as usize;
    faults.require(wide, "it lacks 16-byte accesses");
}
