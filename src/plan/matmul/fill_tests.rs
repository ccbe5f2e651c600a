//! Large products keep MI300X and MI355X busy: the useful work is at least 0.8 of what all the units
//! could do while the busiest one works.
//!
//! The order and the lengths of the tiles come from the kernels' own schedule, which
//! tests/tile_lengths.cpp runs on the planner's parameters.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Problem, Scalars, Settings};
use crate::kernels::Variant;
use crate::kernels::abi::MatmulParams;
use crate::kernels::matmul::MatmulVariant;
use crate::plan::{Limits, Operand, Options, Target};
use crate::types::dtype::DType;
use crate::types::error::Result;
use crate::types::layout::Layout;
use crate::types::triangle::Triangle;
use crate::types::value::Value;

const LEAST_FILL: f64 = 0.8;

/// The triangles of A, of B and of C.
type Parts = [Option<Triangle>; 3];

fn compile_helper() -> PathBuf {
    let program = Path::new(env!("OUT_DIR")).join("tile_lengths");
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "-Ihip", "tests/tile_lengths.cpp", "-o"]).arg(&program);
    assert!(compiler.status().unwrap().success());
    program
}

/// The k-tiles of each block, in the order of launch.
fn tile_lengths(helper: &Path, params: &MatmulParams, shape: [u64; 3]) -> Vec<u64> {
    let mut command = Command::new(helper);
    command.args(shape.map(|size| size.to_string())).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // SAFETY: the parameters are plain numbers and pointers, laid out with no padding.
    let bytes = unsafe {
        std::slice::from_raw_parts(std::ptr::from_ref(params).cast(), size_of::<MatmulParams>())
    };
    child.stdin.take().unwrap().write_all(bytes).unwrap();
    let lines = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    lines.lines().map(|line| line.parse().unwrap()).collect()
}

/// The hardware deals blocks to the dies in turn, and a die gives each to its first free unit.
fn busiest_unit(lengths: &[u64], limits: &Limits) -> u64 {
    let mut dies = vec![vec![0; (limits.units / limits.dies) as usize]; limits.dies as usize];
    for (block, length) in lengths.iter().enumerate() {
        *dies[block % limits.dies as usize].iter_mut().min().unwrap() += length;
    }
    dies.into_iter().flatten().max().unwrap()
}

/// The kernel that a product of `side` cubed gets, and its fill.
fn fill(
    helper: &Path,
    limits: &Limits,
    (dtype, side, parts): (DType, u64, Parts),
    kernel: Option<&str>,
) -> Result<(&'static str, f64)> {
    let layout = Layout::row_major([side as usize; 2])?;
    let operand =
        |name, dtype| Operand { name, dtype, layout: &layout, base: None, conjugate: false };
    let sum = dtype.sum_type();
    let scalars = Scalars::new([1, 0].map(|value| Value::Int(value).bits(sum).unwrap()), sum);
    let [a_part, b_part, out_part] = parts;
    let problem = Problem {
        a: operand("a", dtype),
        b: operand("b", dtype),
        c: operand("c", dtype.product_type()),
        scales: [None, None],
        addend: None,
        settings: Settings { a_part, b_part, out_part, ..Settings::dense(scalars) },
    };
    let options = Options { kernel: kernel.map(str::to_owned), ..Options::default() };
    let launch = problem.plan(&Target::of(limits), &options)?;
    let (geometry, params) = launch.parts().next().unwrap();
    let tile = MatmulVariant::of(geometry.kernel.body).unwrap().tile().unwrap();
    // SAFETY: a product's kernel takes these parameters, which `launch` keeps alive.
    let params = unsafe { &*params.cast::<MatmulParams>() };
    let shape = [tile.rows, tile.columns, tile.k_tile_bytes / dtype.size() as u32].map(u64::from);
    let lengths = tile_lengths(helper, params, shape);
    assert_eq!(lengths.len(), geometry.blocks as usize);

    let useful = side * side * if parts == [None; 3] { side } else { side / 2 };
    let offered = u64::from(limits.units) * busiest_unit(&lengths, limits);
    Ok((&geometry.kernel.name, useful as f64 / (offered * shape.iter().product::<u64>()) as f64))
}

#[test]
fn large_products_fill_the_card() -> Result<()> {
    let helper = compile_helper();
    let mut forms = vec![("dense".to_owned(), [None; 3])];
    for (name, part) in [("lower", Some(Triangle::lower())), ("upper", Some(Triangle::upper()))] {
        forms.push((format!("trmm, A {name}"), [part, None, None]));
        forms.push((format!("trmm, B {name}"), [None, part, None]));
        forms.push((format!("syrk, {name}"), [None, None, part]));
    }
    let mut poor = Vec::new();
    for target in ["gfx942", "gfx950"] {
        let limits = Limits::for_target(target)?;
        for dtype in [DType::F16, DType::BF16, DType::I8] {
            for (side, (form, parts)) in forms.iter().flat_map(|form| [(4096, form), (8192, form)])
            {
                let (kernel, fill) = fill(&helper, &limits, (dtype, side, *parts), None)?;
                let row = format!("| {target} | {form} | {side} | {kernel} | {fill:.2} |");
                println!("{row}");
                poor.extend((fill < LEAST_FILL).then_some(row));
            }
        }
    }
    assert!(poor.is_empty(), "too much of the card is idle:\n{}", poor.join("\n"));

    // The measure can fail: 136 square tiles leave over half of 304 units with nothing to do.
    let syrk = (DType::F16, 4096, [None, None, Some(Triangle::lower())]);
    let square = Some("matmul_f16_mfma8_256x256x64_pingpong");
    let (_, fill) = fill(&helper, &Limits::for_target("gfx942")?, syrk, square)?;
    assert_eq!(fill, 128.0 / 304.0);
    Ok(())
}
