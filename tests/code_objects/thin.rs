//! The rules for thin products, whose speed is that of their loads.

use crate::kernels::Body;
use crate::listing::{Built, Instruction, count};
use crate::products::MATRIX;
use crate::traffic::Access;
use crate::{Faults, audit};

/// About what MI300X's memory gives one unit in a microsecond, which is assumed to cover its latency.
const LEAST_IN_FLIGHT: u32 = 16 << 10;

#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn thin_products_keep_their_loads_in_flight() {
    audit(|built| matches!(built.kernel.body, Body::Thin(_)), thin_rules);
}

/// How many loads may still be in flight after an instruction, if it waits for them.
fn loads_left(instruction: &Instruction) -> Option<usize> {
    if let Some((_, count)) = instruction.split_once("vmcnt(") {
        return count.split(')').next()?.parse().ok();
    }
    let (joined, count) = instruction.strip_prefix("s_wait_loadcnt")?.split_once(" 0x")?;
    // In the form that also waits for shared memory, the loads' count is the second byte.
    Some(usize::from_str_radix(count, 16).ok()? >> if joined.is_empty() { 0 } else { 8 })
}

/// The most bytes that a stretch with no branch has in flight, in loads of `least` bytes or more.
fn most_in_flight(stretch: &[Instruction], least: u32) -> u32 {
    let (mut loads, mut most) = (Vec::new(), 0);
    for instruction in stretch {
        if let Some(left) = loads_left(instruction) {
            loads.drain(..loads.len().saturating_sub(left));
        }
        loads.extend(Access::of(instruction).filter(|own| !own.stores).map(|load| load.bytes));
        most = most.max(loads.iter().filter(|&&bytes| bytes >= least).sum());
    }
    most
}

fn thin_rules(built: &Built, faults: &mut Faults) {
    let Built { limits, kernel, code, .. } = built;
    let Body::Thin(thin) = kernel.body else { unreachable!("only thin products are picked") };
    let size = kernel.group.element_size();

    let stretches = code.split(|one| one.target.is_some());
    let together =
        stretches.map(|stretch| most_in_flight(stretch, (4 * size).min(8))).max().unwrap_or(0);
    let of_b = thin.share[1] * thin.depth * size / thin.team();
    faults.require(together >= of_b, format!("it loads {together} of B's {of_b} bytes at once"));

    let threads = built.occupancy().waves_per_unit * limits.wave_size;
    // Bytes make the narrowest loads, and the largest shares leave room for the fewest waves.
    let is_for_vectors = thin.share[0] == 1 && size > 1 || thin.atom.is_some();
    let in_flight = threads * of_b;
    faults.require(
        in_flight >= LEAST_IN_FLIGHT || !is_for_vectors,
        format!("a unit has {in_flight} bytes of B in flight"),
    );
    let multiplies = count(code, MATRIX) > 0;
    faults.require(multiplies == thin.atom.is_some(), format!("matrix instructions: {multiplies}"));
}
