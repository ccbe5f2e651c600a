//! Several streams and threads on one buffer, on the best device present. Each test holds one stream
//! up with long work, so that on a GPU another would overtake it if nothing ordered them.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use trihip::*;

const SIDE: usize = 32;
const SHAPE: [usize; 2] = [SIDE, SIDE];
const LEN: usize = SIDE * SIDE;

struct Rig {
    slow: Stream,
    fast: Stream,
    factor: Buffer<f32>,
    product: Buffer<f32>,
    /// The k of a product that takes long enough.
    depth: usize,
    /// A free waits for the whole device, so one test could hide another's race.
    _alone: MutexGuard<'static, ()>,
}

impl Rig {
    fn new() -> Result<Self> {
        static ALONE: Mutex<()> = Mutex::new(());
        let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
        let device = Device::best()?;
        let (slow, fast) = (device.stream()?, device.stream()?);
        let (factor, product) = (slow.zeros(1)?, slow.zeros(1)?);
        let mut rig = Self { slow, fast, factor, product, depth: 64, _alone };
        // The first launch of a kernel may wait for the device, so each is run before it counts.
        let (input, mut output) = (rig.slow.zeros(LEN)?, rig.slow.zeros(LEN)?);
        for stream in [&rig.slow, &rig.fast] {
            fill(0, output.view_mut(SHAPE)?, stream)?;
            copy(input.view(SHAPE)?, output.view_mut(SHAPE)?, stream)?;
        }
        rig.delay()?;
        rig.slow.synchronize()?;
        // Devices differ by orders of magnitude. A launch takes some microseconds.
        while rig.is_gpu() && rig.depth < 1 << 28 {
            let start = Instant::now();
            rig.delay()?;
            rig.slow.synchronize()?;
            if start.elapsed() > Duration::from_millis(50) {
                break;
            }
            rig.depth *= 4;
        }
        Ok(rig)
    }

    fn is_gpu(&self) -> bool {
        self.slow.device().memory().is_some()
    }

    /// Holds up the slow stream with one long dot product, which leaves the rest of the GPU free.
    fn delay(&mut self) -> Result<()> {
        let row = self.factor.view([1, 1])?.broadcast_to([1, self.depth])?;
        let output = self.product.view_mut([1, 1])?;
        matmul(row.clone(), row.transpose(), output).run(&self.slow).map(drop)
    }

    fn buffers<const N: usize>(&self) -> [Buffer<i32>; N] {
        [(); N].map(|()| self.slow.zeros(LEN).unwrap())
    }
}

fn fill(value: i32, output: ViewMut<i32>, stream: &Stream) -> Result<()> {
    tri(value, output).fill(value).run(stream).map(drop)
}

fn copy(input: View<i32>, output: ViewMut<i32>, stream: &Stream) -> Result<()> {
    band(.., input, output).run(stream).map(drop)
}

#[track_caller]
fn assert_all(values: &[i32], expected: i32) {
    assert_eq!(values.iter().find(|&&value| value != expected), None, "expected {expected}");
}

#[test]
fn a_read_waits_for_a_write() -> Result<()> {
    let mut rig = Rig::new()?;
    let [mut x, mut y] = rig.buffers();
    rig.delay()?;
    fill(1, x.view_mut(SHAPE)?, &rig.slow)?;
    copy(x.view(SHAPE)?, y.view_mut(SHAPE)?, &rig.fast)?;
    assert_all(&rig.fast.download(&y)?, 1);
    Ok(())
}

#[test]
fn a_write_waits_for_a_read() -> Result<()> {
    let mut rig = Rig::new()?;
    let [mut x, mut y] = rig.buffers();
    rig.delay()?;
    copy(x.view(SHAPE)?, y.view_mut(SHAPE)?, &rig.slow)?;
    fill(1, x.view_mut(SHAPE)?, &rig.fast)?;
    assert_all(&rig.slow.download(&y)?, 0);
    Ok(())
}

