//! The rule for gfx12's barriers, which do not wait for shared memory by themselves.

use crate::audit_families;
use crate::listing::{Instruction, count};
use crate::types::family::Family;

/// Some compilers leave out the wait that a fence calls for, so it has to be there whichever way the
/// barrier is reached.
#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn a_wave_waits_for_shared_memory_before_it_signals_a_barrier() {
    audit_families(
        &[Family::Rdna4],
        |built| built.kernel.is_cooperative(),
        |built, faults| {
            let code = &built.code;
            faults.require(count(code, &["s_barrier_signal"]) > 0, "it has no barrier");
            let is_target =
                |one: &Instruction| code.iter().any(|by| by.target == Some(one.address));
            let signals = code.iter().enumerate().filter(|(_, one)| one.is(&["s_barrier_signal"]));
            for (at, signal) in signals {
                let waits = |one: &Instruction| one.text == "s_wait_dscnt 0x0";
                let settles = |one: &&Instruction| waits(one) || one.is(&["ds_"]) || is_target(one);
                let waited = code[..=at].iter().rfind(settles).is_some_and(waits);
                faults
                    .require(waited, format!("no wait guards the signal at {:X}", signal.address));
            }
        },
    );
}
