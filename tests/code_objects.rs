//! Audits the AMD code objects that build.rs made. `LLVM_BIN` names the folder of llvm-readelf and
//! llvm-objdump. With `--nocapture` it prints the static analysis of docs/performance.md.

#[allow(dead_code)]
#[path = "../src/dtype.rs"]
mod dtype;
#[allow(dead_code)]
#[path = "../src/family.rs"]
mod family;
#[allow(dead_code)]
#[path = "../src/variants/mod.rs"]
mod variants;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::process::Command;

use dtype::DType;
use family::Family;
use trihip::plan::{KernelLimits, Limits, occupancy};
use variants::{Atom, Body, CopyBody, Group, Kernel, MaskBody};

struct Compiled {
    /// The numbers in its metadata.
    facts: HashMap<String, u32>,
    code: Vec<String>,
}

fn llvm(tool: &str, flag: &str, file: &Path) -> String {
    let folder = std::env::var("LLVM_BIN").unwrap_or("/opt/rocm/llvm/bin".to_owned());
    let output = Command::new(Path::new(&folder).join(tool)).arg(flag).arg(file).output();
    String::from_utf8(output.expect("set LLVM_BIN to LLVM's folder of programs").stdout).unwrap()
}

fn read_unit(target: &str, unit: &str) -> HashMap<String, Compiled> {
    let file = Path::new(env!("OUT_DIR")).join(target).join(unit).with_extension("bin");
    let (notes, listing) =
        (llvm("llvm-readelf", "--notes", &file), llvm("llvm-objdump", "-d", &file));
    let compiled = |entry: &str| {
        let fields = || entry.lines().filter_map(|line| line.trim().split_once(':'));
        let symbol = fields().find(|(key, _)| *key == ".name")?.1.trim();
        let facts =
            fields().filter_map(|(key, value)| Some((key.to_owned(), value.trim().parse().ok()?)));
        let lines = listing.split_once(&format!("<{symbol}>:\n"))?.1.lines();
        let code = lines.map_while(|line| Some(line.split_once("//")?.0.trim().to_owned()));
        Some((symbol.to_owned(), Compiled { facts: facts.collect(), code: code.collect() }))
    };
    notes.split("\n  - ").filter_map(compiled).collect()
}

fn count(code: &[String], prefixes: &[&str]) -> usize {
    code.iter().filter(|text| prefixes.iter().any(|prefix| text.starts_with(prefix))).count()
}

const WIDE_LOADS: &[&str] = &["global_load_dwordx4", "global_load_b128"];
const WIDE_STORES: &[&str] = &["global_store_dwordx4", "global_store_b128"];
const MATRIX: &[&str] = &["v_mfma", "v_wmma"];
const LDS_READS: &[&str] = &["ds_read", "ds_load"];

/// The instruction as the disassembler spells it, less underscores, which vary by generation.
fn intended_instruction(atom: &Atom, dtype: DType) -> String {
    match dtype {
        DType::Complex64 => return "vmfmaf3232x32x2f32".to_owned(),
        DType::Complex128 => return "vmfmaf6416x16x4f64".to_owned(),
        _ => {}
    }
    let sum = match dtype {
        DType::I8 => "i32",
        DType::F64 => "f64",
        _ => "f32",
    };
    match atom.name.strip_prefix("Mfma").map(|bytes| bytes.parse::<usize>().unwrap()) {
        Some(_) if dtype == DType::F64 => "vmfmaf6416x16x4f64".to_owned(),
        Some(bytes) => format!("vmfma{sum}32x32x{}{dtype}", 2 * bytes / dtype.size()),
        None if dtype == DType::I8 => "vwmmai3216x16x16iu8".to_owned(),
        None => format!("vwmma{sum}16x16x16{dtype}"),
    }
}

/// The `orders` longest stretches with no branch that load 16 bytes and have a barrier.
fn main_loops(code: &[String], orders: usize) -> Vec<&[String]> {
    let mut loops: Vec<_> = code
        .split(|text| text.starts_with("s_cbranch") || text.starts_with("s_branch"))
        .filter(|body| count(body, WIDE_LOADS) > 0 && count(body, &["s_barrier"]) > 0)
        .collect();
    loops.sort_by_key(|body| Reverse((count(body, MATRIX), count(body, LDS_READS))));
    loops.truncate(orders);
    loops
}

