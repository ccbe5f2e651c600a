//! The crate's errors, and panics, as statuses and messages.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use trihip::Error;

/// Why a call was refused. Unless it is TRIHIP_RUNTIME or TRIHIP_INTERNAL, nothing was written.
/// Later releases may add statuses.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum trihip_status {
    /// The work is on the stream.
    TRIHIP_OK = 0,
    /// A pointer, an option or a tensor's description is not allowed.
    TRIHIP_BAD_ARGUMENT = 1,
    /// A shape does not suit the operation or the other operands.
    TRIHIP_BAD_SHAPE = 2,
    /// The operation does not take this element type here.
    TRIHIP_BAD_TYPE = 3,
    /// An output or the workspace shares memory with an operand, or with itself.
    TRIHIP_OVERLAP = 4,
    /// A size passes a stated limit.
    TRIHIP_TOO_LARGE = 5,
    /// The workspace is smaller than a query asks for.
    TRIHIP_WORKSPACE_TOO_SMALL = 6,
    /// The operands are not all on one device.
    TRIHIP_WRONG_DEVICE = 7,
    /// The device does not exist, or this build cannot use it.
    TRIHIP_UNAVAILABLE = 8,
    /// A struct sets a field that only a later release has.
    TRIHIP_NEWER_OPTION = 9,
    /// No launch fits the device's limits.
    TRIHIP_NO_LAUNCH = 10,
    /// A tuning file was refused.
    TRIHIP_BAD_TUNING = 11,
    /// An allocation failed.
    TRIHIP_OUT_OF_MEMORY = 12,
    /// The GPU's runtime reported a failure.
    TRIHIP_RUNTIME = 13,
    /// A bug in trihip.
    TRIHIP_INTERNAL = 14,
}

use trihip_status::*;

pub(crate) struct Failure {
    pub status: trihip_status,
    pub message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// In the words of the crate's own errors.
pub(crate) fn bad_argument(name: impl Display, value: impl Display, rule: &str) -> Failure {
    Failure { status: TRIHIP_BAD_ARGUMENT, message: format!("{name} is {value}, but {rule}") }
}

pub(crate) fn null(name: impl Display) -> Failure {
    bad_argument(name, "NULL", "it is required")
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Shape { .. } => TRIHIP_BAD_SHAPE,
            Error::DType { .. } => TRIHIP_BAD_TYPE,
            Error::Overlap { .. } | Error::SelfOverlap { .. } => TRIHIP_OVERLAP,
            Error::TooLarge { .. } => TRIHIP_TOO_LARGE,
            Error::WorkspaceTooSmall { .. } => TRIHIP_WORKSPACE_TOO_SMALL,
            Error::WrongDevice { .. } => TRIHIP_WRONG_DEVICE,
            Error::Unavailable { .. } => TRIHIP_UNAVAILABLE,
            Error::Launch { .. } => TRIHIP_NO_LAUNCH,
            Error::Tuning { .. } => TRIHIP_BAD_TUNING,
            Error::OutOfMemory { .. } => TRIHIP_OUT_OF_MEMORY,
            Error::Runtime { .. } => TRIHIP_RUNTIME,
            _ => TRIHIP_BAD_ARGUMENT,
        };
        Self { status, message: error.to_string() }
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// The whole body of every exported function runs in this, so that no panic reaches C.
pub(crate) fn guarded(body: impl FnOnce() -> Result<()>) -> trihip_status {
    let Failure { status, message } = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return TRIHIP_OK,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Failure { status: TRIHIP_INTERNAL, message: format!("a bug in trihip: {text}") }
        }
    };
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    // A thread that is exiting may have lost its message, and still gets the status.
    let _ = MESSAGE.try_with(|own| own.replace(message));
    status
}

/// The message of this thread's last failure, in UTF-8, or "". It names the operand, the value and
/// the rule, and lasts until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn trihip_last_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn trihip_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[test]
fn a_panic_becomes_a_status() {
    assert_eq!(guarded(|| panic!("planted {}", '\0')), TRIHIP_INTERNAL);
    // SAFETY: the message lasts until the next failure.
    let message = unsafe { std::ffi::CStr::from_ptr(trihip_last_error()) };
    assert_eq!(message, c"a bug in trihip: planted \\0");
}
