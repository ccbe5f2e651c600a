//! What Python needs of an operation, beyond what every face does.

use trihip::{DType, dynamic};

use crate::errors::Result;
use crate::oracle::{Oracle, Outcome};

pub trait Operation: dynamic::Operation {
    /// Judges someone's result. The crate has accepted the same call.
    fn compare(&self, oracle: &Oracle) -> Result<Outcome>;

    /// Whether PyTorch's autocast, to this type, would cast an operand. Its operator does the casts.
    fn is_changed_by_autocast(&self, _lower: DType) -> bool {
        false
    }
}
