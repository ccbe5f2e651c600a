//! Products by cuBLASLt and hipBLASLt. Only they have fp8. cuBLAS hands its other products to
//! cuBLASLt by itself, but rocBLAS on most cards does not, so hipBLASLt is tried for 16 bits too.

use anyhow::{Context, Result, bail, ensure};
use libloading::Library;
use trihip::DType::{self, *};

use super::function::{Function, Word, pointer};
use super::routines::{Arg, Routine};
use super::vendor::runtime_type;
use super::{Blas, Call};

/// What NVIDIA's manual advises for Hopper.
const WORKSPACE_BYTES: usize = 32 << 20;
/// The preference that states it, for both vendors.
const MOST_WORKSPACE: Word = 1;

/// A library's names and constants, from cublasLt.h or hipblaslt.h.
pub struct Lt {
    prefix: &'static str,
    /// Where to look, if the BLAS library has not brought it in.
    files: &'static [&'static str],
    sums_in_f32: Word,
    /// The attribute that transposes A. B's is the next.
    transposes: Word,
    /// The attribute that counts a batch. Its stride is the next.
    batch: Word,
}

pub const CUBLAS_LT: Lt =
    Lt { prefix: "cublasLt", files: &[], sums_in_f32: 68, transposes: 3, batch: 5 };

pub const HIPBLAS_LT: Lt = Lt {
    prefix: "hipblasLt",
    files: &[
        "libhipblaslt.so",
        "/opt/rocm/lib/libhipblaslt.so",
        "libhipblaslt.so.1",
        "libhipblaslt.so.0",
    ],
    sums_in_f32: 2,
    transposes: 0,
    batch: 0,
};

impl Blas<'_> {
    fn lt_library(&self) -> Option<&Library> {
        let Lt { prefix, files, .. } = self.vendor.lt;
        let library = match Function::new(&self.library, &format!("{prefix}Create"), &[]) {
            _ if !self.uses_lt => return None,
            Ok(_) => &self.library,
            Err(_) => self.lt.get_or_init(|| super::first_of(files)).as_ref()?,
        };
        Some(library)
    }

    /// Whether a product of this type should be given to [`Self::lt_call`].
    pub(super) fn suits_lt(&self, dtype: DType) -> bool {
        match dtype {
            F8E4M3FN | F8E5M2 | F8E4M3FNUZ | F8E5M2FNUZ => true,
            F16 | BF16 => self.vendor.is_amd && self.lt_library().is_some(),
            _ => false,
        }
    }

    /// In place of `gemm`, with the algorithm that the library expects to be fastest.
    pub(super) fn lt_call<'a>(&'a self, gemm: &'a Routine) -> Result<Call<'a>> {
        let Lt { prefix, sums_in_f32, transposes, batch, .. } = self.vendor.lt;
        let &[Arg::Transpose(a), Arg::Transpose(b), ..] = &gemm.args[..] else {
            bail!("it is not a product")
        };
        let library = self.lt_library().with_context(|| format!("there is no {prefix} to use"))?;
        let function =
            |name: &str, words: &[Word]| Function::new(library, &format!("{prefix}{name}"), words);
        let set = |kind: &str, object: Word, attribute: Word, value: &[u8]| -> Result<()> {
            let words = [object, attribute, pointer(value.as_ptr()), value.len()];
            // SAFETY: each kind's function takes these, and copies the value.
            Ok(unsafe { self.run(&function(&format!("{kind}SetAttribute"), &words)?) }?)
        };
        let mut call = Call::new(self, gemm);
        let mut create = |kind: &str, words: &[Word]| -> Result<Word> {
            let mut made: Word = 0;
            let words = [&[pointer(&raw mut made)], words].concat();
            // SAFETY: each kind's function takes where to put the result, and then these words.
            unsafe { self.run(&function(&format!("{kind}Create"), &words)?)? };
            call.clean_up.push(function(&format!("{kind}Destroy"), &[made])?);
            Ok(made)
        };

        let data_type = |dtype| runtime_type(dtype).unwrap_or(Word::MAX);
        let (handle, preference) = (create("", &[])?, create("MatmulPreference", &[])?);
        set("MatmulPreference", preference, MOST_WORKSPACE, &WORKSPACE_BYTES.to_ne_bytes())?;
        let product = create("MatmulDesc", &[sums_in_f32, data_type(F32)])?;
        for (attribute, operand) in (transposes..).zip([a, b]) {
            let value = self.vendor.transposed[usize::from(!operand.by_columns)] as i32;
            set("MatmulDesc", product, attribute, &value.to_ne_bytes())?;
        }
        let mut arrays = [[0; 2]; 3];
        for (array, operand) in arrays.iter_mut().zip([a, b, gemm.operands[1]]) {
            let [rows, columns] = operand.stored();
            let layout = create("MatrixLayout", &[data_type(operand.dtype), rows, columns, rows])?;
            set("MatrixLayout", layout, batch, &(operand.batch as i32).to_ne_bytes())?;
            set("MatrixLayout", layout, batch + 1, &operand.len().to_ne_bytes())?;
            *array = [operand.address, layout];
        }

        // A search in each call would be timed with it.
        let ([a, b, c], mut found) = (arrays, 0i32);
        let algorithm = pointer(call.algorithm.as_mut_ptr());
        let search = [
            handle,
            product,
            a[1],
            b[1],
            c[1],
            c[1],
            preference,
            1,
            algorithm,
            pointer(&raw mut found),
        ];
        // SAFETY: the arguments are the headers', and there is room for one result.
        unsafe { self.run(&function("MatmulAlgoGetHeuristic", &search)?)? };
        ensure!(found > 0, "{prefix} has no algorithm for it");

        let workspace = call.memory.insert(self.stream.zeros(WORKSPACE_BYTES / size_of::<u64>())?);
        let [alpha, beta] = [0, 1].map(|index| pointer(&gemm.scalars[index]));
        let last = [
            algorithm,
            pointer(workspace.as_ptr()),
            WORKSPACE_BYTES,
            pointer(self.stream.as_raw()),
        ];
        let words = [&[handle, product, alpha][..], &a, &b, &[beta], &c, &c, &last].concat();
        call.steps.push(function("Matmul", &words)?);
        Ok(call)
    }
}
