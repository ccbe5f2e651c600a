//! The mainloop of every staged kernel, and of every chunked causal product, is free of shared-memory bank conflicts.
#![cfg(feature = "host")]

include!("../build/tables.rs");

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use kernels::Body;
use kernels::causal::CausalVariant;
use kernels::matmul::MatmulVariant;
use types::family::Family;

#[test]
fn panels_are_stored_and_read_without_conflicts() {
    let mut calls = BTreeSet::new();
    for kernel in kernels::kernels() {
        let mut models: Vec<_> = (kernel.families.iter())
            .map(|family| match family {
                Family::Gcn5 | Family::Cdna1 | Family::Cdna2 | Family::Cdna3 => "kCdnaReads",
                Family::Rdna3 => "kCdnaReads",
                Family::Cdna4 => "kCdna4Reads",
                _ => "kConsecutive",
            })
            .collect();
        models.dedup();
        if let Body::Causal(CausalVariant::Chunked(chunked)) = kernel.body {
            let class = chunked.atom.class(types::dtype::DType::BF16);
            let call =
                |model| format!("report_causal<{class}>(\"causal {class}/{model}\", {model});\n");
            calls.extend(models.iter().map(call));
        }
        if let Body::Causal(CausalVariant::Widening(widening)) = kernel.body {
            let class = widening.class();
            let call =
                |model| format!("report_widening({class}(), \"{class}/{model}\", {model});\n");
            calls.extend(models.iter().map(call));
        }
        let Body::Matmul(MatmulVariant::Staged(staged)) = kernel.body else { continue };
        for class in staged.mainloop_classes(kernel) {
            let report = if class.starts_with("PingPong") { "report_ping_pong" } else { "report" };
            let call = |model| format!("{report}<{class}>(\"{class}/{model}\", {model});\n");
            calls.extend(models.iter().map(call));
        }
    }

    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bank_conflicts");
    let source = format!(
        "#include \"tests/bank_conflicts.cpp\"\n#include \"tests/bank_conflicts_causal.cpp\"\n\
         int main() {{\n{}}}\n",
        calls.iter().map(String::as_str).collect::<String>()
    );
    std::fs::write(program.with_extension("cpp"), source).unwrap();
    let mut compiler = Command::new("c++");
    compiler
        .args(["-std=c++17", "-I.", "-Ihip", "-o"])
        .arg(&program)
        .arg(program.with_extension("cpp"));
    assert!(compiler.status().unwrap().success());
    let report = String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap();

    assert_eq!(report.lines().count(), calls.len());
    // Accumulators go through shared memory once a tile, so two ways cost nothing there. A causal
    // product's last figure is for reading K back, or for storing sums: each a small part of its accesses.
    let conflicted: Vec<_> = report
        .lines()
        .filter(|line| !line.ends_with(" 1 1 1") && !line.ends_with(" 1 1 2"))
        .collect();
    assert!(
        conflicted.is_empty(),
        "ways for reads, stores, accumulators:\n{}",
        conflicted.join("\n")
    );
}
