//! Tuning files: how they steer the planner, which are refused, and `trihip tune` on the host.
#![cfg(all(feature = "cli", feature = "host"))]

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use fastrand::Rng;
use serde_json::{Value, json};
use trihip::plan::Limits;
use trihip::tuner::{self, Terms};
use trihip::{DType, Device, DynView, DynViewMut, Error, Layout, Result, Triangle, TuningFault};
use trihip::{View, ViewMut, matmul};

/// A device of its own, because a tuning holds for every open of a device.
fn device(target: &str) -> Device {
    Device::host_with_limits(Limits::for_target(target).unwrap()).unwrap()
}

fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tuning").join(name);
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// For the product that `SHAPE` gives the program.
fn choice(device: &Device) -> &'static str {
    let input = || View::<f32>::placeholder([96, 96]).unwrap();
    matmul(input(), input(), ViewMut::<f32>::placeholder([96, 96]).unwrap())
        .plan(device)
        .unwrap()
        .kernel()
}

const SHAPE: &str = "matmul --shape 96x96x96 --dtype f32";

/// A file that says the built-in choice is very slow.
fn steering(device: &Device) -> String {
    tuner::file_text(device, &[(choice(device), Terms::all(1000.5))]).unwrap()
}

fn load(device: &Device, folder: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let path = folder.join("tuning.json");
    std::fs::write(&path, bytes).unwrap();
    device.load_tuning(path)
}

