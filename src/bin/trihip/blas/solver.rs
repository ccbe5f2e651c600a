//! Cholesky by rocSOLVER and cuSOLVER. They work in place and keep the other half, where we write
//! zeros, so their potrf only stands in.

use anyhow::{Context, Result};
use libloading::Library;

use super::function::{Function, Word, pointer};
use super::routines::{Arg, Operand, Routine};
use super::vendor::Form;
use super::{Blas, Call};

pub(super) const POTRF: &str = "potrf";

const ROCSOLVER: &[&str] =
    &["librocsolver.so", "/opt/rocm/lib/librocsolver.so", "librocsolver.so.0"];
const CUSOLVER: &[&str] = &[
    "libcusolver.so",
    "libcusolver.so.12",
    "libcusolver.so.11",
    "/usr/local/cuda/lib64/libcusolver.so",
];

/// `factor` has its live half, and `a` is stored as it is. `None` in place.
pub fn potrf(a: Option<Operand>, factor: Operand) -> Routine {
    let args = vec![Arg::Half(factor), Arg::Size(factor.stored()[0]), Arg::Matrix(factor)];
    let operands = [factor; 2];
    Routine { name: POTRF, operands, args, scalars: [0; 2], input: a, is_equivalent: false }
}

impl Blas<'_> {
    fn solver_library(&self) -> Result<&Library> {
        let (name, files) =
            if self.vendor.is_amd { ("rocSOLVER", ROCSOLVER) } else { ("cuSOLVER", CUSOLVER) };
        let library = self.solver.get_or_init(|| super::first_of(files));
        library.as_ref().with_context(|| format!("{name} is not installed"))
    }

    /// Adds the steps of a potrf to a call that has its set-up.
    pub(super) fn add_potrf<'a>(
        &'a self,
        call: &mut Call<'a>,
        form: Form,
        routine: &Routine,
    ) -> Result<()> {
        let (library, factor) = (self.solver_library()?, routine.operands[0]);
        let (letter, batch) = (routine.letters().unwrap_or_default(), factor.batch);
        // The half, the side, the matrix and its leading dimension.
        let matrix = |index| self.vendor.words(routine, Form::One(index));
        if self.vendor.is_amd {
            let info = call.memory.insert(self.stream.zeros(batch)?).as_ptr();
            let (batched, rest) = match form {
                Form::Strided => ("_strided_batched", vec![factor.len(), pointer(info), batch]),
                _ => ("", vec![pointer(info)]),
            };
            let words = [vec![self.handle], matrix(0), rest].concat();
            let name = format!("rocsolver_{letter}potrf{batched}");
            call.steps.push(Function::new(library, &name, &words)?);
            return Ok(());
        }

        let function = |name: &str, words: &[&[Word]]| {
            Function::new(library, &format!("cusolverDn{name}"), &words.concat())
        };
        let (name, mut handle, mut elements) = (format!("{}potrf", letter.to_uppercase()), 0, 0i32);
        // SAFETY: the arguments are the header's, the pointers are to locals, and the stream is alive.
        unsafe {
            self.run(&function("Create", &[&[pointer(&raw mut handle)]])?)?;
            call.clean_up.push(function("Destroy", &[&[handle]])?);
            self.run(&function("SetStream", &[&[handle, pointer(self.stream.as_raw())]])?)?;
            let size = [&[handle][..], &matrix(0), &[pointer(&raw mut elements)]];
            self.run(&function(&format!("{name}_bufferSize"), &size)?)?;
        }
        // The workspace, then the list of the matrices' addresses, and then their infos.
        let room = (elements as usize * factor.dtype.size()).div_ceil(size_of::<u64>());
        let addresses = (0..batch).map(|index| factor.address_of(index) as u64);
        let memory = [vec![0; room], addresses.collect(), vec![0; batch]].concat();
        let work = pointer(call.memory.insert(self.stream.upload(&memory)?).as_ptr());
        let [list, info] = [room, room + batch].map(|words| work + words * size_of::<u64>());
        if let Form::Listed(_) = form {
            let mut matrices = matrix(0);
            matrices[2] = list;
            let words = [&[handle][..], &matrices, &[info, batch]];
            call.steps.push(function(&format!("{name}Batched"), &words)?);
        } else {
            for index in 0..batch {
                let words = [&[handle][..], &matrix(index), &[work, elements as Word, info]];
                call.steps.push(function(&name, &words)?);
            }
        }
        Ok(())
    }
}
