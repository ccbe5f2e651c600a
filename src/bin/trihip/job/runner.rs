//! A call's options together with its workspace, so that timed runs allocate nothing.

use trihip::plan::Plan;
use trihip::{Buffer, Layout, Result, Stream, native, triu_in_place};

use super::{Loaded, Planner, Tuning};

/// Bytes on each side of a workspace, which no call may change.
const GUARD: usize = 4096;
/// What a workspace holds at first. It is NaN in nearly every type of float, so a call that relies
/// on its workspace's contents gives a wrong result.
const POISON: u8 = 0xff;

pub struct Runner {
    tuning: Tuning,
    /// Between its guards.
    workspace: Option<Buffer<u8>>,
}

impl Runner {
    /// With the workspace that the plan asks for, if `lends`.
    pub fn new(
        loaded: &mut dyn Loaded,
        stream: &Stream,
        tuning: &Tuning,
        lends: bool,
    ) -> Result<Self> {
        let planner = Planner::Device(stream.device().clone());
        let bytes = loaded.launch()?.plan(&planner, tuning)?.workspace_bytes();
        let mut runner = Self { tuning: tuning.clone(), workspace: None };
        if lends && bytes > 0 {
            let len = GUARD + bytes + GUARD;
            let buffer = runner.workspace.insert(native::room_for(stream, trihip::DType::U8, len)?);
            let all_dead = triu_in_place(buffer.view_mut([1, len])?).diagonal(i64::MAX);
            all_dead.fill(POISON).run(stream)?;
        }
        Ok(runner)
    }

    pub fn run(&mut self, loaded: &mut dyn Loaded, stream: &Stream) -> Result<Plan> {
        let Some(buffer) = &mut self.workspace else { return loaded.run(stream, &self.tuning) };
        let inside = Layout::new([buffer.len() - 2 * GUARD], [1], GUARD)?;
        loaded.launch()?.with_workspace(buffer.view_mut(inside)?).run(stream, &self.tuning)
    }

    /// Zero if it has none.
    pub fn workspace_bytes(&self) -> usize {
        self.workspace.as_ref().map_or(0, |buffer| buffer.len() - 2 * GUARD)
    }

    /// Fails if a call wrote outside its workspace.
    pub fn check_guards(&self, stream: &Stream) -> anyhow::Result<()> {
        let Some(buffer) = &self.workspace else { return Ok(()) };
        for (start, side) in [(0, "before"), (buffer.len() - GUARD, "after")] {
            let mut found = [0; GUARD];
            stream.read(buffer.view(Layout::new([GUARD], [1], start)?)?, &mut found)?;
            anyhow::ensure!(found == [POISON; GUARD], "bytes {side} the workspace changed");
        }
        Ok(())
    }
}
