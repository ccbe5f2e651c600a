//! The rule for cards that have dot instructions and no matrix cores.

use crate::kernels::Group;
use crate::listing::{Built, count};
use crate::types::dtype::DType;
use crate::types::family::Family;
use crate::{Faults, audit_families};

#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn f16_and_i8_products_use_dot_instructions() {
    let narrow = |built: &Built| {
        built.staged().is_some()
            && matches!(built.kernel.group, Group::Matmul(DType::F16 | DType::I8))
    };
    audit_families(&[Family::Gcn5, Family::Rdna2], narrow, multiplies_whole_words);
}

fn multiplies_whole_words(built @ Built { kernel, code, .. }: &Built, faults: &mut Faults) {
    let names = match kernel.group {
        Group::Matmul(DType::F16) => ["v_dot2_f32_f16", "v_dot2c_f32_f16"],
        _ => ["v_dot4_i32_i8", "v_dot4c_i32_i8"],
    };
    // One for each of a thread's accumulators and each word of a k-tile, between one branch and the
    // next.
    let tile = built.staged().unwrap().tile;
    let step = (tile.rows * tile.columns / kernel.threads * tile.k_tile_bytes / 4) as usize;
    let stretches = code.split(|instruction| instruction.target.is_some());
    let most = stretches.map(|stretch| count(stretch, &names)).max().unwrap_or(0);
    faults.require(most >= step, format!("a step has {most} of {}, not {step}", names[0]));
}
