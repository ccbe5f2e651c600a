//! The program, as a user runs it.
#![cfg(all(feature = "cli", feature = "host"))]

use std::process::{Command, Output};

use serde_json::{Value, json};

fn trihip(arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_trihip")).args(arguments.split(' ')).output().unwrap()
}

pub fn succeeds(arguments: &str) -> String {
    let Output { status, stdout, stderr } = trihip(arguments);
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "trihip {arguments}:\n{stdout}{stderr}");
    stdout
}

pub fn report(arguments: &str) -> Value {
    serde_json::from_str(&succeeds(&format!("{arguments} --json"))).unwrap()
}

fn threads(plan: &Value) -> u64 {
    let sides = ["grid", "block"].into_iter().flat_map(|key| plan[key].as_array().unwrap());
    sides.map(|side| side.as_u64().unwrap()).product()
}

#[test]
fn conformance_suite_passes_on_the_host() {
    let text = succeeds("check --device host --verbose");
    print!(
        "{}",
        text.lines().filter(|line| !line.starts_with("ok ")).collect::<Vec<_>>().join("\n")
    );
    for case in ["every kernel variant ran", "every tiled variant went round its buffers"] {
        assert!(text.contains(&format!("ok coverage/{case}")), "{case}");
    }
}

#[test]
fn run_reports_a_checked_fold() {
    let run = report(
        "run tril --shape 3x200x300 --dtype bf16 --diagonal -2 --fill -inf --in-place --device host --max-threads 300",
    );
    assert_eq!(
        (&run["device"], &run["checked"], &run["mismatches"]),
        (&json!("host"), &json!(180_000), &json!(0))
    );
    assert!(run["seconds"].as_f64().unwrap() > 0.0);
    assert!(threads(&run["plan"]) <= 300);
    assert!(
        threads(&run["plan"]) * run["plan"]["elements_per_thread"].as_u64().unwrap() >= 180_000
    );
}

#[test]
fn run_takes_structure_and_an_amd_architectures_choices() {
    let run = report(
        "run matmul --shape 300x300x200 --batch 2 --dtype f16 --a-part lower:unit --out-part upper --rest mirror --device host:gfx942 --repeats 0",
    );
    assert_eq!((&run["checked"], &run["mismatches"]), (&json!(180_000), &json!(0)));
    assert!(run["plan"]["kernel"].as_str().unwrap().contains("mfma"), "{run}");
    assert!(run["plan"]["work_share"].as_f64().unwrap() < 0.6, "{run}");
}

#[test]
fn run_checks_products_and_solves_on_exact_data_too_and_measures_their_errors() {
    for (operation, checked) in [
        ("matmul --shape 9x8x4096 --alpha 0.3 --beta -1.7", 72),
        ("matmul --shape 9x8x4096 --dtype complex64 --alpha 0.5+i --conj-b", 72),
        ("matmul --shape 9x9x5000 --dtype bf16 --gram --out-part lower", 45 + 36),
        ("solve-triangular --shape 300x7 --batch 2 --dtype bf16 --part upper", 4200),
        ("inverse --shape 300 --dtype f16", 90_000),
    ] {
        let run = report(&format!("run {operation} --device host --repeats 0 --strict"));
        let counts = ["checked", "checked_exact", "mismatches"].map(|key| &run[key]);
        assert_eq!(counts, [checked, checked, 0], "{run}");
        let [worst, rms] = ["worst_error", "rms_error"].map(|key| run[key].as_f64().unwrap());
        assert!(rms <= worst && rms < 0.2 && (rms > 0.0 || operation.contains("--gram")), "{run}");
    }
    for operation in ["triu --shape 9x8", "matmul --shape 9x8x7 --dtype i8"] {
        let run = report(&format!("run {operation} --device host --repeats 0 --strict"));
        assert!(run["checked_exact"] == 0 && run["rms_error"].is_null(), "{run}");
    }
}

#[test]
fn every_operation_runs_folded_and_is_planned_past_the_limit() {
    for (operation, small, checked, huge) in [
        ("band --lowest -3 --highest 0 --fill 7", "40x50", 2000, "3000000x3000000"),
        ("tri --lowest -2 --value 5 --rest keep", "40x50", 2000, "3000000x3000000"),
        ("triu --dtype complex64 --rest hermitian", "40x40", 1600, "3000000x3000000"),
        ("pack --part upper:1 --packing column", "2x40x40", 1560, "3000000x3000000"),
        ("unpack --dtype bf16 --rest -inf", "40x50", 2000, "3000000x3000000"),
        ("tril-indices --diagonal -1", "100x100", 9900, "3000000x3000000"),
        ("triu-indices --dtype i32", "100x100", 10100, "3000000x3000000"),
        ("solve-triangular --left false --in-place", "20x300", 6000, "20x900000000000"),
        ("inverse --part upper:unit --batch 3", "140", 58800, "2000"),
        ("cholesky --part upper --batch 3", "140", 58800, "20000"),
        ("cholesky-solve --dtype f64 --in-place", "20x300", 6000, "20x900000000000"),
        ("cholesky-inverse --dtype complex64", "40", 1600, "2000"),
        ("causal-matmul --heads 5 --decay 0.1 --state", "40x16x8", 2240, "1000000000x16x8"),
        ("delta-rule --heads 3 --sequences 4 --reverse", "50x9x7", 1050, "1000000000x9x7"),
    ] {
        let options = "--device host --max-threads 256 --repeats 0";
        let run = report(&format!("run {operation} --shape {small} {options}"));
        assert_eq!((&run["checked"], &run["mismatches"]), (&json!(checked), &json!(0)), "{run}");
        assert!((1..=256).contains(&threads(&run["plan"])), "{run}");
        let plan = report(&format!("plan {operation} --shape {huge} --target gfx942"));
        assert!((1..1 << 32).contains(&threads(&plan)), "{plan}");
        assert!(plan["fold"].as_u64() > Some(1) || plan["launches"].is_array(), "{plan}");
    }
}

