//! Runs one block on fibers, so that it can be stopped wherever it yields.
//!
//! In a kernel that has barriers, each thread is a fiber. A wave runs alone until it reaches a
//! barrier, and the order of the waves changes at every barrier. Whatever a missing barrier lets a
//! wave overtake, it therefore does overtake.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::Call;
use super::workers::Outcome;
use crate::kernels::Kernel;
use crate::kernels::abi::{
    HostThread, TRIHIP_EXCHANGE_BYTES, TRIHIP_SYNC_BLOCK, TRIHIP_SYNC_SLEEP, TRIHIP_SYNC_WAVE,
};

const STACK_BYTES: usize = 256 << 10;

/// Yields the scope that it waits for.
type Fiber = Coroutine<(), u32, (), DefaultStack>;

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Chunk([u8; 16]);

thread_local! {
    static STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// Every float in it is NaN, so that reading what was never written shows.
fn poisoned(bytes: u32) -> Vec<Chunk> {
    vec![Chunk([0xff; 16]); bytes.div_ceil(16) as usize]
}

unsafe extern "C" fn suspend(fiber: *mut c_void, scope: u32) {
    // SAFETY: `start` stored the running fiber's own yielder there.
    unsafe { &*fiber.cast::<Yielder<(), u32>>() }.suspend(scope);
}

/// # Safety
/// As for a launch, and the memory that `thread` points to outlives the fiber.
unsafe fn start(call: Call, thread: HostThread) -> Result<Fiber, &'static str> {
    let stack = STACKS.with_borrow_mut(Vec::pop).map_or_else(|| DefaultStack::new(STACK_BYTES), Ok);
    let stack = stack.map_err(|_| "no memory for a thread's stack")?;
    Ok(Fiber::with_stack(stack, move |yielder: &Yielder<(), u32>, ()| {
        let fiber = std::ptr::from_ref(yielder).cast_mut().cast();
        let mut thread = HostThread { sync: Some(suspend), fiber, ..thread };
        // SAFETY: the caller vouches for both.
        unsafe { (call.entry)(call.params, &mut thread) }
    }))
}

fn retire(mut fiber: Fiber) {
    if !fiber.done() {
        // SAFETY: a kernel's frames own nothing that needs dropping.
        unsafe { fiber.force_reset() };
    }
    STACKS.with_borrow_mut(|stacks| stacks.push(fiber.into_stack()));
}

fn check(stop: &AtomicBool) -> Outcome {
    if stop.load(Ordering::Relaxed) { Err("it was stopped") } else { Ok(()) }
}

/// For a kernel with no barriers. One fiber runs its threads in turn, and yields in long loops.
///
/// # Safety
/// As for a launch. `block` describes the block.
pub(super) unsafe fn run_independent(call: Call, block: HostThread, stop: &AtomicBool) -> Outcome {
    // SAFETY: the caller vouches for the call, and the block has no memory of its own.
    let mut fiber = unsafe { start(call, block)? };
    let mut outcome = Ok(());
    while outcome.is_ok() && fiber.resume(()) != CoroutineResult::Return(()) {
        outcome = check(stop);
    }
    retire(fiber);
    outcome
}

/// # Safety
/// As for a launch. `block` describes the block, which is the one the kernel was compiled for.
pub(super) unsafe fn run_cooperative(
    call: Call,
    kernel: &Kernel,
    block: HostThread,
    seed: u64,
    stop: &AtomicBool,
) -> Outcome {
    let (mut shared, mut exchange) =
        (poisoned(kernel.shared_bytes), poisoned(TRIHIP_EXCHANGE_BYTES));
    // Waves never interleave, so one exchange serves them all.
    let block = HostThread {
        shared: shared.as_mut_ptr().cast(),
        exchange: exchange.as_mut_ptr().cast(),
        ..block
    };
    let mut fibers = Vec::with_capacity(kernel.threads as usize);
    for index in 0..kernel.threads {
        // SAFETY: the caller vouches for the call; shared memory outlives every fiber.
        fibers.push(unsafe { start(call, HostThread { thread: [index, 0, 0], ..block })? });
    }
    let outcome = run_waves(fibers.chunks_mut(kernel.lanes as usize).collect(), seed, stop);
    fibers.into_iter().for_each(retire);
    outcome
}

fn run_waves(mut waves: Vec<&mut [Fiber]>, mut seed: u64, stop: &AtomicBool) -> Outcome {
    loop {
        for last in 1..waves.len() {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            waves.swap(last, (seed >> 33) as usize % (last + 1));
        }
        let mut waiting = 0;
        for wave in &mut waves {
            waiting += usize::from(run_to_barrier(wave, stop)?);
        }
        match waiting {
            0 => return Ok(()),
            some if some < waves.len() => return Err("only some waves reached a barrier"),
            _ => {}
        }
    }
}

/// False if the wave finished instead.
fn run_to_barrier(wave: &mut [Fiber], stop: &AtomicBool) -> Result<bool, &'static str> {
    loop {
        check(stop)?;
        let Some((first, others)) = wave.split_first_mut() else { return Ok(false) };
        let scope = run_to_sync(first, stop)?;
        for lane in others {
            if run_to_sync(lane, stop)? != scope {
                return Err("a wave's lanes stopped apart");
            }
        }
        match scope {
            CoroutineResult::Yield(TRIHIP_SYNC_WAVE) => {}
            _ => return Ok(scope == CoroutineResult::Yield(TRIHIP_SYNC_BLOCK)),
        }
    }
}

/// A lane that waits for another block gives up the core, which that block may need. If the launch is
/// stopped it stops too, as that block will then never finish.
fn run_to_sync(
    lane: &mut Fiber,
    stop: &AtomicBool,
) -> Result<CoroutineResult<u32, ()>, &'static str> {
    loop {
        match lane.resume(()) {
            CoroutineResult::Yield(TRIHIP_SYNC_SLEEP) => check(stop)?,
            scope => return Ok(scope),
        }
        std::thread::yield_now();
    }
}