#[test]
fn a_write_waits_for_a_write() -> Result<()> {
    let mut rig = Rig::new()?;
    let [mut x] = rig.buffers();
    rig.delay()?;
    fill(1, x.view_mut(SHAPE)?, &rig.slow)?;
    fill(2, x.view_mut(SHAPE)?, &rig.fast)?;
    rig.slow.synchronize()?;
    assert_all(&rig.fast.download(&x)?, 2);
    Ok(())
}

#[test]
fn copies_to_and_from_the_host_wait() -> Result<()> {
    let mut rig = Rig::new()?;
    let [mut x, mut y] = rig.buffers();
    rig.delay()?;
    fill(1, x.view_mut(SHAPE)?, &rig.slow)?;
    assert_all(&rig.fast.download(&x)?, 1);
    rig.delay()?;
    copy(x.view(SHAPE)?, y.view_mut(SHAPE)?, &rig.slow)?;
    rig.fast.write(x.view_mut(SHAPE)?, &[2; LEN])?;
    assert_all(&rig.slow.download(&y)?, 1);
    Ok(())
}

#[test]
fn a_free_waits_for_a_stream_that_did_not_make_the_buffer() -> Result<()> {
    let mut rig = Rig::new()?;
    let ([mut y], x) = (rig.buffers(), rig.fast.upload(&[1; LEN])?);
    rig.delay()?;
    copy(x.view(SHAPE)?, y.view_mut(SHAPE)?, &rig.slow)?;
    drop(x);
    let _likely_the_same_memory = rig.fast.upload(&[2; LEN])?;
    assert_all(&rig.slow.download(&y)?, 1);
    Ok(())
}

#[test]
fn the_work_of_a_dropped_stream_is_waited_for() -> Result<()> {
    let mut rig = Rig::new()?;
    let ([mut x], device) = (rig.buffers(), rig.slow.device().clone());
    for (value, borrowed) in [(1, false), (2, true)] {
        let owner = device.stream()?;
        rig.delay()?;
        owner.wait_event(&rig.slow.record_event()?)?;
        if borrowed {
            // SAFETY: the owner outlives this statement.
            fill(value, x.view_mut(SHAPE)?, &unsafe { device.borrow_stream(owner.as_raw()) })?;
        } else {
            fill(value, x.view_mut(SHAPE)?, &owner)?;
        }
        drop(owner);
        // The new stream is likely to get the same handle.
        assert_all(&device.stream()?.download(&x)?, value);
    }
    Ok(())
}

#[test]
fn the_whole_waits_for_both_halves() -> Result<()> {
    let mut rig = Rig::new()?;
    for axis in 0..2 {
        let ([mut x], third) = (rig.buffers(), rig.slow.device().stream()?);
        let (first, second) = x.view_mut(SHAPE)?.split_at(axis, 13)?;
        rig.delay()?;
        let Rig { slow, fast, .. } = &rig;
        std::thread::scope(|scope| {
            let other = scope.spawn(|| fill(1, first, slow));
            fill(2, second, fast).and(other.join().unwrap())
        })?;
        let expected = (0..LEN).map(|at| if [at / SIDE, at % SIDE][axis] < 13 { 1 } else { 2 });
        assert!(third.download(&x)?.into_iter().eq(expected), "axis {axis}");
    }
    Ok(())
}

