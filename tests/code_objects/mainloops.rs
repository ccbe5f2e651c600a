//! What the mainloop of a large 16- or 8-bit product must look like to be fast. The rules stand in
//! for a stopwatch: each is a trait that the fastest published kernels for these cards share.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::RangeInclusive;

use crate::kernels::matmul::{Mainloop, MatmulVariant, Tile};
use crate::kernels::{Group, Variant};
use crate::listing::{self, Built, Instruction, count};
use crate::products::{LDS_WRITES, MATRIX, bytes_moved, main_loops};
use crate::types::dtype::DType;
use crate::types::family::Family::{self, Cdna3, Cdna4};
use crate::{Faults, audit};

/// One pass of one wave through the loop.
struct Loop<'a> {
    built: &'a Built,
    tile: Tile,
    code: Vec<Instruction>,
}

/// What is wrong, if anything.
type Rule = fn(&Loop) -> Option<String>;

impl Loop<'_> {
    fn waves_on_a_simd(&self) -> u32 {
        self.built.kernel.threads / self.built.limits.wave_size / 4
    }

    fn bytes_of_a_row(&self) -> u32 {
        let loaded = bytes_moved(&self.code, &["global_load"]) * self.built.kernel.threads;
        loaded / self.tile.panel_rows().iter().sum::<u32>()
    }

    /// How long an instruction holds the matrix core: MI300X and MI355X take 16 cycles for their
    /// 16 x 16 forms, and 32 for 32 x 32. MI355X's fp8 forms have twice the k, and take twice as long.
    fn matrix_cycles(instruction: &Instruction) -> u32 {
        let cycles = match instruction.is(MATRIX) {
            true if instruction.contains("_32x32") => 32,
            true => 16,
            false => 0,
        };
        cycles << u32::from(instruction.contains("f8f6f4"))
    }
}

fn instruction_is_16x16(body: &Loop) -> Option<String> {
    let other = body.code.iter().find(|own| own.is(MATRIX) && !own.contains("_16x16"))?;
    Some(format!("it uses {}, not a 16 x 16 instruction", other.mnemonic()))
}

fn rows_are_loaded_in_long_runs(body: &Loop) -> Option<String> {
    let least = if matches!(body.built.family, Cdna3 | Cdna4) { 128 } else { 64 };
    let bytes = body.bytes_of_a_row();
    (bytes < least).then(|| format!("a step loads {bytes} bytes of a row, under {least}"))
}

/// Loads return in order, so `vmcnt(n)` waits for all but the last n.
fn loads_have_time_to_return(body: &Loop) -> Option<String> {
    let (mut now, mut issued, mut least) = (0, VecDeque::new(), None::<u32>);
    for instruction in body.code.iter().cycle().take(4 * body.code.len()) {
        now += Loop::matrix_cycles(instruction) * body.waves_on_a_simd();
        if instruction.is(&["global_load"]) {
            issued.push_back(now);
        } else if let Some((_, count)) = instruction.split_once("vmcnt(") {
            let in_flight = count.split(')').next()?.parse().unwrap();
            for start in issued.drain(..issued.len().saturating_sub(in_flight)) {
                least = Some(least.unwrap_or(u32::MAX).min(now - start));
            }
        }
    }
    match least {
        Some(1000..) => None,
        Some(cycles) => Some(format!("it waits for a load after {cycles} matrix cycles")),
        None => Some("it never waits for a load".to_owned()),
    }
}

fn lds_keeps_up(body: &Loop) -> Option<String> {
    let (bytes_a_cycle, most) = if body.built.family == Cdna4 { (256, 0.40) } else { (128, 0.55) };
    let bytes = bytes_moved(&body.code, &["ds_"]) * body.built.kernel.threads;
    let matrix = body.code.iter().map(Loop::matrix_cycles).sum::<u32>() * body.waves_on_a_simd();
    let ratio = f64::from(bytes / bytes_a_cycle) / f64::from(matrix);
    (ratio > most).then(|| format!("LDS takes {ratio:.2} of the matrix time, over {most}"))
}

