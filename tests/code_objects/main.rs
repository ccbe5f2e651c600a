//! Audits the AMD code objects that build.rs made. `LLVM_BIN` names the folder of llvm-readelf and
//! llvm-objdump. With `--nocapture` it prints the static analysis of docs/performance.md.

include!("../../build/tables.rs");

mod barriers;
mod causal;
mod dot;
mod listing;
mod mainloops;
mod masks;
mod products;
mod thin;
mod traffic;

use std::io::Write;

use kernels::Body;
use kernels::solve::SolveVariant;
use listing::{Built, count};
use types::family::Family;

/// The rules that one kernel breaks.
#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn require(&mut self, holds: bool, fault: impl Into<String>) {
        self.0.extend((!holds).then(|| fault.into()));
    }
}

/// Puts every built kernel that `wanted` picks through `rules`, and fails with all that they find.
fn audit(wanted: impl Fn(&Built) -> bool, rules: impl Fn(&Built, &mut Faults)) {
    let (mut report, mut audited) = (Vec::new(), 0);
    for built in listing::built().iter().filter(|built| wanted(built)) {
        let mut faults = Faults::default();
        rules(built, &mut faults);
        let (target, name) = (built.limits.target(), &built.kernel.name);
        report.extend(faults.0.iter().map(|fault| format!("{target} {name}: {fault}")));
        audited += 1;
    }
    assert!(audited > 0 && report.is_empty(), "of {audited} kernels:\n{}", report.join("\n"));
}

/// The same for rules that concern only some families, which this build may have left out.
fn audit_families(
    families: &[Family],
    wanted: impl Fn(&Built) -> bool,
    rules: impl Fn(&Built, &mut Faults),
) {
    let concerned = |built: &Built| families.contains(&built.family);
    match listing::built().iter().any(concerned) {
        true => audit(|built| concerned(built) && wanted(built), rules),
        #[allow(clippy::explicit_write)]
        // The harness hides what a passing test prints by eprintln.
        false => writeln!(std::io::stderr(), "skipped: GPU_TARGETS has no {families:?}").unwrap(),
    }
}

#[test]
#[cfg_attr(not(amd), ignore = "needs the feature `rocm`, and LLVM's tools")]
fn every_kernel_is_what_the_planner_takes_it_for() {
    audit(|_| true, matches_its_row);
}

fn matches_its_row(built: &Built, faults: &mut Faults) {
    let Built { limits, kernel, facts, code, .. } = built;
    for (fact, value) in [
        (".private_segment_fixed_size", 0),
        (".sgpr_spill_count", 0),
        (".wavefront_size", limits.wave_size),
        (".group_segment_fixed_size", kernel.shared_bytes),
        (".max_flat_workgroup_size", kernel.threads),
    ] {
        faults.require(facts[fact] == value, format!("{fact} is {}, not {value}", facts[fact]));
    }
    // A probe is meant to crowd the registers, and clang 19 moves some of its values to AGPRs.
    let spills = facts[".vgpr_spill_count"];
    let is_probe = matches!(kernel.body, Body::Probe(_));
    faults.require(spills == 0 || is_probe, format!("it spills {spills} vector registers"));
    let stray = count(code, &["flat_", "scratch_", "s_swappc"]);
    faults.require(stray == 0, "it has flat accesses or calls");
    if let Body::Solve(SolveVariant::LaneGroups(_)) = kernel.body {
        let resident = built.occupancy();
        faults.require(resident.blocks_per_unit >= 2, format!("its occupancy is {resident}"));
    }
}
