//! The vendor's BLAS as a peer. It is loaded at run time, so nothing links to it.

mod function;
mod lt;
mod routines;
mod solver;
mod symmetric;
mod trial;
mod vendor;

use std::cell::OnceCell;
use std::ffi::{CStr, c_int};
use std::path::Path;

use anyhow::{Context, Result, bail};
use function::{Function, Word, pointer};
use libloading::Library;
use routines::Arg;
pub use routines::{Operand, Product, Routine, Solve};
pub use solver::potrf;
pub use symmetric::Symmetric;
pub use trial::try_products;
use trihip::{Buffer, Stream, native};
use vendor::{CUBLAS, Form, ROCBLAS, Vendor};

pub struct Blas<'a> {
    library: Library,
    /// hipBLASLt, if it had to be loaded apart.
    lt: OnceCell<Option<Library>>,
    uses_lt: bool,
    /// rocSOLVER or cuSOLVER, once it is wanted.
    solver: OnceCell<Option<Library>>,
    vendor: &'static Vendor,
    handle: Word,
    name: String,
    has_trmm: bool,
    stream: &'a Stream,
}

/// A routine in one of its forms, with all its arguments.
pub struct Call<'a> {
    blas: &'a Blas<'a>,
    /// Whether its result is ours, if it runs after its set-up.
    pub is_equivalent: bool,
    set_up: Vec<Function<'a>>,
    steps: Vec<Function<'a>>,
    clean_up: Vec<Function<'a>>,
    /// What the steps use besides the operands.
    memory: Option<Buffer<u64>>,
    /// Room for the result of an Lt library's search, which starts with the algorithm.
    algorithm: Vec<u64>,
}

fn first_of(files: &[&str]) -> Option<Library> {
    // SAFETY: loading the vendor's library runs only its own initializers.
    files.iter().find_map(|&file| unsafe { Library::new(file) }.ok())
}

impl<'a> Blas<'a> {
    /// `None` if it is not installed, not wanted, or of no use on this card. A file that is named
    /// must work.
    pub fn open(stream: &'a Stream, file: Option<&Path>) -> Result<Option<Self>> {
        if file == Some(Path::new("none")) {
            return Ok(None);
        }
        let device = stream.device();
        let crash = |uses_lt| match device.id().starts_with("rocm") {
            true => trial::crash(device, file, uses_lt),
            false => Ok(None),
        };
        let Some(first) = crash(true)? else { return Self::load(stream, file, true) };
        match (crash(false)?, file) {
            (None, _) => {
                eprintln!("warning: the sweep does without hipBLASLt, because {first}");
                Self::load(stream, file, false)
            }
            (Some(crash), Some(file)) => bail!("--blas is {file:?}, but {crash}"),
            (Some(crash), None) => {
                eprintln!("warning: the sweep has no peer, because {crash}");
                Ok(None)
            }
        }
    }

    fn load(stream: &'a Stream, file: Option<&Path>, uses_lt: bool) -> Result<Option<Self>> {
        let vendor = match (stream.device().id().split(':').next(), file) {
            (Some("rocm"), _) => &ROCBLAS,
            (Some("cuda"), _) => &CUBLAS,
            (_, None) => return Ok(None),
            (_, Some(file)) => bail!("--blas is {file:?}, but only a GPU has a vendor's library"),
        };
        // SAFETY: as in `first_of`.
        let named = |file| unsafe { Library::new(file) }.context(format!("--blas is {file:?}"));
        let library = file.map(named).transpose()?.or_else(|| first_of(vendor.files));
        let start = |library| {
            Self::start(library, vendor, stream, uses_lt).context("pass --blas none to do without")
        };
        library.map(start).transpose()
    }

    fn start(
        library: Library,
        vendor: &'static Vendor,
        stream: &'a Stream,
        uses_lt: bool,
    ) -> Result<Self> {
        native::bind_thread(stream.device())?;
        let (name, (lt, solver), mut handle) = (vendor.name.to_owned(), Default::default(), 0);
        let mut blas =
            Self { library, lt, uses_lt, solver, vendor, handle, name, has_trmm: true, stream };
        // SAFETY: the arguments are the headers', the pointers are to locals, and the stream is alive.
        let version = unsafe {
            blas.call(vendor.create, &[pointer(&raw mut handle)])?;
            blas.handle = handle;
            blas.call(vendor.set_stream, &[handle, pointer(stream.as_raw())])?;
            if vendor.is_amd {
                let mut text = [0u8; 128];
                blas.call("rocblas_get_version_string", &[pointer(&raw mut text), text.len()])?;
                let version = CStr::from_bytes_until_nul(&text)?.to_str()?;
                // Before 4.0 its trmm worked in place, with other arguments.
                blas.has_trmm = version.split('.').next().unwrap_or_default().parse::<u32>()? >= 4;
                version.to_owned()
            } else {
                const SUMS_STAY_WIDE: Word = 16;
                let mut version: c_int = 0;
                blas.call("cublasSetMathMode", &[handle, SUMS_STAY_WIDE])?;
                blas.call("cublasGetVersion_v2", &[handle, pointer(&raw mut version)])?;
                format!("{}.{}.{}", version / 10000, version / 100 % 100, version % 100)
            }
        };
        blas.name = format!("{} {version}", vendor.name);
        Ok(blas)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Each way in which this library has a routine, with a name for it.
    pub fn calls<'b>(&'b self, routine: &'b Routine) -> Vec<(String, Result<Call<'b>>)> {
        let (name, Operand { dtype, batch, .. }) = (routine.name, routine.operands[0]);
        let forms = self.vendor.forms(routine).into_iter();
        let call = |form| {
            let label = match form {
                Form::One(_) if batch > 1 => format!("{name} loop"),
                Form::Listed(_) => format!("{name} batched"),
                _ => name.to_owned(),
            };
            (label, self.call_in(form, routine))
        };
        let mut calls: Vec<_> =
            forms.filter(|_| self.has_trmm || name != "trmm").map(call).collect();
        if name == "gemm" && self.suits_lt(dtype) {
            calls.push(("gemm Lt".to_owned(), self.lt_call(routine)));
        }
        calls
    }

