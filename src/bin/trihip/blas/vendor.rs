//! The names and constants of rocBLAS (rocblas-types.h) and cuBLAS (cublas_api.h).

use std::ffi::c_int;

use trihip::DType::{self, *};

use super::function::{Word, pointer};
use super::lt::{CUBLAS_LT, HIPBLAS_LT, Lt};
use super::routines::{Arg, Operand, Routine, sum_type};

/// A batch up to this size is also tried as one call for each matrix, where no routine takes strides.
const MOST_LOOPED: usize = 64;

/// Each array of constants is for false and then true.
pub struct Vendor {
    pub name: &'static str,
    pub is_amd: bool,
    pub files: &'static [&'static str],
    pub lt: Lt,
    /// The statuses of a call that did its work.
    pub successes: &'static [c_int],
    pub create: &'static str,
    pub destroy: &'static str,
    pub set_stream: &'static str,
    pub set_pointer_mode: &'static str,
    /// The third conjugates too.
    pub transposed: [Word; 3],
    right: [Word; 2],
    upper: [Word; 2],
    unit: [Word; 2],
    data_type: fn(DType) -> Option<Word>,
}

pub const ROCBLAS: Vendor = Vendor {
    name: "rocBLAS",
    is_amd: true,
    files: &["librocblas.so", "/opt/rocm/lib/librocblas.so", "librocblas.so.5", "librocblas.so.4"],
    lt: HIPBLAS_LT,
    // 7 is rocblas_status_perf_degraded: it had little spare memory, and took a slower way.
    successes: &[0, 7],
    create: "rocblas_create_handle",
    destroy: "rocblas_destroy_handle",
    set_stream: "rocblas_set_stream",
    set_pointer_mode: "rocblas_set_pointer_mode",
    transposed: [111, 112, 113],
    right: [141, 142],
    upper: [122, 121],
    unit: [131, 132],
    data_type: |dtype| {
        let real = [(F16, 150), (F32, 151), (F64, 152), (I8, 160), (I32, 162), (BF16, 168)];
        look_up(&real, dtype).or(look_up(&[(Complex64, 154), (Complex128, 155)], dtype))
    },
};

pub const CUBLAS: Vendor = Vendor {
    name: "cuBLAS",
    is_amd: false,
    files: &[
        "libcublas.so",
        "libcublas.so.13",
        "libcublas.so.12",
        "/usr/local/cuda/lib64/libcublas.so",
    ],
    lt: CUBLAS_LT,
    successes: &[0],
    create: "cublasCreate_v2",
    destroy: "cublasDestroy_v2",
    set_stream: "cublasSetStream_v2",
    set_pointer_mode: "cublasSetPointerMode_v2",
    transposed: [0, 1, 2],
    right: [0, 1],
    upper: [0, 1],
    unit: [0, 1],
    data_type: runtime_type,
};

fn look_up(table: &[(DType, Word)], dtype: DType) -> Option<Word> {
    table.iter().find(|entry| entry.0 == dtype).map(|entry| entry.1)
}

/// A `cudaDataType`, or a `hipDataType`, which has the same numbers and adds the last two.
pub fn runtime_type(dtype: DType) -> Option<Word> {
    let common =
        [(F32, 0), (F64, 1), (F16, 2), (I8, 3), (Complex64, 4), (Complex128, 5), (I32, 10)];
    let narrow = [(BF16, 14), (F8E4M3FN, 28), (F8E5M2, 29), (F8E4M3FNUZ, 1000), (F8E5M2FNUZ, 1001)];
    look_up(&common, dtype).or(look_up(&narrow, dtype))
}

/// How a routine is given its batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Just the matrix of this number.
    One(usize),
    Strided,
    /// As two lists of addresses on the device, of the inputs and then the outputs, which start here.
    Listed(Word),
}

impl Routine {
    /// Whether it is one of the "ex" routines, which take their types as arguments.
    fn takes_types(&self) -> bool {
        matches!(self.name, "gemm" | "dot")
    }

