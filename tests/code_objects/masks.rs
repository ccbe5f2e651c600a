//! The rules for masks and copies, whose speed is that of the memory.

use crate::kernels::copy::CopyVariant;
use crate::kernels::mask::{FlatMask, MaskVariant, PeriodicMask};
use crate::kernels::{Body, CHUNK_BYTES};
use crate::listing::{Built, WIDE_LOADS, WIDE_STORES, count};
use crate::traffic::{Access, Paths};
use crate::{Faults, audit};

/// What a unit must have on its way to or from memory, to hide the memory's latency.
const LEAST_BYTES_IN_FLIGHT: u32 = 32 << 10;
/// With more, a CDNA unit cannot hold all its waves.
const MOST_REGISTERS: u32 = 64;
/// The least that memory moves for one access.
const SECTOR_BYTES: u32 = 32;

fn is_mask_or_copy(built: &Built) -> bool {
    matches!(
        built.kernel.body,
        Body::FlatMask(_) | Body::PeriodicMask(_) | Body::Mask(_) | Body::Copy(_)
    )
}

/// The bytes of the loads, and of the stores, that move nearly all of a kernel's data. Narrower ones
/// serve its ragged edges. A mask in place has nothing to load but at its edges.
fn main_widths(Built { kernel, .. }: &Built) -> (Option<u32>, u32) {
    let element = kernel.group.element_size();
    match kernel.body {
        Body::Mask(MaskVariant::InPlace { .. }) => (None, CHUNK_BYTES),
        Body::FlatMask(FlatMask { gathers: true, .. }) => (Some(element), CHUNK_BYTES),
        Body::Mask(MaskVariant::Strided { .. } | MaskVariant::Transpose { chunks: false, .. })
        | Body::Copy(CopyVariant::Elements) => (Some(element), element),
        Body::Copy(CopyVariant::Periodic { .. }) => (Some(element), element.max(4)),
        _ => (Some(CHUNK_BYTES), CHUNK_BYTES),
    }
}

/// These are for elements that lie apart, each in a sector that its neighbours do not fill.
fn takes_any_strides(Built { kernel, .. }: &Built) -> bool {
    matches!(
        kernel.body,
        Body::Mask(MaskVariant::Strided { .. })
            | Body::Copy(CopyVariant::Elements | CopyVariant::Periodic { .. })
    )
}

#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn masks_and_copies_move_whole_chunks() {
    audit(is_mask_or_copy, moves_chunks);
}

fn moves_chunks(Built { kernel, code, .. }: &Built, faults: &mut Faults) {
    let (loads, stores) = match kernel.body {
        Body::FlatMask(FlatMask { chunks, gathers: true }) => (0, chunks),
        Body::Mask(MaskVariant::Rows { chunks })
        | Body::PeriodicMask(PeriodicMask { chunks })
        | Body::FlatMask(FlatMask { chunks, .. }) => (chunks, chunks),
        Body::Mask(MaskVariant::InPlace { chunks }) => (1, chunks),
        Body::Mask(MaskVariant::Transpose { chunks: true, .. }) => (2, 2),
        Body::Copy(CopyVariant::Lines { chunks }) => (chunks, chunks),
        Body::Copy(CopyVariant::Tiles { .. }) => (4, 2),
        _ => (0, 0),
    };
    let wide =
        count(code, WIDE_LOADS) >= loads as usize && count(code, WIDE_STORES) >= stores as usize;
    faults.require(wide, "it lacks 16-byte accesses");
}

#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn a_thread_does_not_wait_between_its_loads() {
    let loads = |built: &Built| is_mask_or_copy(built) && main_widths(built).0.is_some();
    audit(loads, |built, faults| never_waits(built, false, main_widths(built).0.unwrap(), faults));
}

#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn a_thread_does_not_wait_between_its_stores() {
    audit(is_mask_or_copy, |built, faults| never_waits(built, true, main_widths(built).1, faults));
}

/// No access in this direction, of any width, is waited for before a later one of `bytes`.
fn never_waits(built: &Built, stores: bool, bytes: u32, faults: &mut Faults) {
    let paths = Paths::new(&built.code);
    let own: Vec<_> = paths.accesses().filter(|(_, access)| access.stores == stores).collect();
    let found = own.iter().any(|(_, access)| access.bytes == bytes);
    faults.require(found, format!("it has no such access of {bytes} bytes"));
    let wait =
        own.iter().find_map(|&(at, _)| Some((&built.code[at], paths.wait_after(at, bytes)?)));
    faults.0.extend(wait.map(|(access, wait)| {
        let [access, wait] =
            [access, wait].map(|one| format!("`{}` at {:X}", one.text, one.address));
        format!("{wait} comes between {access} and the next")
    }));
}

#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn a_unit_has_enough_bytes_in_flight() {
    audit(is_mask_or_copy, |built, faults| {
        let (loads, stores) = main_widths(built);
        let (stores, bytes) = (loads.is_none(), loads.unwrap_or(stores));
        let paths = Paths::new(&built.code);
        let threads = built.occupancy().blocks_per_unit * built.kernel.threads;
        let moved = if takes_any_strides(built) { SECTOR_BYTES } else { bytes };
        for nontemporal in [false, true] {
            let accesses = paths.most_in_flight(Access { stores, bytes, nontemporal });
            let in_flight = threads * accesses * moved;
            faults.require(
                in_flight >= LEAST_BYTES_IN_FLIGHT || nontemporal && accesses == 0,
                format!(
                    "{threads} threads with {accesses} accesses have {in_flight} bytes in flight"
                ),
            );
            if !nontemporal {
                let (target, name) = (built.limits.target(), &built.kernel.name);
                println!("| {target} | {name} | {} | {} |", built.registers(), in_flight >> 10);
            }
        }
    });
}

#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn masks_and_copies_need_few_registers() {
    audit(is_mask_or_copy, |built, faults| {
        let registers = built.registers();
        faults.require(registers <= MOST_REGISTERS, format!("it has {registers} registers"));
    });
}

/// The optimizer is apt to merge a nontemporal access with its plain twin, and lose the hint.
#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn the_plan_can_choose_between_nontemporal_and_plain_accesses() {
    // An access that takes part of a sector needs the cache to keep the rest for the next.
    let streams = |built: &Built| match built.kernel.body {
        Body::Mask(MaskVariant::Transpose { chunks: false, .. }) => main_widths(built).1 >= 8,
        _ => is_mask_or_copy(built) && !takes_any_strides(built),
    };
    audit(streams, |built, faults| {
        let gathers = matches!(built.kernel.body, Body::FlatMask(FlatMask { gathers: true, .. }));
        let (loads, stores) = main_widths(built);
        for (stores, bytes) in [(false, loads.filter(|_| !gathers)), (true, Some(stores))] {
            let Some(bytes) = bytes else { continue };
            for nontemporal in [false, true] {
                let kind = Access { stores, bytes, nontemporal };
                let found = built.code.iter().any(|one| Access::of(one) == Some(kind));
                faults.require(found, format!("it has no {kind:?}"));
            }
        }
    });
}
