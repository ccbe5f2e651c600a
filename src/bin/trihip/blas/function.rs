//! Calls a vendor's function by name, with arguments that are known only at run time.
//!
//! Every argument that BLAS takes is an integer or a pointer. The C conventions of the 64-bit
//! systems that have ROCm or CUDA give each of those a register or a stack slot of its own, and leave
//! the caller to remove them. So one type of function, with more arguments than any, can call them all.

use std::ffi::c_int;
use std::marker::PhantomData;

use libloading::Library;

/// An argument. A narrower integer is its low bits.
pub type Word = usize;

const _: () = assert!(size_of::<Word>() == size_of::<i64>(), "a stride must fit in an argument");

pub fn pointer<T>(to: *const T) -> Word {
    to.expose_provenance()
}

macro_rules! with_arguments {
    ($($word:ident)*) => {
        const MOST_ARGUMENTS: usize = [$(stringify!($word)),*].len();
        type Pointer = unsafe extern "C" fn($($word: Word),*) -> c_int;

        impl Function<'_> {
            /// Returns its status.
            ///
            /// # Safety
            /// The arguments are those of its declaration, and what they point to is alive.
            pub unsafe fn call(&self) -> c_int {
                let [$($word),*] = self.words;
                // SAFETY: the library is alive, and the function ignores the arguments past its own.
                unsafe { (self.pointer)($($word),*) }
            }
        }
    };
}

// rocBLAS's batched gemm has 29.
with_arguments!(a b c d e f g h i j k l m n o p q r s t u v w x y z aa ab ac);

/// A function with its arguments.
pub struct Function<'a> {
    pub name: String,
    pointer: Pointer,
    words: [Word; MOST_ARGUMENTS],
    library: PhantomData<&'a Library>,
}

impl<'a> Function<'a> {
    pub fn new(library: &'a Library, name: &str, given: &[Word]) -> anyhow::Result<Self> {
        let mut words = [0; MOST_ARGUMENTS];
        words[..given.len()].copy_from_slice(given);
        // SAFETY: only `call` uses the pointer, and it is unsafe.
        let Ok(pointer) = (unsafe { library.get::<Pointer>(name) }) else {
            anyhow::bail!("the library has no {name}");
        };
        Ok(Self { name: name.to_owned(), pointer: *pointer, words, library: PhantomData })
    }
}