    /// What its name has for its types. `None` if BLAS lacks it for them.
    pub(super) fn letters(&self) -> Option<&'static str> {
        Some(match (self.name, self.operands.map(|operand| operand.dtype)) {
            ("gemm", [I8, I32]) => "",
            (_, [F16 | BF16 | F32 | F64 | Complex64 | Complex128, _]) if self.takes_types() => "",
            (_, [F32, _]) => "s",
            (_, [F64, _]) => "d",
            (_, [Complex64, _]) => "c",
            (_, [Complex128, _]) => "z",
            ("gemv", [F16, F16]) => "hsh",
            ("gemv", [F16, _]) => "hss",
            ("gemv", [BF16, BF16]) => "tst",
            ("gemv", [BF16, _]) => "tss",
            _ => return None,
        })
    }
}

impl Vendor {
    /// The forms in which this vendor has a routine. `One(0)` stands for a call for each matrix.
    pub fn forms(&self, routine: &Routine) -> Vec<Form> {
        let (name, batch) = (routine.name, routine.operands[0].batch);
        let Some(letters) = routine.letters() else { return Vec::new() };
        let has_strided = self.is_amd || matches!(name, "gemm" | "gemv");
        // gemv takes 16-bit types only in batches. Otherwise, a routine for one matrix has faster
        // kernels than a batch of one.
        if has_strided && (batch > 1 || letters.len() > 1) {
            return vec![Form::Strided];
        }
        let has_single = self.is_amd || !matches!(name, "gemmt" | "trtri");
        let looped = (has_single && batch <= MOST_LOOPED).then_some(Form::One(0));
        let listed = (!self.is_amd && matches!(name, "trsm" | "potrf")).then_some(Form::Listed(0));
        looped.into_iter().chain(listed).collect()
    }

    pub fn symbol(&self, routine: &Routine, form: Form) -> String {
        let (name, letters) = (routine.name, routine.letters().unwrap_or_default());
        if self.is_amd {
            let batched = if form == Form::Strided { "_strided_batched" } else { "" };
            let typed = if routine.takes_types() { "_ex" } else { "" };
            return format!("rocblas_{letters}{name}{batched}{typed}");
        }
        let batched = match form {
            Form::Strided => "StridedBatched",
            Form::Listed(_) => "Batched",
            // The routines of cuBLAS's first interface kept their names, and have other arguments.
            Form::One(_) if name != "syrkx" && !routine.takes_types() => "_v2",
            Form::One(_) => "",
        };
        match routine.takes_types() {
            true => format!("cublas{}{}{batched}Ex", name[..1].to_uppercase(), &name[1..]),
            false => format!("cublas{}{name}{batched}", letters.to_uppercase()),
        }
    }

    /// Its arguments after the handle. Alpha and beta are pointers into `routine`.
    pub fn words(&self, routine: &Routine, form: Form) -> Vec<Word> {
        let [first, output] = routine.operands;
        let data_type = |dtype| (self.data_type)(dtype).unwrap_or(Word::MAX);
        let address = |operand: Operand| match form {
            Form::One(index) => operand.address_of(index),
            Form::Strided => operand.address,
            Form::Listed(lists) if operand.address != output.address => lists,
            Form::Listed(lists) => lists + first.batch * size_of::<Word>(),
        };
        let array = |operand: Operand, step: Word| {
            let dtype = routine.takes_types().then(|| data_type(operand.dtype));
            let stride = (form == Form::Strided).then_some(operand.len());
            [Some(address(operand)), dtype, Some(step), stride].into_iter().flatten().collect()
        };
        let matrix = |operand: Operand| -> Vec<Word> { array(operand, operand.stored()[0]) };
        let mut count = Vec::from_iter((!matches!(form, Form::One(_))).then_some(first.batch));
        let mut words = Vec::new();
        for &arg in &routine.args {
            words.extend(match arg {
                Arg::Size(size) => vec![size],
                Arg::Alpha => vec![pointer(&routine.scalars[0])],
                Arg::Beta => vec![pointer(&routine.scalars[1])],
                Arg::Transpose(it) => vec![self.transposed[usize::from(!it.by_columns)]],
                Arg::Adjoint(it) => vec![self.transposed[2 * usize::from(!it.by_columns)]],
                Arg::Right(right) => vec![self.right[usize::from(right)]],
                Arg::Half(it) => vec![self.upper[usize::from(it.is_stored_upper())]],
                Arg::Diagonal(it) => vec![self.unit[usize::from(it.is_unit())]],
                Arg::Matrix(it) => matrix(it),
                Arg::Vector(it) => array(it, 1),
                Arg::Address(it) => vec![address(it)],
                Arg::Type(dtype) => vec![data_type(dtype)],
                Arg::Count => std::mem::take(&mut count),
                // rocBLAS reads C and writes D. The zeros ask for its usual algorithm.
                Arg::GemmOutput(c, input) if self.is_amd => {
                    let options = vec![data_type(sum_type(input)), 0, 0, 0];
                    [matrix(c), matrix(c), std::mem::take(&mut count), options].concat()
                }
                Arg::GemmOutput(c, input) => {
                    let options = vec![compute_type(input), -1isize as Word];
                    [matrix(c), std::mem::take(&mut count), options].concat()
                }
            });
        }
        [words, count].concat()
    }
}

