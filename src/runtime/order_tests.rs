//! The waits that streams issue, on a model of a GPU that knows which launches each stream follows.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use crate::backend::{Backend, Opened, RawEvent, RawStream, host};
use crate::kernels::Kernel;
use crate::{Buffer, Device, Error, Result, Stream, ViewMut, tri, triu};

/// A set of launches and copies, as the last one of each stream: a vector clock.
type Clock = HashMap<usize, usize>;

fn join(clock: &mut Clock, other: &Clock) {
    for (&stream, &step) in other {
        let own = clock.entry(stream).or_default();
        *own = step.max(*own);
    }
}

#[derive(Default)]
struct State {
    /// By handle: the stream's own number, and what its next work follows. Handles are reused.
    streams: Vec<Option<(usize, Clock)>>,
    streams_made: usize,
    events: Vec<Option<Clock>>,
    /// What the host has waited for. Nothing else ever finishes.
    finished: Clock,
    /// The stream's number for the last launch or copy, and what that followed, itself included.
    last: (usize, Clock),
    capturing: Option<usize>,
    waits: usize,
    /// A synchronous launch lasts this long, or until a second one has begun beside it.
    launch_time: Option<Duration>,
    running: usize,
    overlapped: bool,
}

impl State {
    fn stream(&mut self, handle: RawStream) -> &mut (usize, Clock) {
        self.streams[handle.0].as_mut().expect("the stream was destroyed")
    }

    fn event(&self, handle: RawEvent) -> Clock {
        self.events[handle.0].clone().expect("the event was destroyed")
    }

    fn step(&mut self, handle: RawStream) {
        let finished = self.finished.clone();
        let (number, clock) = self.stream(handle);
        join(clock, &finished);
        *clock.entry(*number).or_default() += 1;
        self.last = self.stream(handle).clone();
    }
}

#[derive(Clone, Default)]
struct Model(Arc<(Mutex<State>, Condvar)>);

/// A launch or a copy.
struct Step(usize, Clock);

impl Step {
    fn is_in(&self, clock: &Clock) -> bool {
        clock.get(&self.0) >= self.1.get(&self.0)
    }

    fn follows(&self, earlier: &Self) -> bool {
        earlier.is_in(&self.1)
    }
}

impl Model {
    fn open() -> Result<(Self, Device)> {
        let (model, opened) = (Self::default(), host::open("model", host::limits()?)?);
        let opened = Opened { backend: Box::new(model.clone()), ..opened };
        Ok((model, Device::new(opened, "model".to_owned())))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        super::lock(&self.0.0)
    }

    fn last(&self) -> Step {
        let (stream, clock) = self.state().last.clone();
        Step(stream, clock)
    }

    /// The events recorded and the waits issued so far.
    fn counts(&self) -> [usize; 2] {
        let state = self.state();
        [state.events.len(), state.waits]
    }

    fn fill(&self, stream: &Stream, buffer: &mut Buffer<u8>, range: Range<usize>) -> Result<Step> {
        tri(1, buffer.view_mut([1, LEN])?.narrow(1, range)?).run(stream).map(|_| self.last())
    }

    /// The output is borrowed memory, so that only the input is ordered.
    fn load(&self, stream: &Stream, buffer: &Buffer<u8>, range: Range<usize>) -> Result<Step> {
        let (first, shape) = (std::ptr::without_provenance_mut(16), [1, range.len()]);
        // SAFETY: the model touches no memory.
        let output = unsafe { ViewMut::from_raw(stream.device(), first, &shape, &[0, 1])? };
        triu(buffer.view([1, LEN])?.narrow(1, range)?, output).run(stream).map(|_| self.last())
    }
}

impl Backend for Model {
    fn allocate(&self, _: usize) -> Result<usize> {
        Ok(1 << 20)
    }

    unsafe fn free(&self, _: usize, _: usize) {}

    fn create_stream(&self) -> Result<RawStream> {
        let state = &mut *self.state();
        state.streams_made += 1;
        state.streams.push(None);
        let handle = state.streams.iter().position(Option::is_none).unwrap();
        state.streams[handle] = Some((state.streams_made, Clock::new()));
        Ok(RawStream(handle))
    }

    unsafe fn destroy_stream(&self, stream: RawStream) {
        self.state().streams[stream.0] = None;
    }

    fn synchronize(&self, stream: RawStream) -> Result<()> {
        let state = &mut *self.state();
        let clock = state.stream(stream).1.clone();
        join(&mut state.finished, &clock);
        Ok(())
    }

    fn is_synchronous(&self) -> bool {
        self.state().launch_time.is_some()
    }

    fn is_capturing(&self, stream: RawStream) -> Result<bool> {
        let state = &mut *self.state();
        state.stream(stream);
        Ok(state.capturing == Some(stream.0))
    }

    fn record_event(&self, stream: RawStream) -> Result<RawEvent> {
        let state = &mut *self.state();
        let clock = state.stream(stream).1.clone();
        state.events.push(Some(clock));
        Ok(RawEvent(state.events.len() - 1))
    }

    fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        let state = &mut *self.state();
        let clock = state.event(event);
        join(&mut state.stream(stream).1, &clock);
        state.waits += 1;
        Ok(())
    }

    fn synchronize_event(&self, event: RawEvent) -> Result<()> {
        let state = &mut *self.state();
        let clock = state.event(event);
        join(&mut state.finished, &clock);
        Ok(())
    }

    fn query_event(&self, event: RawEvent) -> Result<bool> {
        let state = self.state();
        Ok(state.event(event).iter().all(|(stream, step)| state.finished.get(stream) >= Some(step)))
    }

    unsafe fn destroy_event(&self, event: RawEvent) {
        self.state().events[event.0] = None;
    }

    unsafe fn write(&self, stream: RawStream, _: usize, _: &[u8]) -> Result<()> {
        self.state().step(stream);
        self.synchronize(stream)
    }

    unsafe fn read(&self, stream: RawStream, _: &mut [u8], _: usize) -> Result<()> {
        self.state().step(stream);
        self.synchronize(stream)
    }

    unsafe fn launch(
        &self,
        stream: RawStream,
        _: &Kernel,
        _: [u32; 3],
        _: [u32; 3],
        _: *const c_void,
    ) -> Result<()> {
        let (mut state, changed) = (self.state(), &self.0.1);
        state.step(stream);
        if let Some(time) = state.launch_time {
            state.running += 1;
            state.overlapped |= state.running > 1;
            changed.notify_all();
            changed.wait_timeout_while(state, time, |it| !it.overlapped).unwrap().0.running -= 1;
        }
        Ok(())
    }

    fn time(&self, _: RawStream, _: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        unreachable!()
    }

    #[cfg(feature = "cli")]
    fn driver(&self) -> Result<String> {
        unreachable!()
    }

    #[cfg(feature = "cli")]
    fn bind_thread(&self) -> Result<()> {
        unreachable!()
    }

    #[cfg(feature = "cli")]
    unsafe fn copy(&self, _: RawStream, _: usize, _: usize, _: usize) -> Result<()> {
        unreachable!()
    }

    #[cfg(feature = "cli")]
    unsafe fn clear(&self, _: RawStream, _: usize, _: usize) -> Result<()> {
        unreachable!()
    }
}

const LEN: usize = 8;
const ALL: Range<usize> = 0..LEN;

/// A stream of another library's, which destroys it as soon as we have let go.
struct Foreign(Option<Stream>);

impl Foreign {
    fn new(device: &Device) -> Result<Self> {
        let raw = std::ptr::without_provenance_mut(device.backend().create_stream()?.0);
        // SAFETY: the stream is destroyed after the result is dropped.
        Ok(Self(Some(unsafe { device.borrow_stream(raw) })))
    }

    fn get(&self) -> &Stream {
        self.0.as_ref().unwrap()
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        let (device, raw) = (self.get().device().clone(), self.get().raw);
        self.0 = None;
        // SAFETY: nothing holds the stream any more.
        unsafe { device.backend().destroy_stream(raw) }
    }
}

#[test]
fn random_programs_keep_the_order_of_their_calls() -> Result<()> {
    let mut conflicts = 0;
    for seed in 0..200 {
        let (rng, (model, device)) = (&mut fastrand::Rng::with_seed(seed), Model::open()?);
        let mut own = [device.stream()?, device.stream()?];
        let mut foreign = [Foreign::new(&device)?, Foreign::new(&device)?];
        let (mut buffer, mut done) = (own[0].zeros::<u8>(LEN)?, Vec::new());
        let mut event = own[0].record_event()?;
        for _ in 0..80 {
            let stream = [&own[0], &own[1], foreign[0].get(), foreign[1].get()][rng.usize(0..4)];
            let start = rng.usize(ALL);
            let range = start..rng.usize(start + 1..=LEN);
            let values = &mut vec![0; range.len()];
            let (step, writes) = match rng.u8(0..40) {
                0..14 => (model.fill(stream, &mut buffer, range.clone())?, true),
                14..32 => (model.load(stream, &buffer, range.clone())?, false),
                32 => {
                    stream.write(buffer.view_mut([LEN])?.narrow(0, range.clone())?, values)?;
                    (model.last(), true)
                }
                33 => {
                    stream.read(buffer.view([LEN])?.narrow(0, range.clone())?, values)?;
                    (model.last(), false)
                }
                other => {
                    match other {
                        34 => stream.synchronize()?,
                        35 => event = stream.record_event()?,
                        36 => stream.wait_event(&event)?,
                        37 => event.synchronize()?,
                        38 => own[rng.usize(0..2)] = device.stream()?,
                        _ => foreign[rng.usize(0..2)] = Foreign::new(&device)?,
                    }
                    continue;
                }
            };
            for (earlier, wrote, Range { start, end }) in &done {
                if (writes || *wrote) && *start < range.end && range.start < *end {
                    assert!(step.follows(earlier), "seed {seed}");
                    conflicts += usize::from(step.0 != earlier.0);
                }
            }
            done.push((step, writes, range));
        }
        drop((foreign, buffer));
        let finished = model.state().finished.clone();
        assert!(done.iter().all(|(step, ..)| step.is_in(&finished)), "freed early: seed {seed}");
        drop((own, event));
        assert!(model.state().events.iter().all(Option::is_none), "an event leaked: seed {seed}");
    }
    assert!(conflicts > 10_000, "{conflicts}");
    Ok(())
}