    fn call_in<'b>(&'b self, form: Form, routine: &'b Routine) -> Result<Call<'b>> {
        let (mut call, batch) = (Call::new(self, routine), routine.operands[0].batch);
        let function = |routine: &Routine, form| {
            let words = [vec![self.handle], self.vendor.words(routine, form)].concat();
            Function::new(&self.library, &self.vendor.symbol(routine, form), &words)
        };
        if let Some(input) = routine.input {
            let (len, output) = (batch * input.len(), routine.operands[1]);
            let args = vec![Arg::Size(len), Arg::Vector(input), Arg::Vector(output)];
            match i32::try_from(len) {
                Ok(_) => call
                    .set_up
                    .push(function(&Routine { name: "copy", args, ..*routine }, Form::One(0))?),
                Err(_) => call.is_equivalent = false,
            }
        }
        if routine.name == solver::POTRF {
            return self.add_potrf(&mut call, form, routine).map(|()| call);
        }
        // Only dot's result goes by a pointer to the device. Alpha and beta are on the host.
        let mode = [self.handle, (routine.name == "dot").into()];
        call.steps.push(Function::new(&self.library, self.vendor.set_pointer_mode, &mode)?);
        let forms = match form {
            Form::One(_) => (0..batch).map(Form::One).collect(),
            Form::Strided => vec![form],
            Form::Listed(_) => {
                let of = |it: Operand| (0..batch).map(move |index| it.address_of(index) as u64);
                let addresses: Vec<_> = routine.operands.into_iter().flat_map(of).collect();
                let lists = call.memory.insert(self.stream.upload(&addresses)?);
                vec![Form::Listed(pointer(lists.as_ptr()))]
            }
        };
        for form in forms {
            call.steps.push(function(routine, form)?);
        }
        Ok(call)
    }

    /// # Safety
    /// As for [`Function::call`].
    unsafe fn call(&self, name: &str, words: &[Word]) -> Result<()> {
        // SAFETY: the caller vouches for it.
        Ok(unsafe { self.run(&Function::new(&self.library, name, words)?) }?)
    }

    /// # Safety
    /// As for [`Function::call`].
    unsafe fn run(&self, function: &Function) -> trihip::Result<()> {
        // SAFETY: the caller vouches for it.
        let status = unsafe { function.call() };
        if self.vendor.successes.contains(&status) {
            return Ok(());
        }
        let message = format!("{} refused {}", self.name, function.name);
        Err(native::failure(self.stream.device(), self.vendor.name, status as u32, message))
    }
}

impl<'a> Call<'a> {
    fn new(blas: &'a Blas<'a>, &Routine { is_equivalent, .. }: &Routine) -> Self {
        let [set_up, steps, clean_up] = Default::default();
        Self { blas, is_equivalent, set_up, steps, clean_up, memory: None, algorithm: vec![0; 32] }
    }

    /// With `sets_up`, a routine that works in place first gets a copy of its input.
    ///
    /// # Safety
    /// The routine's operands are alive, on the stream's device.
    pub unsafe fn run(&self, sets_up: bool) -> trihip::Result<()> {
        let mut functions = self.set_up.iter().filter(|_| sets_up).chain(&self.steps);
        // SAFETY: the arguments are the headers', and the caller vouches for the operands.
        functions.try_for_each(|function| unsafe { self.blas.run(function) })
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        // The stream's buffers know nothing of the vendor's work on them.
        let _ = self.blas.stream.synchronize();
        for function in self.clean_up.iter().rev() {
            // SAFETY: each destroys something that this call made, and that no work now uses.
            unsafe { function.call() };
        }
    }
}

impl Drop for Blas<'_> {
    fn drop(&mut self) {
        if self.handle != 0 {
            // SAFETY: this owns the handle.
            let _ = unsafe { self.call(self.vendor.destroy, &[self.handle]) };
        }
    }
}
