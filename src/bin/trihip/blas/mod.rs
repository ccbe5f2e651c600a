//! The vendor's BLAS as a peer. It is loaded at run time, so nothing links to it.

mod call;
mod trial;
mod vendor;

use std::ffi::{c_int, c_void};
use std::path::Path;

use anyhow::{Context, Result, bail};
pub use call::{Call, Matrix, Routine, bits, narrow, plain};
use libloading::{Library, Symbol};
pub use trial::try_products;
use trihip::{DType, Stream, native};
use vendor::{CUBLAS, ROCBLAS, Vendor};

type Pointer = *mut c_void;
type Int = c_int;

pub struct Blas<'a> {
    library: Library,
    vendor: &'static Vendor,
    handle: Pointer,
    name: String,
    has_trmm: bool,
    stream: &'a Stream,
}

/// Calls a function that returns a status. The types must be those of its declaration.
macro_rules! call {
    ($blas:expr, $name:expr; $($value:expr => $Type:ty),*) => {{
        let name: &'static str = $name;
        let fail = |code: Int, message| native::failure($blas.stream.device(), name, code as u32, message);
        let function: Result<Symbol<unsafe extern "C" fn($($Type),*) -> Int>, _> = $blas.library.get(name.as_bytes());
        match function.map(|function| function($($value),*)) {
            Ok(status) if $blas.vendor.successes.contains(&status) => Ok(()),
            Ok(status) => Err(fail(status, format!("{} refused it", $blas.name))),
            Err(error) => Err(fail(0, error.to_string())),
        }
    }};
}

impl<'a> Blas<'a> {
    /// `None` if it is not installed, not wanted, or of no use on this card. A file that is named
    /// must work.
    pub fn open(stream: &'a Stream, file: Option<&Path>) -> Result<Option<Self>> {
        if file == Some(Path::new("none")) {
            return Ok(None);
        }
        let device = stream.device();
        let crash =
            if device.id().starts_with("rocm") { trial::crash(device, file)? } else { None };
        match (crash, file) {
            (None, _) => Self::load(stream, file),
            (Some(crash), Some(file)) => bail!("--blas is {file:?}, but {crash}"),
            (Some(crash), None) => {
                eprintln!("warning: the sweep has no peer, because {crash}");
                Ok(None)
            }
        }
    }

    fn load(stream: &'a Stream, file: Option<&Path>) -> Result<Option<Self>> {
        let vendor = match (stream.device().id().split(':').next(), file) {
            (Some("rocm"), _) => &ROCBLAS,
            (Some("cuda"), _) => &CUBLAS,
            (_, None) => return Ok(None),
            (_, Some(file)) => bail!("--blas is {file:?}, but only a GPU has a vendor's library"),
        };
        // SAFETY: loading the vendor's library runs only its own initializers.
        let load = |file: &Path| unsafe { Library::new(file) };
        let library = match file {
            Some(file) => Some(load(file).with_context(|| format!("--blas is {file:?}"))?),
            None => vendor.files.iter().find_map(|file| load(Path::new(file)).ok()),
        };
        let start = |library| {
            Self::start(library, vendor, stream).context("pass --blas none to do without")
        };
        library.map(start).transpose()
    }