#[test]
fn a_write_waits_for_readers_on_many_threads() -> Result<()> {
    let mut rig = Rig::new()?;
    let ([mut x], mut outputs) = (rig.buffers(), rig.buffers::<4>());
    let (own, writer) = (rig.slow.device().stream()?, rig.slow.device().stream()?);
    rig.delay()?;
    fill(1, x.view_mut(SHAPE)?, &rig.slow)?;
    rig.delay()?;
    let (input, streams) = (&x, [&rig.slow, &rig.fast, &rig.fast, &own]);
    std::thread::scope(|scope| {
        for (output, stream) in outputs.iter_mut().zip(streams) {
            let (from, to) = (input.view(SHAPE).unwrap(), output.view_mut(SHAPE).unwrap());
            scope.spawn(move || copy(from, to, stream).unwrap());
        }
    });
    fill(2, x.view_mut(SHAPE)?, &writer)?;
    outputs.iter().try_for_each(|output| writer.download(output).map(|all| assert_all(&all, 1)))
}

#[test]
fn events_order_borrowed_memory() -> Result<()> {
    let mut rig = Rig::new()?;
    let ([x, mut y], device) = (rig.buffers(), rig.slow.device().clone());
    // SAFETY: the buffer outlives the work, and the event orders its two uses.
    let mut borrowed = unsafe { ViewMut::from_raw(&device, x.as_ptr(), &SHAPE, &[SIDE as _, 1])? };
    rig.delay()?;
    fill(1, borrowed.reborrow(), &rig.slow)?;
    let filled = rig.slow.record_event()?;
    rig.fast.wait_event(&filled)?;
    copy(borrowed.as_view(), y.view_mut(SHAPE)?, &rig.fast)?;
    assert_all(&rig.fast.download(&y)?, 1);
    assert!(filled.is_complete()?);

    rig.delay()?;
    fill(2, borrowed, &rig.slow)?;
    let filled = rig.slow.record_event()?;
    filled.synchronize()?;
    assert!(filled.is_complete()?);
    assert_all(&rig.fast.download(&x)?, 2);

    let orphan = device.stream()?.record_event()?;
    rig.fast.wait_event(&orphan)?;
    orphan.synchronize()
}

/// It shows that the other tests can fail on this device, and that `run` does not wait on the host.
#[test]
fn unrelated_work_overtakes_a_busy_stream() -> Result<()> {
    let mut rig = Rig::new()?;
    if !rig.is_gpu() {
        eprintln!("skipped: the host finishes each call before it returns");
        return Ok(());
    }
    let [mut x, mut y] = rig.buffers();
    // Two streams may share a hardware queue, and a thread may be held up, so there are four tries.
    let others = (0..4).map(|_| rig.slow.device().stream()).collect::<Result<Vec<_>>>()?;
    for other in &others {
        rig.delay()?;
        fill(1, x.view_mut(SHAPE)?, &rig.slow)?;
        let filled = rig.slow.record_event()?;
        fill(2, y.view_mut(SHAPE)?, other)?;
        other.synchronize()?;
        if !filled.is_complete()? {
            return Ok(());
        }
    }
    panic!("no stream overtook the busy one");
}

/// A worker that waits for the host's kernels must not take up a job that waits for that worker.
#[cfg(feature = "host")]
#[test]
fn interleaved_parts_may_be_the_jobs_of_a_thread_pool() {
    let work = || {
        let stream = &Device::host()?.stream()?;
        let mut x = stream.zeros::<i32>(LEN)?;
        let pool = rayon_core::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        for _ in 0..100 {
            let (left, right) = x.view_mut(SHAPE)?.split_at(1, 13)?;
            let outcomes = pool.join(|| fill(1, left, stream), || fill(1, right, stream));
            outcomes.0.and(outcomes.1)?;
        }
        stream.download(&x)
    };
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    assert_all(&receiver.recv_timeout(Duration::from_secs(60)).expect("a deadlock").unwrap(), 1);
}

/// This only has to compile.
fn _auto_traits_and_variance<'short, 'long: 'short>(
    views: (View<'long, f32>, ViewMut<'long, f32>),
) -> (View<'short, f32>, ViewMut<'short, f32>) {
    fn shared<T: Send + Sync + Unpin>() {}
    shared::<(Event, Stream, Buffer<f32>, View<f32>, ViewMut<f32>)>();
    views
}
