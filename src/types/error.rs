//! The crate's one error type.

use std::path::PathBuf;

use crate::types::dtype::DType;
use crate::types::violation::Violation;

/// The result of any fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The workspace's name as an operand.
pub(crate) const WORKSPACE: &str = "the workspace";

/// Why a call was refused. But for [`Error::Runtime`], nothing was written and the device is as
/// usable as before. Strides and offsets count elements.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An operand's shape does not suit the operation or the other operands.
    #[error("{operand} has shape {shape:?}, but {rule}")]
    #[non_exhaustive]
    Shape {
        /// The operand's name.
        operand: &'static str,
        /// Its shape.
        shape: Vec<usize>,
        /// What it must be.
        rule: String,
    },

    /// The operation does not take this element type here.
    #[error("{operand} has type {dtype}, but {rule}")]
    #[non_exhaustive]
    DType {
        /// The operand's name.
        operand: &'static str,
        /// Its type.
        dtype: DType,
        /// What it must be.
        rule: String,
    },

    /// An option or argument has a value that is not allowed.
    #[error("{name} is {value}, but {rule}")]
    #[non_exhaustive]
    Argument {
        /// The option's or argument's name.
        name: &'static str,
        /// Its value.
        value: String,
        /// What it must be.
        rule: String,
    },

    /// A view reaches outside its buffer.
    #[error(
        "a view of shape {shape:?}, strides {strides:?} and offset {offset} reaches element \
         {reaches}, outside its buffer of {buffer_len} elements"
    )]
    #[non_exhaustive]
    OutOfBounds {
        /// The view's shape.
        shape: Vec<usize>,
        /// Its strides.
        strides: Vec<isize>,
        /// Its offset.
        offset: usize,
        /// An element of it that is outside.
        reaches: i64,
        /// The elements in the buffer.
        buffer_len: usize,
    },

    /// A size overflows, or passes a stated limit. The value stops at `u128::MAX`.
    #[error("{what} is {value}, over the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// The quantity.
        what: String,
        /// Its value.
        value: u128,
        /// The most that it may be.
        limit: u64,
    },

    /// Two elements of an output have the same address.
    #[error(
        "{operand} has shape {shape:?} and strides {strides:?}, but each element of an output \
         must have an address of its own"
    )]
    #[non_exhaustive]
    SelfOverlap {
        /// The operand's name.
        operand: &'static str,
        /// Its shape.
        shape: Vec<usize>,
        /// Its strides.
        strides: Vec<isize>,
    },

    /// An output shares memory with an input, or the workspace, as `output`, with any operand.
    #[error(
        "{output} ({output_layout}) overlaps {input} ({input_layout}), but {}",
        overlap_rule(.output)
    )]
    #[non_exhaustive]
    Overlap {
        /// The output's name.
        output: &'static str,
        /// Its layout, as text.
        output_layout: String,
        /// The input's name.
        input: &'static str,
        /// Its layout, as text.
        input_layout: String,
    },

    /// The call can use a workspace, and was given one that is too small.
    #[error(
        "the workspace has {bytes} bytes, but it must have the plan's workspace_bytes, {needed}"
    )]
    #[non_exhaustive]
    WorkspaceTooSmall {
        /// Its size.
        bytes: usize,
        /// The least that will do.
        needed: usize,
    },

    /// An operand is not in the memory of the stream's device.
    #[error("{operand} is on {found}, but must be on the stream's device, {expected}")]
    #[non_exhaustive]
    WrongDevice {
        /// The operand's name.
        operand: &'static str,
        /// Where it is.
        found: String,
        /// The stream's device.
        expected: String,
    },

    /// An allocation failed.
    #[error("{device} is out of memory: cannot allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The device's id.
        device: String,
        /// The size asked for.
        bytes: usize,
    },

    /// No launch within the limits does what was asked.
    #[error("cannot launch on {target}: {}", explain(.violations))]
    #[non_exhaustive]
    Launch {
        /// The architecture.
        target: String,
        /// Each limit that would be broken.
        violations: Vec<Violation>,
    },

    /// The device does not exist, or this build cannot use it.
    #[error("{device} is not available: {reason}")]
    #[non_exhaustive]
    Unavailable {
        /// The device's id.
        device: String,
        /// Why, and what to do.
        reason: String,
    },

    /// The GPU runtime reported a failure.
    #[error("{call} failed on {device}: {message} (code {code})")]
    #[non_exhaustive]
    Runtime {
        /// The device's id.
        device: String,
        /// What was being done.
        call: &'static str,
        /// The runtime's error code.
        code: u32,
        /// The runtime's text for it.
        message: String,
    },

    /// A tuning file was refused.
    #[error("cannot use {} as a tuning: {reason}", .path.display())]
    #[non_exhaustive]
    Tuning {
        /// The file.
        path: PathBuf,
        /// The kind of cause.
        fault: TuningFault,
        /// The cause, and what to do.
        reason: String,
    },
}

/// Why a tuning file was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TuningFault {
    /// The system could not read it.
    Unreadable(std::io::ErrorKind),
    /// It is cut short, changed, or no tuning file at all.
    Damaged,
    /// A later release wrote it, in a format that this one does not know.
    NewerFormat,
    /// It was measured on another model of card, or on one with other units.
    OtherCard,
    /// It was measured with another release, or with other kernel variants or estimates.
    OtherBuild,
}

fn overlap_rule(output: &str) -> &'static str {
    match output {
        WORKSPACE => "a workspace must share no memory with an operand",
        _ => "an output must share no element with an input",
    }
}

fn explain(violations: &[Violation]) -> String {
    let lines: Vec<_> = violations.iter().map(|one| format!("{one} ({})", one.remedy())).collect();
    lines.join("; ")
}

impl Error {
    pub(crate) fn shape(operand: &'static str, shape: &[usize], rule: impl Into<String>) -> Self {
        Self::Shape { operand, shape: shape.to_vec(), rule: rule.into() }
    }

    pub(crate) fn argument(
        name: &'static str,
        value: impl std::fmt::Debug,
        rule: impl Into<String>,
    ) -> Self {
        Self::Argument { name, value: format!("{value:?}"), rule: rule.into() }
    }

    pub(crate) fn unavailable(device: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Unavailable { device: device.into(), reason: reason.into() }
    }
}
