//! The workspace that any operation may be given, and the rules that it must meet.

use crate::runtime::view::{Named, RawView};
use crate::types::error::{Error, Result, WORKSPACE};

#[derive(Default)]
pub(super) struct WorkspaceView<'a>(pub Option<RawView<'a>>);

impl<'a> WorkspaceView<'a> {
    /// Its entry in an operation's `operands()`. It is written, like an output.
    pub(super) fn listed(&self) -> Option<(&'static str, &RawView<'a>)> {
        self.0.as_ref().map(|view| (WORKSPACE, view))
    }

    /// These rules hold whether or not the call uses it, so that a mistake shows at every size.
    pub(super) fn check(&self, operands: &[Named]) -> Result<()> {
        let Some(view) = &self.0 else { return Ok(()) };
        if !view.layout.is_contiguous() {
            let rule = "it must be contiguous: in row-major order, with no gaps".to_owned();
            return Err(Error::Argument { name: WORKSPACE, value: view.layout.to_string(), rule });
        }
        let own = view.operand(WORKSPACE);
        let mut others = operands.iter().filter(|&&(name, _)| name != WORKSPACE);
        others.try_for_each(|(name, other)| own.check_apart_from(&other.operand(name)))
    }
}