/// A `cublasComputeType_t`.
fn compute_type(input: DType) -> Word {
    match sum_type(input) {
        F64 | Complex128 => 70,
        I32 => 72,
        _ => 68,
    }
}

/// tests/mock_rocm.rs checks the results of rocBLAS's calls. cuBLAS's have no mock.
#[test]
fn cublas_gets_the_names_and_arguments_of_its_header() {
    use trihip::{Layout, Triangle};

    use super::{Product, Solve};
    let operand = |dtype, shape: [usize; 3], address, part| {
        Operand::new(dtype, &Layout::row_major(shape).unwrap(), address, part).unwrap()
    };
    let calls = |routines: Vec<Routine>| {
        let mut calls = Vec::new();
        for routine in &routines {
            for form in CUBLAS.forms(routine) {
                let words = CUBLAS.words(routine, form).into_iter().map(|word| match word {
                    _ if word == pointer(&routine.scalars[0]) => "alpha".to_owned(),
                    _ if word == pointer(&routine.scalars[1]) => "beta".to_owned(),
                    _ => (word as isize).to_string(),
                });
                calls.push(CUBLAS.symbol(routine, form) + " " + &Vec::from_iter(words).join(" "));
            }
        }
        calls
    };
    let product = |dtype, batch, [m, n, k]: [usize; 3]| {
        let places = [([batch, m, k], 100), ([batch, k, n], 200), ([batch, m, n], 300)];
        Product::dense(places.map(|(shape, address)| operand(dtype, shape, address, None)))
    };
    assert_eq!(
        calls(product(BF16, 1, [1, 1, 7]).routines()),
        [
            "cublasGemmEx 0 0 1 1 7 alpha 200 14 1 100 14 7 beta 300 14 1 68 -1",
            "cublasTSTgemvStridedBatched 0 1 7 alpha 200 1 7 100 1 7 beta 300 1 1 1",
            "cublasDotEx 7 200 14 1 100 14 1 300 14 0",
        ]
    );
    assert_eq!(
        calls(product(F64, 99, [5, 1, 7]).routines()),
        [
            "cublasGemmStridedBatchedEx 0 0 1 5 7 alpha 200 1 1 7 100 1 7 35 beta 300 1 1 5 99 70 -1",
            "cublasDgemvStridedBatched 1 7 5 alpha 100 7 35 200 1 7 beta 300 1 5 99",
        ]
    );
    let a = operand(F32, [3, 5, 5], 100, Some(Triangle::lower().unit()));
    let x = operand(F32, [3, 5, 1], 200, None);
    assert_eq!(
        calls(Solve { a, b: None, x, right: false, inverts: false, conjugates: false }.routines()),
        [
            "cublasStrsm_v2 0 1 1 1 5 1 alpha 100 5 200 5",
            "cublasStrsmBatched 0 1 1 1 5 1 alpha 0 5 24 5 3",
            "cublasStrsv_v2 1 1 1 5 100 5 200 1",
        ]
    );
}
