//! The library and the program on ROCm as people have it, with mock_rocm.cpp and mock_rocblas.cpp in
//! the place of ROCm's libraries.
#![cfg(feature = "rocm")]

use std::ffi::c_char;
use std::path::{Path, PathBuf};
use std::process::Command;

use hip_runtime_sys::hipDeviceProp_t;
use trihip::{Device, Result, triu, triu_in_place};

/// A folder with the mock.
struct Machine(PathBuf);

impl Machine {
    fn new(name: &str, card: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mock_rocm").join(name);
        let _ = std::fs::remove_dir_all(&folder);
        std::fs::create_dir_all(&folder).unwrap();

        let mut compiler = Command::new(std::env::var("CXX").unwrap_or("c++".to_owned()));
        compiler.args([
            "-std=c++17",
            "-shared",
            "-fPIC",
            "tests/mock_rocm.cpp",
            "tests/mock_rocblas.cpp",
            "-ldl",
            "-o",
        ]);
        assert!(compiler.arg(folder.join("librocblas.so")).status().unwrap().success());
        std::fs::hard_link(folder.join("librocblas.so"), folder.join("librocsolver.so")).unwrap();

        let mut properties = hipDeviceProp_t::default();
        for (to, byte) in properties.gcnArchName.iter_mut().zip(card.bytes()) {
            *to = byte as c_char;
        }
        (properties.maxGridSize, properties.maxThreadsDim) = ([i32::MAX; 3], [1024; 3]);
        (properties.maxThreadsPerBlock, properties.multiProcessorCount) = (1024, 32);
        (properties.sharedMemPerBlock, properties.totalGlobalMem) = (64 << 10, 40 << 20);
        // SAFETY: the structure is plain data, and its default is all zero bytes.
        let bytes = unsafe {
            std::slice::from_raw_parts((&raw const properties).cast(), size_of_val(&properties))
        };
        std::fs::write::<_, &[u8]>(folder.join("properties"), bytes).unwrap();
        Self(folder)
    }

    fn with_a_built_card(name: &str) -> Self {
        let targets = Device::built_targets();
        Self::new(name, targets.iter().find(|target| target.starts_with("gfx")).unwrap())
    }

    /// What a program printed, on either stream. It must not be killed.
    fn output(&self, mut program: Command) -> String {
        program.current_dir(&self.0);
        program.env("LD_PRELOAD", "./librocblas.so").env("LD_LIBRARY_PATH", library_path());
        let output = program.env("MOCK_PROPERTIES", "properties").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code().is_some(), "{}:\n{text}", output.status);
        text
    }
}

fn library_path() -> String {
    format!(".:{}", std::env::var("LD_LIBRARY_PATH").unwrap_or_default())
}

fn use_two_streams() -> Result<()> {
    let device = Device::rocm(0)?;
    let (first, second) = (device.stream()?, device.stream()?);
    let (mut x, mut y) = (first.upload(&[1; 4])?, first.upload(&[1; 4])?);
    triu_in_place(x.view_mut([2, 2])?).run(&first)?;
    triu_in_place(x.view_mut([2, 2])?).run(&first)?;
    triu(x.view([2, 2])?, y.view_mut([2, 2])?).run(&second)?;
    triu(x.view([2, 2])?, y.view_mut([2, 2])?).run(&second)?;
    drop(y);
    let event = first.record_event()?;
    assert!(!event.is_complete()?);
    event.synchronize()?;
    assert!(event.is_complete()?);
    Ok(())
}

/// The mock must be loaded before the runtime, so this runs itself again in a new process.
#[test]
fn hip_is_told_to_wait_only_when_a_second_stream_arrives() -> Result<()> {
    if std::env::var_os("MOCK_TRACE").is_some() {
        return use_two_streams();
    }
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.arg("hip_is_told_to_wait").env("MOCK_TRACE", "1");
    let text = Machine::with_a_built_card("streams").output(again);
    let calls = [
        "launch on 1",
        "launch on 1",
        "record event 1 on 1",
        "2 waits for event 1",
        "launch on 2",
        "launch on 2",
        "record event 2 on 2",
        "the host waits for event 2",
        "free",
        "record event 3 on 1",
        "the host waits for event 3",
        "free",
    ];
    let traced: Vec<_> = text.lines().skip_while(|line| !line.starts_with("test result")).collect();
    assert!(text.contains("1 passed") && traced[2..] == calls, "{text}");
    Ok(())
}