/// The least and most of each kind, as cells of a table.
fn instruction_counts(loops: &[&[String]]) -> String {
    let counts = |body: &[String]| {
        let [matrix, loads, reads, writes, vector, scalar] =
            [MATRIX, &["global_"], LDS_READS, &["ds_write", "ds_store"], &["v_"], &["s_"]]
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

fn audit(limits: &Limits, kernel: &Kernel, Compiled { facts, code }: &Compiled) -> Vec<String> {
    let mut faults = Vec::new();
    let mut require = |holds: bool, fault: String| faults.extend((!holds).then_some(fault));
    for (fact, value) in [
        (".private_segment_fixed_size", 0),
        (".vgpr_spill_count", 0),
        (".sgpr_spill_count", 0),
        (".wavefront_size", limits.wave_size),
        (".group_segment_fixed_size", kernel.shared_bytes),
        (".max_flat_workgroup_size", kernel.threads),
    ] {
        require(facts[fact] == value, format!("{fact} is {}, not {value}", facts[fact]));
    }
    require(
        count(code, &["flat_", "scratch_", "s_swappc"]) == 0,
        "it has flat accesses or calls".into(),
    );

    let (loads, stores) = match kernel.body {
        Body::Mask(MaskBody::Flat { chunks, gathers: true }) => (0, chunks),
        Body::Mask(MaskBody::Rows { chunks } | MaskBody::Flat { chunks, .. }) => (chunks, chunks),
        Body::Mask(MaskBody::InPlace { chunks }) => (1, chunks),
        Body::Mask(MaskBody::Transpose { chunks: true, .. }) | Body::Staged { .. } => (2, 2),
        Body::Copy(CopyBody::Lines { chunks }) => (chunks, chunks),
        Body::Copy(CopyBody::Tiles { .. }) => (4, 2),
        _ => (0, 0),
    };
    let wide =
        count(code, WIDE_LOADS) >= loads as usize && count(code, WIDE_STORES) >= stores as usize;
    require(wide, "it lacks 16-byte accesses".into());

    let needs = KernelLimits::new().registers(facts[".vgpr_count"]).shared(kernel.shared_bytes);
    let resident = occupancy(limits, &needs, [kernel.threads, 1, 1]).unwrap();
    if let Body::TeamSolve(_) = kernel.body {
        require(resident.blocks_per_unit >= 2, format!("its occupancy is {resident}"));
    }

    let (Body::Staged { atom, tile, .. }, Group::Matmul(dtype)) = (kernel.body, kernel.group)
    else {
        return faults;
    };
    require(resident.blocks_per_unit >= tile.resident, format!("its occupancy is {resident}"));

    let loops = main_loops(code, kernel.steps_classes().len());
    require(loops.len() == kernel.steps_classes().len(), "an order has no main loop".into());
    let chunks = ((tile.rows + tile.columns) * tile.step_bytes / 16 / kernel.threads) as usize;
    let only_wide = (loops.iter())
        .all(|body| count(body, WIDE_LOADS) == chunks && count(body, &["global_"]) == chunks);
    require(only_wide, format!("a main loop does not make exactly {chunks} 16-byte loads"));

    let matrix = code.iter().filter(|text| MATRIX.iter().any(|prefix| text.starts_with(prefix)));
    let used: BTreeSet<_> = matrix
        .map(|text| text.split(' ').next().unwrap().replace("_1k", "").replace('_', ""))
        .collect();
    let intended = atom.matrix_cores.then(|| intended_instruction(&atom, dtype));
    require(used.iter().eq(intended.iter()), format!("it uses {used:?}, not {intended:?}"));
    if atom.matrix_cores {
        let overlap = loops.iter().all(|body| {
            let last_load = body.iter().rposition(|text| text.starts_with("global_load"));
            count(&body[last_load.unwrap_or(0)..], MATRIX) > 0
        });
        require(overlap, "no matrix instruction overlaps a main loop's last load".into());
        let (registers, waves) = (needs.registers_per_thread, resident.waves_per_unit / 4);
        let (target, counts) = (limits.target(), instruction_counts(&loops));
        println!("| {target} | {} | {registers} | {waves} | {counts} |", kernel.name);
    }
    faults
}

#[test]
#[cfg_attr(not(feature = "rocm"), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn every_kernel_is_what_the_planner_takes_it_for() {
    let (mut faults, mut audited) = (Vec::new(), 0);
    for target in trihip::Device::built_targets().into_iter().filter(|name| name.starts_with("gfx"))
    {
        let (limits, family) = (Limits::for_target(target).unwrap(), Family::of(target).unwrap());
        let mut units = HashMap::new();
        for kernel in variants::kernels().iter().filter(|kernel| kernel.is_built_for(family)) {
            let unit =
                units.entry(kernel.unit()).or_insert_with(|| read_unit(target, kernel.unit()));
            let found = audit(&limits, kernel, &unit[&kernel.symbol()]);
            faults.extend(found.iter().map(|fault| format!("{target} {}: {fault}", kernel.name)));
            audited += 1;
        }
    }
    assert!(audited > 0 && faults.is_empty(), "of {audited} kernels:\n{}", faults.join("\n"));
}
