//! The rules for the chunked kernels of causal products.

use crate::kernels::Body;
use crate::kernels::causal::{CausalVariant, Chunked, Widening};
use crate::listing::{Built, WIDE_LOADS, count};
use crate::products::MATRIX;
use crate::types::family::Family::*;
use crate::{Faults, audit, audit_families};

fn chunked(built: &Built) -> Option<Chunked> {
    match built.kernel.body {
        Body::Causal(CausalVariant::Chunked(chunked)) => Some(chunked),
        _ => None,
    }
}

#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn causal_products_use_the_matrix_cores_and_load_ahead() {
    audit_families(&[Cdna2, Cdna3, Cdna4, Rdna3, Rdna4], |built| chunked(built).is_some(), rules);
}

fn rules(built: &Built, faults: &mut Faults) {
    let Some(Chunked { keys, columns, delta, .. }) = chunked(built) else { return };
    let code = &built.code;
    // For each strip: products with the state, two parts of each square of coefficients, and the
    // additions to the state. The producers have more.
    let [with_state, coefficients] = if delta { [3, 6] } else { [2, 3] };
    let least = columns / 64 * (with_state * 2 * keys / 16 + 2 * coefficients);
    let found = count(code, MATRIX);
    faults.require(found > least as usize, format!("it has only {found} matrix instructions"));
    let other = code.iter().find(|one| one.is(MATRIX) && !one.contains("16x16x16"));
    faults.require(other.is_none(), format!("it uses {other:?}"));

    // A loader's loads go out together, once before its loop and once inside, and nothing waits for
    // them until the next chunk.
    let loads = (2 * (2 * keys + columns) / 64) as usize;
    let wide: Vec<_> = (0..code.len()).filter(|&at| code[at].is(WIDE_LOADS)).collect();
    faults.require(wide.len() == 2 * loads, format!("it has {} loads of 16 bytes", wide.len()));
    let is_unbroken = |group: &[usize]| {
        let between = &code[group[0]..group[group.len() - 1]];
        !between.iter().any(|one| one.contains("vmcnt(0)") || one.text == "s_wait_loadcnt 0x0")
    };
    faults.require(wide.chunks(loads).all(is_unbroken), "it waits between a chunk's loads");
}

#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn widening_causal_products_use_the_matrix_cores_for_f32_where_there_are_any() {
    let widening = |built: &Built| match built.kernel.body {
        Body::Causal(CausalVariant::Widening(own)) => Some(own),
        _ => None,
    };
    let rules = |built: &Built, faults: &mut Faults| {
        let Some(Widening { keys, .. }) = widening(built) else { return };
        let (code, has_cores) =
            (&built.code, matches!(built.family, Cdna1 | Cdna2 | Cdna3 | Cdna4));
        // Each square of the state has three products of four instructions: with Q or K, the scores,
        // and the addition.
        let (found, least) = (count(code, MATRIX), if has_cores { 12 * keys / 16 } else { 0 });
        faults.require(found >= least as usize, format!("it has only {found} matrix instructions"));
        let other = code.iter().find(|one| one.is(MATRIX) && !one.is(&["v_mfma_f32_16x16x4"]));
        faults.require(other.is_none(), format!("it uses {other:?}"));
        let (resident, fewest) = (built.occupancy(), if keys < 256 { 2 } else { 1 });
        faults.require(resident.blocks_per_unit >= fewest, format!("its occupancy is {resident}"));
    };
    audit(|built| widening(built).is_some(), rules);
}