#[test]
fn one_stream_needs_no_event_and_a_history_that_never_grows() -> Result<()> {
    let (rng, (model, device)) = (&mut fastrand::Rng::with_seed(1), Model::open()?);
    let (mut buffer, stream) = (device.stream()?.zeros::<u8>(LEN)?, device.stream()?);
    for _ in 0..200 {
        let [written, read] = [(); 2].map(|()| rng.usize(ALL));
        model.fill(&stream, &mut buffer, written..written + 1)?;
        model.load(&stream, &buffer, read..read + 1)?;
        assert!(buffer.history.len() <= 4);
    }
    stream.download(&buffer)?;
    drop((buffer, stream));
    assert_eq!(model.counts(), [0, 0]);
    Ok(())
}

#[test]
fn readers_and_halves_wait_once_and_then_run_at_once() -> Result<()> {
    let (model, device) = Model::open()?;
    let streams = [device.stream()?, device.stream()?, device.stream()?];
    let [mut shared, mut split] = [streams[0].zeros::<u8>(LEN)?, streams[0].zeros(LEN)?];
    model.fill(&streams[0], &mut shared, ALL)?;
    model.fill(&streams[0], &mut split, ALL)?;
    for _ in 0..10 {
        for (stream, half) in streams[1..].iter().zip([0..4, 4..8]) {
            model.load(stream, &shared, ALL)?;
            model.fill(stream, &mut split, half)?;
        }
    }
    assert_eq!(model.counts(), [1, 2]);
    Ok(())
}

#[test]
fn a_wait_by_the_caller_is_not_repeated() -> Result<()> {
    let (model, device) = Model::open()?;
    let (first, second) = (device.stream()?, device.stream()?);
    let mut buffer = first.zeros::<u8>(LEN)?;
    let (written, event) = (model.fill(&first, &mut buffer, ALL)?, first.record_event()?);
    assert!(!event.is_complete()?);
    second.wait_event(&event)?;
    assert!(model.load(&second, &buffer, ALL)?.follows(&written));
    second.synchronize()?;
    assert!(event.is_complete()?);
    model.fill(&first, &mut buffer, ALL)?;
    assert_eq!(model.counts(), [1, 1]);
    let refusal = Device::host()?.stream()?.wait_event(&event);
    assert!(matches!(refusal, Err(Error::WrongDevice { operand: "the event", .. })));
    Ok(())
}

#[test]
fn nothing_crosses_the_edge_of_a_capture() -> Result<()> {
    let (model, device) = Model::open()?;
    let (own, captured) = (device.stream()?, Foreign::new(&device)?);
    let mut buffer = own.zeros::<u8>(LEN)?;
    let before = model.fill(&own, &mut buffer, ALL)?;
    model.state().capturing = Some(captured.get().raw.0);
    model.fill(captured.get(), &mut buffer, ALL)?;
    model.load(&own, &buffer, ALL)?;
    drop(captured);
    assert_eq!(model.counts(), [0, 0]);
    model.state().capturing = None;
    assert!(model.load(&device.stream()?, &buffer, ALL)?.follows(&before));
    Ok(())
}

#[test]
fn streams_that_come_and_go_leave_a_short_history() -> Result<()> {
    let (model, device) = Model::open()?;
    let buffer = device.stream()?.zeros::<u8>(LEN)?;
    for _ in 0..200 {
        let foreign = Foreign::new(&device)?;
        model.load(foreign.get(), &buffer, ALL)?;
        // Its owner waits, without telling us.
        device.backend().synchronize(foreign.get().raw)?;
    }
    assert!(buffer.history.len() <= 16, "{}", buffer.history.len());
    Ok(())
}

#[test]
fn on_the_host_only_halves_that_interleave_take_turns() -> Result<()> {
    // The long time passes only if the test fails.
    for (axis, milliseconds, at_once) in [(0, 60_000, true), (1, 200, false)] {
        let (model, device) = Model::open()?;
        let stream = &device.stream()?;
        let mut buffer = stream.zeros::<u8>(16)?;
        model.state().launch_time = Some(Duration::from_millis(milliseconds));
        let (first, second) = buffer.view_mut([4, 4])?.split_at(axis, 2)?;
        std::thread::scope(|scope| {
            let other = scope.spawn(|| tri(1, first).run(stream));
            tri(1, second).run(stream).and(other.join().unwrap())
        })?;
        assert_eq!(model.state().overlapped, at_once, "axis {axis}");
    }
    Ok(())
}