#[test]
fn plan_allocates_nothing_and_names_the_limit() {
    let plan = "plan triu --shape 3000000x3000000 --target gfx942";
    assert!(threads(&report(plan)) < 1 << 32);
    assert!(succeeds(plan).contains("over the limit of 4294967295"));

    let range = "plan range --shape 1x100000000 --target sm_90 --registers 108";
    let expected =
        json!({"grid": [1, 65105, 1], "block": [1, 512, 1], "items_per_thread": [1, 3, 1]});
    assert_eq!(report(range), expected);
    let text = succeeds(range);
    assert!(text.contains("108 registers") && text.contains("over the limit of 65535"), "{text}");
}

#[test]
fn a_call_is_planned_with_the_workspace_that_it_asks_for_unless_that_is_withheld() {
    let unaligned = "plan matmul --shape 4095x4097x4099 --dtype bf16 --target sm_90";
    let [lent, withheld] =
        ["", " --no-workspace"].map(|flag| report(&format!("{unaligned}{flag}")));
    assert!(lent["workspace_bytes"].as_u64() > Some(0), "{lent}");
    assert_eq!(lent["workspace_bytes"], withheld["workspace_bytes"]);
    assert_ne!(lent, withheld);
    assert_eq!(report("plan triu --shape 8x8 --target gfx942")["workspace_bytes"], 0);
}

#[test]
fn info_lists_the_host_and_its_limits() {
    let text = succeeds("info");
    assert!(text.contains("host: CPU") && text.contains("4294967295"), "{text}");
}

#[test]
fn refusals_go_to_standard_error_with_the_values() {
    for (arguments, words) in [
        (
            "plan range --shape 9999 --target sm_90 --block 1024 --registers 108",
            &["108", "1024", "65536"][..],
        ),
        (
            "plan range --shape 1x1x65536 --target gfx942 --block 1 --no-fold",
            &["65536 blocks in z", "65535", "folding"],
        ),
        ("plan range --shape 4 --target gfx9000", &["gfx9000", "gfx942"]),
        ("plan matmul --shape 1x1x3000000000 --target gfx942", &["3000000000", "2147483647"]),
        ("run triu --shape 99999999999x99999999999", &["99999999999", "over the limit"]),
        (
            "run triu --shape 100000000x100000000 --device host",
            &["out of memory", "40000000000000000"],
        ),
        ("run triu --shape 8", &["at least 2"]),
        ("run triu --shape 8x8 --dtype u8 --fill -inf", &["the fill value", "-inf", "u8"]),
        ("run triu --shape 8x8 --max-threads 0", &["max_threads is 0"]),
        ("run triu --shape 8x8 --kernel best", &["best", "mask_32bit_flat"]),
        ("run triu --shape 8x8 --device gpu", &["gpu", "rocm:N"]),
        ("run triu --shape 8x8 --device rocm:99", &["rocm:99 is not available"]),
        ("run matmul --shape 8x8x8 --dtype i8 --out-dtype f32", &["i8 to f32", "i32 or i8"]),
        ("run matmul --shape 8x9x8 --out-part lower --rest mirror", &["[1, 8, 9]", "square"]),
        ("run matmul --shape 8x8x8 --a-part left", &["lower or upper"]),
        ("run triu --shape 8x8 --fill 1 --rest keep", &["--fill", "--rest"]),
        ("run tril --shape 8x9 --rest mirror", &["[8, 9]", "square"]),
        ("run tril --shape 8x8 --diagonal 1 --rest mirror", &["up to 1", "cross"]),
        ("run unpack --shape 8x8 --part lower:-1:unit --rest mirror", &["up to -1", "unit"]),
        ("run solve-triangular --shape 8x8 --dtype i32", &["i32", "floating-point"]),
        ("run inverse --shape 8 --part lower:1", &["lower:1", "main diagonal"]),
        (
            "plan tril-indices --shape 3000000000x1 --dtype i32 --target gfx942",
            &["2999999999", "i64"],
        ),
        ("check --filter nothing-like-this", &["no case"]),
    ] {
        let output = trihip(arguments);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            matches!(output.status.code(), Some(1 | 2)) && output.stdout.is_empty(),
            "{arguments}: {message}"
        );
        assert!(words.iter().all(|word| message.contains(word)), "{arguments}: {message}");
    }
}