    fn start(library: Library, vendor: &'static Vendor, stream: &'a Stream) -> Result<Self> {
        native::bind_thread(stream.device())?;
        let (name, raw) = (vendor.name.to_owned(), stream.as_raw());
        let mut handle = std::ptr::null_mut();
        let mut blas = Self { library, vendor, handle, name, has_trmm: true, stream };
        // SAFETY: the types are the headers', the pointers are to locals, and the stream is alive.
        unsafe {
            call!(blas, vendor.create; &raw mut handle => *mut Pointer)?;
            blas.handle = handle;
            call!(blas, vendor.set_stream; handle => Pointer, raw => Pointer)?;
            if vendor.is_amd {
                let mut text = [0u8; 128];
                call!(blas, "rocblas_get_version_string"; text.as_mut_ptr() => *mut u8, text.len() => usize)?;
                let version = std::ffi::CStr::from_bytes_until_nul(&text)?.to_str()?;
                // Before 4.0 its trmm worked in place, with other arguments.
                blas.has_trmm = version.split('.').next().unwrap_or_default().parse::<u32>()? >= 4;
                blas.name = format!("{} {version}", vendor.name);
            } else {
                const SUMS_STAY_WIDE: Int = 16;
                let mut version = 0;
                call!(blas, "cublasSetMathMode"; handle => Pointer, SUMS_STAY_WIDE => Int)?;
                call!(blas, "cublasGetVersion_v2"; handle => Pointer, &raw mut version => *mut Int)?;
                blas.name = format!(
                    "{} {}.{}.{}",
                    vendor.name,
                    version / 10000,
                    version / 100 % 100,
                    version % 100
                );
            }
        }
        Ok(blas)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn has_trmm(&self) -> bool {
        self.has_trmm
    }

    /// # Safety
    /// The call's operands are alive, on the stream's device.
    pub unsafe fn run(&self, call: &Call) -> trihip::Result<()> {
        let (vendor, handle) = (self.vendor, self.handle);
        let (&Call { size: [m, n, k], a, b, c, batch, .. }, double) =
            (call, usize::from(call.types.0 == DType::F64));
        let [alpha, beta] = call.scalars.each_ref().map(|bits| std::ptr::from_ref(bits) as Pointer);
        let [a_op, b_op] = [a, b].map(|matrix| vendor.transposed[usize::from(matrix.transposed)]);
        let [input, output] = [call.types.0, call.types.1].map(vendor.data_type);
        let sums = (vendor.sum_type)(call.types.0);
        // SAFETY: the types are the headers', and the caller vouches for the memory.
        unsafe {
            match call.routine {
                Routine::Gemm if vendor.is_amd => call!(self, "rocblas_gemm_strided_batched_ex";
                    handle => Pointer, a_op => Int, b_op => Int, m => Int, n => Int, k => Int, alpha => Pointer,
                    a.data => Pointer, input => Int, a.leading => Int, a.stride => i64,
                    b.data => Pointer, input => Int, b.leading => Int, b.stride => i64, beta => Pointer,
                    c.data => Pointer, output => Int, c.leading => Int, c.stride => i64,
                    c.data => Pointer, output => Int, c.leading => Int, c.stride => i64,
                    batch => Int, sums => Int, 0 => Int, 0 => i32, 0 => u32),
                // cuBLAS has faster kernels for one product than for a batch of one.
                Routine::Gemm if batch == 1 => call!(self, "cublasGemmEx";
                    handle => Pointer, a_op => Int, b_op => Int, m => Int, n => Int, k => Int, alpha => Pointer,
                    a.data => Pointer, input => Int, a.leading => Int,
                    b.data => Pointer, input => Int, b.leading => Int, beta => Pointer,
                    c.data => Pointer, output => Int, c.leading => Int, sums => Int, -1 => Int),
                Routine::Gemm => call!(self, "cublasGemmStridedBatchedEx";
                    handle => Pointer, a_op => Int, b_op => Int, m => Int, n => Int, k => Int, alpha => Pointer,
                    a.data => Pointer, input => Int, a.leading => Int, a.stride => i64,
                    b.data => Pointer, input => Int, b.leading => Int, b.stride => i64, beta => Pointer,
                    c.data => Pointer, output => Int, c.leading => Int, c.stride => i64,
                    batch => Int, sums => Int, -1 => Int),
                Routine::Trmm { right, upper, unit } => {
                    let (triangle, op, other) = if right { (b, b_op, a) } else { (a, a_op, b) };
                    call!(self, vendor.trmm[double];
                        handle => Pointer, vendor.right[usize::from(right)] => Int,
                        vendor.upper[usize::from(upper)] => Int, op => Int,
                        vendor.unit[usize::from(unit)] => Int, m => Int, n => Int, alpha => Pointer,
                        triangle.data => Pointer, triangle.leading => Int,
                        other.data => Pointer, other.leading => Int, c.data => Pointer, c.leading => Int)
                }
                Routine::Trsm { right, upper, unit } => call!(self, vendor.trsm[double];
                    handle => Pointer, vendor.right[usize::from(right)] => Int,
                    vendor.upper[usize::from(upper)] => Int, a_op => Int,
                    vendor.unit[usize::from(unit)] => Int, m => Int, n => Int, alpha => Pointer,
                    a.data => Pointer, a.leading => Int, c.data => Pointer, c.leading => Int),
                Routine::Syrk { upper } => call!(self, vendor.syrk[double];
                    handle => Pointer, vendor.upper[usize::from(upper)] => Int, a_op => Int, n => Int, k => Int,
                    alpha => Pointer, a.data => Pointer, a.leading => Int,
                    beta => Pointer, c.data => Pointer, c.leading => Int),
            }
        }
    }
}

impl Drop for Blas<'_> {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: this owns the handle, and the type is the headers'.
            let _ = unsafe { call!(self, self.vendor.destroy; self.handle => Pointer) };
        }
    }
}
