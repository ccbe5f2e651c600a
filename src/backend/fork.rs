//! What a forked child lacks. It has its parent's memory, but none of its other threads, and so no
//! thread pool, no one to release what those threads held, and no working GPU runtime.

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

/// It differs in a process from what it was in each of its ancestors. The process id would do, but
/// that is a system call for every launch.
fn generation() -> u32 {
    static GENERATION: AtomicU32 = AtomicU32::new(1);
    static WATCHING: AtomicBool = AtomicBool::new(false);
    // Not a `Once`, which a fork could catch half way. Two handlers do no harm.
    if !WATCHING.load(Ordering::Acquire) {
        #[cfg(unix)]
        {
            type Handler = Option<extern "C" fn()>;
            unsafe extern "C" {
                safe fn pthread_atfork(prepare: Handler, parent: Handler, child: Handler) -> i32;
            }
            extern "C" fn advance() {
                GENERATION.fetch_add(1, Ordering::Relaxed);
            }
            pthread_atfork(None, None, Some(advance));
        }
        WATCHING.store(true, Ordering::Release);
    }
    GENERATION.load(Ordering::Relaxed)
}

/// A static that a forked child starts afresh. The parent's value is never dropped there, since
/// that could wait for a thread.
pub(crate) struct PerProcess<T>(AtomicPtr<(u32, T)>);

impl<T: Default + Send + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    pub fn get(&'static self) -> &'static T {
        let generation = generation();
        loop {
            let current = self.0.load(Ordering::Acquire);
            // SAFETY: what has been stored is a box that is never freed.
            match unsafe { current.as_ref() } {
                Some((made_in, value)) if *made_in == generation => return value,
                _ => {}
            }
            let fresh = Box::into_raw(Box::new((generation, T::default())));
            if self.0.compare_exchange(current, fresh, Ordering::AcqRel, Ordering::Acquire).is_err()
            {
                // SAFETY: another thread's value was stored, so no one else has seen this one.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}

#[cfg(any(amd, feature = "cuda"))]
pub(super) const GPU_RULE: &str = "a GPU runtime does not work in a process that was forked after \
    it had started: start the child afresh (in Python, with multiprocessing's \"spawn\"), or use \
    only the CPU there";

/// Comes before every use of a GPU runtime. In a forked child those fail obscurely, or never return.
#[cfg(any(amd, feature = "cuda"))]
pub(super) fn check_gpu_runtime(device: &str) -> crate::Result<()> {
    static STARTED_IN: AtomicU32 = AtomicU32::new(0);
    let generation = generation();
    match STARTED_IN.load(Ordering::Relaxed) {
        0 => STARTED_IN.store(generation, Ordering::Relaxed),
        started if started != generation => {
            return Err(crate::Error::unavailable(device, GPU_RULE));
        }
        _ => {}
    }
    Ok(())
}
