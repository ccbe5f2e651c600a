//! Structs that can grow: a caller's may be of an earlier release, or of a later one.

use crate::status::trihip_status::TRIHIP_NEWER_OPTION;
use crate::status::{Failure, Result, bad_argument};

/// No struct will grow this large, so a larger size was never set.
const MAX_SIZE: usize = 4096;

/// # Safety
/// The struct is `repr(C)` and starts with its size, and any bits are valid for its fields. Those
/// must leave no padding, where a later release's field could not be told from rubbish.
pub(crate) unsafe trait Growing: Sized {
    /// The caller's fields, and zeros for those that it lacks.
    ///
    /// # Safety
    /// `given` is null, or points to as many bytes as its size says.
    unsafe fn read(name: &str, given: *const Self) -> Result<Self> {
        // SAFETY: any bits are valid.
        let mut own: Self = unsafe { std::mem::zeroed() };
        if given.is_null() {
            return Ok(own);
        }
        // SAFETY: the caller vouches for that many bytes.
        let bytes = unsafe { std::slice::from_raw_parts(given.cast::<u8>(), size(name, given)?) };
        let (known, newer) = bytes.split_at(bytes.len().min(size_of::<Self>()));
        if let Some(at) = newer.iter().position(|&byte| byte != 0) {
            let message = format!(
                "{name} sets a field at byte {}, but trihip {} knows only its first {} bytes",
                known.len() + at,
                env!("CARGO_PKG_VERSION"),
                known.len()
            );
            return Err(Failure { status: TRIHIP_NEWER_OPTION, message });
        }
        // SAFETY: they fit, and any bits are valid.
        unsafe { (&raw mut own).cast::<u8>().copy_from(known.as_ptr(), known.len()) };
        Ok(own)
    }

    /// Writes the fields that both the caller and this release have, apart from the size.
    ///
    /// # Safety
    /// `given` points to as many writable bytes as its size says.
    unsafe fn write(&self, name: &str, given: *mut Self) -> Result<()> {
        const SIZE: usize = size_of::<usize>();
        // SAFETY: both structs have this many bytes, and the caller vouches for its own.
        unsafe {
            let shared = size(name, given)?.min(size_of::<Self>());
            let fields = std::ptr::from_ref(self).cast::<u8>().add(SIZE);
            given.cast::<u8>().add(SIZE).copy_from(fields, shared - SIZE);
        }
        Ok(())
    }
}

/// # Safety
/// `given` points to a struct that starts with its size.
unsafe fn size<T>(name: &str, given: *const T) -> Result<usize> {
    // SAFETY: the caller vouches for it.
    match unsafe { given.cast::<usize>().read() } {
        size @ 1..=MAX_SIZE if size.is_multiple_of(8) => Ok(size),
        size => Err(bad_argument(format!("{name}->size"), size, "it must be the struct's sizeof")),
    }
}