#[track_caller]
fn assert_refused(outcome: Result<()>, expected: TuningFault, words: &str) {
    let error = outcome.expect_err("it was loaded");
    assert!(matches!(error, Error::Tuning { fault, .. } if fault == expected), "{error:?}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn a_tuning_holds_for_a_devices_streams_until_it_is_cleared() -> Result<()> {
    let (device, other) = (device("gfx942"), device("gfx942"));
    let (stream, before) = (device.stream()?, choice(&device));
    load(&device, &folder("holds"), steering(&device))?;
    assert_ne!(choice(&device), before);
    assert_eq!(choice(&other), before);

    let (ones, mut c) = (stream.upload(&[1f32; 96 * 96])?, stream.zeros::<f32>(96 * 96)?);
    let side = [96, 96];
    let plan = matmul(ones.view(side)?, ones.view(side)?, c.view_mut(side)?).run(&stream)?;
    assert_eq!(plan.kernel(), choice(&device));
    assert_eq!(stream.download(&c)?, [96.0; 96 * 96]);

    device.clear_tuning();
    assert_eq!(choice(&device), before);
    Ok(())
}

/// The planner rules most kernels out by a quick lower bound, which must hold for any factors.
#[test]
fn the_planner_takes_the_least_estimate_whatever_the_factors() -> Result<()> {
    let (rng, mut changed) = (&mut Rng::with_seed(1), 0);
    for target in ["gfx906", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"] {
        let device = device(target);
        for dtype in [DType::BF16, DType::I8, DType::F32, DType::F64] {
            let mut factor = |_| if rng.u8(..8) == 0 { 0.0 } else { 30f32.powf(rng.f32() - 0.5) };
            let variants = tuner::variants(&device, dtype).into_iter();
            let factors: Vec<_> = variants
                .map(|v| (v, Terms::from_array(std::array::from_fn(&mut factor))))
                .collect();
            tuner::apply(&device, &factors)?;
            for _ in 0..100 {
                let [batch, m, n, k] =
                    [6.0, 13.0, 13.0, 13.0].map(|bits| (bits * rng.f32()).exp2());
                let [batch, m, n, k] = [batch, m, n, k].map(|size| size as usize);
                let mut input = |shape: [usize; 3]| match rng.bool() {
                    true => DynView::placeholder_as(dtype, Layout::column_major(shape)?),
                    false => DynView::placeholder_as(dtype, shape),
                };
                let c = DynViewMut::placeholder_as(dtype.product_type(), [batch, m, n])?;
                let product = matmul(input([batch, m, k])?, input([batch, k, n])?, c)
                    .a_part(rng.bool().then(Triangle::lower))
                    .out_part(rng.bool().then(Triangle::upper));

                let estimates = tuner::estimates(&product, &device)?;
                let total = |variant: &str| {
                    let of =
                        |list: &[(&str, Terms)]| list.iter().find(|v| v.0 == variant).unwrap().1;
                    of(&estimates).total(&of(&factors))
                };
                let least = estimates.iter().map(|v| total(v.0)).fold(f32::INFINITY, f32::min);
                let chosen = product.plan(&device)?.kernel();
                assert!(total(chosen) <= least * 1.002, "{target}, {batch}x{m}x{n}x{k}: {chosen}");
                changed += usize::from(chosen != product.plan_for(device.limits())?.kernel());
            }
        }
    }
    assert!(changed > 200, "the factors changed only {changed} choices");
    Ok(())
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() -> Result<()> {
    let (device, folder) = (device("gfx942"), folder("saved"));
    let (before, text) = (choice(&device), steering(&device));
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let object: serde_json::Map<_, _> = serde_json::from_str(&text).unwrap();
    let reordered = object.into_iter().rev().chain([("note".to_owned(), json!("rack 4"))]);
    for bytes in [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
        Value::Object(reordered.collect()).to_string().into_bytes(),
        text.replace("1000.5", "1.0005E3").into_bytes(),
    ] {
        device.clear_tuning();
        load(&device, &folder, bytes)?;
        assert_ne!(choice(&device), before);
    }
    Ok(())
}

#[test]
fn a_file_for_something_else_is_refused_and_changes_nothing() -> Result<()> {
    use TuningFault::*;
    let (own, folder) = (device("gfx942"), folder("refused"));
    let text = steering(&own);
    load(&own, &folder, &text)?;
    let tuned = choice(&own);
    let changed = |change: fn(&mut Limits)| {
        let mut limits = own.limits().clone();
        change(&mut limits);
        steering(&Device::host_with_limits(limits).unwrap())
    };
    let unknown = [("matmul_f32_unheard_of", Terms::all(1.0))];
    for (text, fault, words) in [
        (steering(&device("gfx90a")), OtherCard, "gfx90a"),
        (changed(|limits| limits.units = 38), OtherCard, "38 units"),
        // Fewer variants fit, as if it were a build without them.
        (changed(|limits| limits.max_shared_bytes_per_block = 1024), OtherBuild, "trihip tune"),
        (tuner::file_text(&own, &unknown).unwrap(), OtherBuild, "matmul_f32_unheard_of"),
        (r#"{"format": 2}"#.to_owned(), NewerFormat, "its format is 2"),
        (text.replacen("1000.5", "1000.6", 1), Damaged, "checksum"),
        (text.replacen("1000.5", "-1", 1), Damaged, "is -1, but a factor must be from 0"),
        (text.replacen("1000.5", "1e30", 1), Damaged, "a factor must be from 0"),
        (include_str!("../data/sweep-format-1.json").to_owned(), Damaged, "not a tuning file"),
        (String::new(), Damaged, "line 1"),
        (" ".repeat(9 << 20), Damaged, "over 8388608 bytes"),
    ] {
        assert_refused(load(&own, &folder, text), fault, words);
    }
    let missing = own.load_tuning(folder.join("missing.json"));
    assert_refused(missing, Unreadable(ErrorKind::NotFound), "missing.json");
    // It gets as far as the card only if its format and its checksum are still understood.
    assert_refused(own.load_tuning("tests/data/tuning-format-1.json"), OtherCard, "sm_90");
    assert_eq!(choice(&own), tuned);
    Ok(())
}

#[test]
fn no_cut_or_changed_bit_is_misread() {
    let (device, folder) = (device("gfx942"), folder("damaged"));
    let text = steering(&device).trim_end().as_bytes().to_vec();
    for at in 0..text.len() {
        assert_refused(load(&device, &folder, &text[..at]), TuningFault::Damaged, "damaged");
        let mut changed = text.clone();
        changed[at] ^= 1;
        assert_refused(load(&device, &folder, changed), TuningFault::Damaged, "damaged");
    }
}

fn trihip(folder: &Path, arguments: &str) -> std::result::Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_trihip"));
    let Output { status, stdout, stderr } =
        command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(matches!(status.code(), Some(0..=2)), "trihip {arguments}: {stderr}");
    if status.success() { Ok(stdout) } else { Err(stderr) }
}

#[test]
fn tune_saves_a_file_with_every_variant_of_its_types() -> Result<()> {
    let folder = folder("tune");
    let output = trihip(&folder, "tune --device host --seconds 1 --dtype f32,i8").unwrap();
    for row in ["\nf32 ", "\ni8 ", "\nall ", "before", "after"] {
        assert!(output.contains(row), "{output}");
    }
    let path = folder.join("trihip-tuning.json");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
    let device = Device::host_with_limits(Device::host()?.limits().clone())?;
    device.load_tuning(&path)?;

    let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let saved = file["variants"].as_object().unwrap();
    let mut expected = device.kernels();
    expected.retain(|name| name.starts_with("matmul_f32_") || name.starts_with("matmul_i8_"));
    expected.sort();
    assert!(saved.keys().eq(expected), "{file}");
    assert_ne!(saved["matmul_f32_direct"]["arithmetic"], 1.0);
    Ok(())
}

#[test]
fn run_plan_and_sweep_take_a_tuning() -> Result<()> {
    let (device, folder) = (device("gfx942"), folder("flags"));
    load(&device, &folder, steering(&device))?;
    let options = format!("{SHAPE} --no-workspace --device host:gfx942 --tuning tuning.json");
    let parsed = |text: String| serde_json::from_str::<Value>(&text).unwrap();
    let report = |command| parsed(trihip(&folder, &format!("{command} {options} --json")).unwrap());
    assert_eq!(report("plan")["kernel"], choice(&device));
    assert_eq!(report("run")["plan"]["kernel"], choice(&device));
    trihip(&folder, &format!("sweep {options} --repeats 0 --blas none --out swept")).unwrap();
    let sweep = parsed(std::fs::read_to_string(folder.join("swept.json")).unwrap());
    assert_eq!(sweep["points"][0]["runs"][0]["kernel"], choice(&device));

    for command in ["plan", "run", "sweep"] {
        let arguments = format!("{command} {SHAPE} --device host:gfx90a --tuning tuning.json");
        let message = trihip(&folder, &arguments).unwrap_err();
        assert!(message.contains("cannot use tuning.json as a tuning: it is for"), "{message}");
    }
    Ok(())
}

#[test]
fn bad_options_are_refused_before_any_timing() {
    let folder = folder("options");
    for (arguments, words) in [
        ("tune --dtype u7", "u7"),
        ("tune --seconds 0", "--seconds"),
        ("tune --out no/such/folder.json", "cannot write no/such/folder.json"),
        ("tune --out .", "not a plain file"),
        ("tune --device rocm:99", "rocm:99 is not available"),
        ("plan matmul --shape 8x8x8 --target gfx942 --tuning x.json", "cannot be used with"),
    ] {
        let message = trihip(&folder, arguments).unwrap_err();
        assert!(message.contains(words), "{arguments}: {message}");
    }
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
}
