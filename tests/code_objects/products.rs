//! The rules for staged products.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::kernels::Group;
use crate::kernels::matmul::{Atom, Mainloop, Staged, Tile};
use crate::listing::{Built, Instruction, WIDE_LOADS, WIDE_STORES, count};
use crate::types::dtype::DType;
use crate::{Faults, audit};

pub const MATRIX: &[&str] = &["v_mfma", "v_wmma"];
pub const LDS_WRITES: &[&str] = &["ds_write", "ds_store"];
const LDS_READS: &[&str] = &["ds_read", "ds_load"];

/// The instruction as the disassembler spells it, less underscores, which vary by generation.
fn intended_instruction(atom: &Atom, tile: &Tile, dtype: DType) -> String {
    match dtype {
        DType::Complex64 => return "vmfmaf3232x32x2f32".to_owned(),
        DType::Complex128 => return "vmfmaf6416x16x4f64".to_owned(),
        _ => {}
    }
    // The ISA's names for e4m3 and e5m2. gfx950's instruction takes either, by a modifier.
    let operands = match dtype {
        _ if atom.name == "Mfma32" => "f8f6f4",
        DType::F8E4M3FN | DType::F8E4M3FNUZ => "fp8fp8",
        DType::F8E5M2 | DType::F8E5M2FNUZ => "bf8bf8",
        _ => dtype.name(),
    };
    let sum = match dtype {
        DType::I8 => "i32",
        DType::F64 => "f64",
        _ => "f32",
    };
    match atom.name.strip_prefix("Mfma").map(|bytes| bytes.parse::<usize>().unwrap()) {
        Some(_) if dtype == DType::F64 => "vmfmaf6416x16x4f64".to_owned(),
        Some(bytes) if tile.mainloop.is_ping_pong() => {
            format!("vmfma{sum}16x16x{}{operands}", 4 * bytes / dtype.size())
        }
        Some(bytes) => format!("vmfma{sum}32x32x{}{operands}", 2 * bytes / dtype.size()),
        None if dtype == DType::I8 => "vwmmai3216x16x16iu8".to_owned(),
        None => format!("vwmma{sum}16x16x16{operands}"),
    }
}

/// The bytes that each lane moves with the instructions of this kind.
pub fn bytes_moved(code: &[Instruction], kind: &[&str]) -> u32 {
    let width = |instruction: &Instruction| {
        let name = instruction.mnemonic();
        let part = |word: &str| match word {
            "dword" => Some(4),
            _ if word.starts_with("dwordx") => word[6..].parse().ok().map(|words: u32| 4 * words),
            _ => word.strip_prefix('b')?.parse().ok().map(|bits: u32| bits / 8),
        };
        let pair = name.contains("read2") || name.contains("write2") || name.contains("2addr");
        // What has no such word in its name moves a byte or two.
        name.split('_').find_map(part).unwrap_or(1) << u32::from(pair)
    };
    code.iter().filter(|instruction| instruction.is(kind)).map(width).sum()
}

/// The `orders` longest stretches with no branch that load and have a barrier.
pub fn main_loops(code: &[Instruction], orders: usize) -> Vec<&[Instruction]> {
    let mut loops: Vec<_> = code
        .split(|instruction| instruction.target.is_some())
        .filter(|body| count(body, &["global_load"]) > 0 && count(body, &["s_barrier"]) > 0)
        .collect();
    loops.sort_by_key(|body| Reverse((count(body, MATRIX), count(body, LDS_READS))));
    loops.truncate(orders);
    loops
}

/// The least and most of each kind, as cells of a table.
fn instruction_counts(loops: &[&[Instruction]]) -> String {
    let counts = |body: &[Instruction]| {
        let [matrix, loads, reads, writes, vector, scalar] =
            [MATRIX, &["global_"], LDS_READS, LDS_WRITES, &["v_"], &["s_"]]
                .map(|kind| count(body, kind));
        [matrix, loads, reads, writes, vector - matrix, scalar]
    };
    let cells: [_; 6] = std::array::from_fn(|kind| {
        let values = || loops.iter().map(|body| counts(body)[kind]);
        let (least, most) = (values().min().unwrap_or(0), values().max().unwrap_or(0));
        if least == most { least.to_string() } else { format!("{least} to {most}") }
    });
    cells.join(" | ")
}

#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn staged_products_have_the_intended_main_loops() {
    audit(|built| built.staged().is_some(), staged_rules);
}

fn staged_rules(built: &Built, faults: &mut Faults) {
    let Built { limits, kernel, code, .. } = built;
    let (Some(Staged { atom, tile, .. }), Group::Matmul(dtype)) = (built.staged(), kernel.group)
    else {
        unreachable!("only staged products are picked");
    };
    let resident = built.occupancy();
    faults
        .require(resident.blocks_per_unit >= tile.resident, format!("its occupancy is {resident}"));

    let widens = tile.mainloop == Mainloop::Widening;
    let matrix = code.iter().filter(|instruction| instruction.is(MATRIX));
    let used: BTreeSet<_> = matrix
        .map(|instruction| instruction.mnemonic().replace("_1k", "").replace('_', ""))
        .collect();
    let multiplied = if widens { DType::BF16 } else { dtype };
    let intended = atom.matrix_cores.then(|| intended_instruction(&atom, &tile, multiplied));
    faults.require(used.iter().eq(intended.iter()), format!("it uses {used:?}, not {intended:?}"));
    // It loads an element at a time, by design.
    if widens {
        return;
    }

    let wide = count(code, WIDE_LOADS) >= 2 && count(code, WIDE_STORES) >= 2;
    faults.require(wide, "it lacks 16-byte accesses");
    let loops = main_loops(code, built.orders());
    faults.require(loops.len() == built.orders(), "an order has no main loop");
    // Loads are 16 bytes wide, but for those that the ping-pong loop transposes in registers.
    let bytes = tile.panel_rows().iter().sum::<u32>() * tile.k_tile_bytes / kernel.threads;
    let loads_once = loops.iter().all(|body| {
        let narrower = tile.mainloop.is_ping_pong() && count(body, &["v_perm"]) > 0;
        let loads = count(body, &["global_"]) as u32;
        bytes_moved(body, &["global_"]) == bytes && (narrower || loads == bytes / 16)
    });
    faults.require(loads_once, format!("a main loop does not load {bytes} bytes in whole chunks"));

    if atom.header == "mfma" {
        // Narrower reads mean that the compiler has split a fragment, and reads some of it twice.
        let mut reads = loops.iter().copied().flatten().filter(|own| own.is(LDS_READS));
        let split = reads.find(|read| !read.contains("b128") && !read.contains("_tr_"));
        faults.require(split.is_none(), format!("it reads part of a fragment: {split:?}"));
    }
    if atom.matrix_cores {
        let overlap = loops.iter().all(|body| {
            let last_load = body.iter().rposition(|text| text.starts_with("global_load"));
            count(&body[last_load.unwrap_or(0)..], MATRIX) > 0
        });
        // The ping-pong loop overlaps with the other group's, which mainloops.rs checks.
        let overlap = overlap || tile.mainloop.is_ping_pong();
        faults.require(overlap, "no matrix instruction overlaps a main loop's last load");
        let (registers, waves) = (built.registers(), resident.waves_per_unit / 4);
        let (target, counts) = (limits.target(), instruction_counts(&loops));
        println!("| {target} | {} | {registers} | {waves} | {counts} |", kernel.name);
    }
}