fn lds_writes_are_wide_or_absent(body: &Loop) -> Option<String> {
    let forbidden = |write: &Instruction| {
        let narrow =
            write.contains("b32") || bytes_moved(std::slice::from_ref(write), LDS_WRITES) < 8;
        narrow || body.tile.mainloop.loads_direct()
    };
    let write = body.code.iter().find(|own| own.is(LDS_WRITES) && forbidden(own))?;
    Some(format!("it writes LDS with {}", write.mnemonic()))
}

/// They take issue slots from the matrix instructions.
fn other_vector_instructions_are_few(body: &Loop) -> Option<String> {
    let most = if count(&body.code, &["v_perm"]) > 0 { 100 } else { 16 };
    let depth = body.tile.k_tile_bytes / body.built.kernel.group.element_size();
    let own = (count(&body.code, &["v_"]) - count(&body.code, MATRIX)) as u32;
    let others = own * body.waves_on_a_simd() * 64 / depth;
    (others > most).then(|| format!("{others} other vector instructions for 64 of k, over {most}"))
}

fn barriers_are_few(body: &Loop) -> Option<String> {
    let barriers = count(&body.code, &["s_barrier"]);
    (barriers > 8).then(|| format!("a step has {barriers} barriers, over 8"))
}

/// From barrier to barrier a wave either multiplies or moves data, and the two alternate.
fn phases_alternate(body: &Loop) -> Option<String> {
    let first = body.code.iter().position(|own| own.is(&["s_barrier"]))?;
    let rotated = [&body.code[first + 1..], &body.code[..first]].concat();
    let kinds: Vec<_> = (rotated.split(|own| own.is(&["s_barrier"])))
        .map(|phase| (count(phase, MATRIX) > 0, count(phase, &["ds_", "global_"]) > 0))
        .collect();
    let alternate = kinds.chunks(2).all(|turn| turn == [(true, false), (false, true)]);
    let prioritized = count(&body.code, &["s_setprio"]) == kinds.len();
    (!alternate || !prioritized).then(|| "its waves do not take turns".to_owned())
}

/// The vector registers of an operand such as `v7`, `v[4:7]` or `a[0:15]`.
fn registers(operand: &str) -> Option<RangeInclusive<u32>> {
    let numbers = operand.strip_prefix('v')?.trim_matches(['[', ']', ',']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    Some(first.parse().ok()?..=last.parse().ok()?)
}

fn accumulators_stay_in_place(body: &Loop) -> Option<String> {
    let operands = |own: &Instruction| own.split(' ').filter_map(registers).collect::<Vec<_>>();
    let sums = body.code.iter().filter(|own| own.is(MATRIX) || own.is(&["v_dot", "v_fma"]));
    let accumulators: Vec<_> = sums.filter_map(|own| registers(own.split(' ').nth(1)?)).collect();
    let copies = |own: &&Instruction| {
        let moves = own.is(&["v_mov", "v_pk_mov", "v_dual_mov"]) && operands(own).len() > 1;
        let of_a_sum = || accumulators.iter().any(|sum| sum.contains(operands(own)[1].start()));
        own.is(&["v_accvgpr"]) || moves && of_a_sum()
    };
    body.code.iter().find(copies).map(|own| format!("it copies an accumulator: {}", own.text))
}

fn is_narrow_product(built: &Built) -> bool {
    let group = built.kernel.group;
    let loads_chunks = built.staged().is_some_and(|own| own.tile.mainloop != Mainloop::Widening);
    matches!(group, Group::Matmul(_)) && group.element_size() <= 2 && loads_chunks
}

/// Of equal tiles the first in the table counts: on gfx950, the one that loads directly.
fn is_largest(built: &Built) -> bool {
    // e5m2 has a single, middling tile: see the table.
    if matches!(built.kernel.group, Group::Matmul(DType::F8E5M2 | DType::F8E5M2FNUZ)) {
        return false;
    }
    let tiles = built
        .kernel
        .group
        .kernels(built.family)
        .iter()
        .filter_map(|kernel| MatmulVariant::of(kernel.body)?.tile());
    tiles.min_by_key(|tile| Reverse(tile.rows * tile.columns))
        == built.staged().map(|staged| staged.tile)
}

fn rules_for(built: &Built) -> Vec<Rule> {
    let mut rules: Vec<Rule> = Vec::new();
    let (largest, tile) = (is_largest(built), built.staged().unwrap().tile);
    let cdna3_or_later = matches!(built.family, Cdna3 | Cdna4);
    if largest || tile.mainloop.is_ping_pong() {
        rules.extend([rows_are_loaded_in_long_runs, accumulators_stay_in_place] as [Rule; 2]);
    }
    if largest && cdna3_or_later || tile.mainloop.is_ping_pong() {
        rules.extend([
            instruction_is_16x16,
            loads_have_time_to_return,
            lds_writes_are_wide_or_absent,
            other_vector_instructions_are_few,
            barriers_are_few,
            phases_alternate,
        ] as [Rule; 6]);
    }
    // A smaller tile reads more for each multiplication. It is chosen only to fill the card.
    if largest && cdna3_or_later {
        rules.push(lds_keeps_up);
    }
    rules
}

fn loops_of(built: &Built) -> Vec<Loop<'_>> {
    let (tile, orders) = (built.staged().unwrap().tile, built.orders());
    let loops = main_loops(&built.code, orders);
    assert_eq!(loops.len(), orders, "{} lacks a mainloop", built.kernel.name);
    loops.into_iter().map(|code| Loop { built, tile, code: code.to_vec() }).collect()
}