#[cfg(feature = "cli")]
mod program {
    use serde_json::Value;

    use super::*;

    /// A product for which the peer is a dense gemm, whose result is not checked.
    const SWEEP: &str =
        "sweep matmul --shape 8x8x8 --dtype f64 --a-part lower --repeats 1 --out saved";

    impl Machine {
        /// Runs the program from a path that has a space.
        fn run(&self, arguments: &str, variables: &[(&str, &str)]) -> String {
            let path = self.0.join("My Projects/trihip");
            if !path.exists() {
                std::fs::create_dir(self.0.join("My Projects")).unwrap();
                std::fs::hard_link(env!("CARGO_BIN_EXE_trihip"), &path).unwrap();
            }
            let mut program = Command::new(path);
            program.args(arguments.split(' ')).envs(variables.iter().copied());
            self.output(program)
        }

        fn saved(&self) -> Value {
            serde_json::from_slice(&std::fs::read(self.0.join("saved.json")).unwrap()).unwrap()
        }
    }

    #[test]
    fn kernels_load_in_a_program_whose_path_has_a_space() {
        let info = Machine::with_a_built_card("space").run("info", &[]);
        let card = info.split("\n\n").find(|part| part.contains("rocm:0")).unwrap();
        assert!(card.contains("kernel variants"), "{info}");
    }

    #[test]
    fn a_card_with_no_kernels_may_have_been_renamed() {
        let machine = Machine::new("renamed", "gfx900:xnack-");
        let info = machine.run("info", &[("HSA_OVERRIDE_GFX_VERSION", "9.0.0")]);
        assert!(
            info.contains("a gfx900") && info.contains("unset HSA_OVERRIDE_GFX_VERSION"),
            "{info}"
        );
    }

    #[test]
    fn a_sweep_outlives_a_rocblas_that_aborts() {
        let (machine, aborts) = (Machine::with_a_built_card("aborts"), [("MOCK_GEMM", "abort")]);
        let text = machine.run(&format!("{SWEEP} --blas ./librocblas.so"), &aborts);
        assert!(text.contains("error: --blas is") && text.contains("TensileLibrary.dat"), "{text}");

        let text = machine.run(SWEEP, &aborts);
        assert!(text.contains("has no peer") && text.contains("TensileLibrary.dat"), "{text}");
        let saved = machine.saved();
        assert!(saved["machine"]["blas"].is_null() && saved["points"][0]["runs"][0].is_object());
    }

    #[test]
    fn a_sweep_outlives_a_hipblaslt_that_aborts() {
        let machine = Machine::with_a_built_card("lt-aborts");
        let sweep =
            "sweep matmul --shape 8x8x8 --dtype bf16 --out-dtype f32 --repeats 1 --out saved";
        let text = machine.run(sweep, &[("MOCK_LT", "abort")]);
        assert!(text.contains("does without hipBLASLt"), "{text}");
        let point = &machine.saved()["points"][0];
        assert!(point["peer"]["seconds"].is_number() && point["other_peers"].is_null(), "{point}");
    }

