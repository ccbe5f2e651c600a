//! Which HIP runtime the feature `rocm-dynamic` takes, with copies of mock_rocm.cpp to choose from.
#![cfg(all(feature = "rocm-dynamic", not(feature = "rocm")))]

use std::path::{Path, PathBuf};
use std::process::Command;

use trihip::{Device, Error};

/// Compiles a runtime that reports this many cards, and returns its root.
fn install(root: &str, name: &str, cards: usize) -> PathBuf {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hip_loader").join(root);
    std::fs::create_dir_all(root.join("lib")).unwrap();
    let mut compiler = Command::new(std::env::var("CXX").unwrap_or("c++".to_owned()));
    compiler.args(["-std=c++17", "-shared", "-fPIC", "tests/mock_rocm.cpp", "-ldl"]);
    compiler.arg(format!("-DCARDS={cards}")).arg("-o").arg(root.join("lib").join(name));
    assert!(compiler.status().unwrap().success());
    root
}

fn load(path: PathBuf) {
    // SAFETY: the test compiled it, and it has no initializer.
    std::mem::forget(unsafe { libloading::Library::new(path) }.unwrap());
}

fn cards() -> usize {
    Device::ids().unwrap().iter().filter(|id| id.starts_with("rocm")).count()
}

/// A process keeps the runtime that it has found, so each test runs itself again in a new one. Gives
/// true in that one, and false in the first once the new one has passed.
fn is_new_process(test: &str, variables: impl FnOnce() -> Vec<(&'static str, PathBuf)>) -> bool {
    if std::env::var_os("TRIHIP_LOADER_TEST").is_some() {
        return true;
    }
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", "--nocapture", test]).env("TRIHIP_LOADER_TEST", "1");
    again.env_remove("HIP_PATH").env_remove("ROCM_PATH").env_remove("LD_LIBRARY_PATH");
    let output = again.envs(variables()).stderr(std::process::Stdio::inherit()).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("1 passed"), "{text}");
    false
}

#[test]
fn a_copy_that_is_loaded_comes_before_any_other() {
    let variables = || vec![("ROCM_PATH", install("beside", "libamdhip64.so.7", 2))];
    if is_new_process("a_copy_that_is_loaded_comes_before_any_other", variables) {
        // As a repaired wheel names its libraries.
        let name = "libamdhip64-1a2b3c4d.so.6.4";
        load(install("a wheel", name, 3).join("lib").join(name));
        assert_eq!(cards(), 3);
    }
}

#[test]
fn a_named_rocm_comes_before_the_search_path() {
    let variables = || {
        vec![
            ("ROCM_PATH", install("named", "libamdhip64.so.6", 4)),
            ("LD_LIBRARY_PATH", install("searched", "libamdhip64.so.7", 5).join("lib")),
        ]
    };
    if is_new_process("a_named_rocm_comes_before_the_search_path", variables) {
        assert_eq!(cards(), 4);
    }
}

#[test]
fn the_newer_of_two_on_the_search_path_is_taken() {
    let variables = || {
        install("both", "libamdhip64.so.6", 6);
        vec![("LD_LIBRARY_PATH", install("both", "libamdhip64.so.7", 7).join("lib"))]
    };
    if is_new_process("the_newer_of_two_on_the_search_path_is_taken", variables) {
        assert_eq!(cards(), 7);
    }
}

#[test]
fn with_none_the_error_lists_the_places_and_a_later_one_is_taken() {
    let test = "with_none_the_error_lists_the_places_and_a_later_one_is_taken";
    if !is_new_process(test, || vec![("ROCM_PATH", "/no/rocm".into())]) {
        return;
    }
    let refusal = Device::rocm(0).err();
    if std::fs::read_to_string("/proc/self/maps").unwrap().contains("libamdhip64") {
        return eprintln!("skipped {test}: this machine has ROCm 6 or 7");
    }
    let Some(refusal @ Error::Unavailable { .. }) = refusal else { panic!("{refusal:?}") };
    for place in
        ["/no/rocm/lib/libamdhip64.so.7", "; libamdhip64.so.6", "/opt/rocm/lib/libamdhip64"]
    {
        assert!(refusal.to_string().contains(place), "{refusal}");
    }
    assert_eq!(cards(), 0);
    load(install("later", "libamdhip64.so", 8).join("lib/libamdhip64.so"));
    assert_eq!(cards(), 8);
}