#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn the_largest_mainloops_keep_the_rules() {
    let wanted = |built: &Built| is_narrow_product(built) && !rules_for(built).is_empty();
    audit(wanted, |built, faults: &mut Faults| {
        for body in loops_of(built) {
            faults.0.extend(rules_for(built).into_iter().filter_map(|rule| rule(&body)));
        }
        let direct = built.staged().unwrap().tile.mainloop.loads_direct();
        faults.require(direct || built.family != Cdna4 || !is_largest(built), "it writes LDS");
    });
}

/// The double-buffered 128 x 128 kernel is a real one that breaks most rules. The others are shown
/// a good loop with one fault put in.
#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn each_rule_refuses_a_loop_that_breaks_it() {
    let find = |family: Family, suffix: &str| {
        let named = |built: &&Built| {
            let name = &built.kernel.name;
            built.family == family && name.starts_with("matmul_f16") && name.ends_with(suffix)
        };
        listing::built().iter().find(named).map(|built| loops_of(built).remove(0))
    };
    for (family, largest) in [(Cdna3, "256x256x64_pingpong"), (Cdna4, "256x256x64_pingpong_lds")] {
        let (Some(plain), Some(good)) = (find(family, "128x128x32"), find(family, largest)) else {
            println!("skipped for {family:?}: it is not among this build's GPU_TARGETS");
            continue;
        };
        for (index, rule) in [
            instruction_is_16x16,
            rows_are_loaded_in_long_runs,
            loads_have_time_to_return,
            lds_keeps_up,
            phases_alternate,
        ]
        .into_iter()
        .enumerate()
        {
            assert!(rule(&plain).is_some(), "rule {index} passes {}", plain.built.kernel.name);
        }

        let matrix = good.code.iter().find(|own| own.is(MATRIX)).unwrap();
        let sum = *registers(matrix.split(' ').nth(1).unwrap()).unwrap().start();
        let write =
            if family == Cdna4 { "ds_write_b128 v0, v[0:3]" } else { "ds_write_b32 v0, v1" };
        let faults: [(Rule, &str, usize); 6] = [
            (loads_have_time_to_return, "s_waitcnt vmcnt(0)", 1),
            (lds_writes_are_wide_or_absent, write, 1),
            (other_vector_instructions_are_few, "v_add_u32_e32 v0, v1, v2", 51),
            (barriers_are_few, "s_barrier", 1),
            (accumulators_stay_in_place, "v_accvgpr_read_b32 v0, a0", 1),
            (accumulators_stay_in_place, &format!("v_mov_b32_e32 v255, v{sum}"), 1),
        ];
        let after_a_load = good.code.iter().position(|own| own.is(&["global_load"])).unwrap() + 1;
        for (rule, text, times) in faults {
            let planted = Instruction { text: text.to_owned(), ..matrix.clone() };
            let mut code = good.code.clone();
            code.splice(after_a_load..after_a_load, vec![planted; times]);
            assert_eq!(rule(&good), None);
            assert!(rule(&Loop { code, ..good }).is_some(), "`{text}` passes on {family:?}");
        }
    }
}