    /// The mock's kernels do nothing, so our own runs fail. Its routines work, and the sweep checks each.
    #[test]
    fn every_routine_that_applies_is_timed_and_gives_the_oracles_result() {
        let machine = Machine::with_a_built_card("routines");
        let both = "--a-order row,column --b-order row,column";
        let parts = "lower,upper,lower:unit,upper:unit";
        let scaled = "--alpha 2 --beta 0,3";
        // Each sweep, and the routines of every point of it. One with a star only stands in.
        for (sweep, routines) in [
            (format!("matmul --shape 5x6x7 --dtype f32,complex64 {both} {scaled}"), "gemm"),
            (format!("matmul --shape 5x6x7 --dtype bf16 --out-dtype f32 {both} {scaled}"), "gemm, gemm Lt"),
            (format!("matmul --shape 5x1x7,1x5x7 {both} {scaled}"), "gemm, gemv"),
            (format!("matmul --shape 1x1x7 {both}"), "dot, gemm, gemv"),
            (format!("matmul --shape 5x6x1 {both} --alpha 2 --beta 1"), "gemm, ger"),
            (format!("matmul --shape 5x6x1 {both}"), "gemm, ger*"),
            (format!("matmul --shape 5x6x5 --a-order row,column --a-part {parts} --alpha 2"), "gemm*, trmm"),
            (format!("matmul --shape 6x5x5 --b-order row,column --b-part {parts}"), "gemm*, trmm"),
            (format!("matmul --shape 5x1x5 --a-order row,column --a-part {parts}"), "gemm*, gemv*, trmm, trmv"),
            (format!("matmul --shape 1x5x5 --b-order row,column --b-part {parts}"), "gemm*, gemv*, trmm, trmv"),
            ("matmul --shape 5x6x5 --a-part lower:1".to_owned(), "gemm*"),
            ("matmul --shape 5x6x5 --a-band -1:1".to_owned(), "gemm*"),
            ("matmul --shape 5x6x5 --a-part lower --scales".to_owned(), "gemm*, trmm*"),
            (format!("matmul --shape 5x5x7 --a-order row,column --gram --out-part lower,upper {scaled}"), "gemm*, gemmt, syrk"),
            ("matmul --shape 5x5x7 --gram --out-part lower --rest mirror,0".to_owned(), "gemm*, gemmt*, syrk*"),
            (format!("matmul --shape 5x5x7 --b-order column --out-part lower,upper {scaled}"), "gemm*, gemmt, syrkx"),
            (format!("symm --shape 5x3 --a-order row,column --part lower,upper --left true,false {scaled}"), "gemm*, symm"),
            ("symm --shape 5x1 --a-order row,column --part lower,upper --left true,false".to_owned(), "gemm*, gemv*, symm, symv"),
            ("hemm --shape 5x3 --dtype complex64 --part lower,upper --left true,false --alpha 1+2i".to_owned(), "gemm*, hemm"),
            (format!("syr2k --shape 5x7 --part lower,upper {scaled}"), "gemm*, syr2k"),
            ("syr2k --shape 5x7 --a-order column --b-order column --part lower,upper".to_owned(), "gemm*, syr2k"),
            ("her2k --shape 5x7 --dtype complex64 --part lower,upper --alpha 1+2i --beta 0,3".to_owned(), "gemm*, her2k"),
            (format!("solve-triangular --shape 5x3 {both} --part {parts} --left true,false --in-place=no,yes"), "trsm"),
            ("cholesky --shape 5 --order row,column --part lower,upper --in-place=no,yes".to_owned(), "potrf*"),
            (format!("solve-triangular --shape 5x1 {both} --part {parts} --left true,false"), "trsm, trsv"),
            ("matmul --shape 5x5x7 --dtype complex64 --gram --out-part lower,upper --conj-b --real-diagonal".to_owned(), "gemm*, herk"),
            ("matmul --shape 5x5x7 --dtype complex64 --a-order column --gram --out-part lower --conj-a --real-diagonal".to_owned(), "gemm*, herk"),
        ] {
            let text = machine.run(&format!("sweep {sweep} --batch 1,3 --check-all --repeats 1 --out saved"), &[]);
            let saved = machine.saved();
            assert!(saved["planned_points"].as_u64() >= Some(2), "{text}");
            for point in saved["points"].as_array().unwrap() {
                let others = point["other_peers"].as_array().into_iter().flatten();
                let timed = others.chain([&point["peer"]]).filter(|peer| peer["seconds"].is_number());
                let name = |peer: &Value| peer["routine"].as_str().unwrap().to_owned() + if peer["equivalent"] == true { "" } else { "*" };
                let mut names: Vec<_> = timed.map(name).collect();
                names.sort();
                assert_eq!(names.join(", "), routines, "{point}");
            }
            std::fs::remove_file(machine.0.join("saved.json")).unwrap();
        }
    }

    #[test]
    fn a_routine_with_a_wrong_result_has_no_time() {
        let machine = Machine::with_a_built_card("wrong");
        // With this status gemm claims success, and has written nothing.
        let text = machine
            .run("sweep matmul --shape 8x8x8 --repeats 1 --out saved", &[("MOCK_GEMM", "0")]);
        assert!(
            text.contains("gemm has no time")
                && machine.saved()["points"][0]["peer"]["seconds"].is_null(),
            "{text}"
        );
    }

    #[test]
    fn a_slow_rocblas_is_timed_and_a_failing_one_is_not() {
        let machine = Machine::with_a_built_card("statuses");
        for (status, timed) in [("0", true), ("7", true), ("6", false)] {
            let text = machine.run(SWEEP, &[("MOCK_GEMM", status)]);
            let peer = &machine.saved()["points"][0]["peer"];
            let outcome = (peer["seconds"].is_number(), peer["error"].is_string());
            assert_eq!(outcome, (timed, !timed), "status {status}: {peer}\n{text}");
        }
    }
}
