//! Queues of device work, and copies to and from the host.

use std::ffi::c_void;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use smallvec::SmallVec;

use crate::backend::RawStream;
use crate::plan::{Launch, Plan};
use crate::runtime::buffer::Buffer;
use crate::runtime::claim::Claim;
use crate::runtime::device::Device;
use crate::runtime::timeline::Timeline;
use crate::runtime::view::{MAX_OPERANDS, Named, RawView, View, ViewMut};
use crate::types::dtype::DType;
use crate::types::element::Element;
use crate::types::error::{Error, Result};

/// A queue of work on one device. Operations return at once and run in order; copies wait.
///
/// Work on different streams runs at once, except that each [`Buffer`]'s uses keep the order of the
/// calls. An [`Event`](crate::Event) orders anything else. Dropping a stream of our own waits for its
/// work on buffers.
pub struct Stream {
    device: Device,
    pub(crate) raw: RawStream,
    owned: bool,
    /// Made when first needed: a tensor library borrows a stream for each call, and needs none.
    timeline: OnceLock<Arc<Timeline>>,
}

impl Device {
    /// A new stream, independent of the default one.
    pub fn stream(&self) -> Result<Stream> {
        let raw = self.backend().create_stream()?;
        let timeline = Arc::new(Timeline::new(self, raw)).into();
        Ok(Stream { device: self.clone(), raw, owned: true, timeline })
    }

    /// Another library's `hipStream_t` or `CUstream`. Null is the default stream. Dropping the result
    /// neither destroys the stream nor waits for it. The host ignores the handle.
    ///
    /// # Safety
    /// The stream is this device's, on NVIDIA in its primary context, and is alive until the result
    /// is dropped. The caller orders the uses of a [`Buffer`] in and around a graph's capture, and
    /// on the per-thread default stream, whose handle means another stream on each thread.
    pub unsafe fn borrow_stream(&self, raw: *mut c_void) -> Stream {
        let raw = RawStream(raw.expose_provenance());
        Stream { device: self.clone(), raw, owned: false, timeline: OnceLock::new() }
    }
}

impl Stream {
    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its `hipStream_t` or `CUstream`, for another library to use while this lives.
    pub fn as_raw(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.raw.0)
    }

    /// Waits for all its work.
    pub fn synchronize(&self) -> Result<()> {
        self.drain(|| self.device.backend().synchronize(self.raw))
    }

    /// A new buffer with a copy of `values`.
    pub fn upload<T: Element>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::allocate(&self.device, values.len())?;
        self.write(buffer.view_mut([values.len()])?, values)?;
        Ok(buffer)
    }

    /// A copy of a whole buffer.
    pub fn download<T: Element>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut values = bytemuck::try_zeroed_vec(buffer.len()).map_err(|()| {
            Error::OutOfMemory { device: "host".to_owned(), bytes: buffer.len() * size_of::<T>() }
        })?;
        self.read(buffer.view([buffer.len()])?, &mut values)?;
        Ok(values)
    }

    /// Copies `values` into a row-major view with no gaps.
    pub fn write<T: Element>(&self, view: ViewMut<'_, T>, values: &[T]) -> Result<()> {
        let Some(address) = self.run_of(&view.raw, values.len())? else { return Ok(()) };
        let bytes = bytemuck::cast_slice(values);
        // SAFETY: the view is as many consecutive elements of this device's memory.
        self.copy(&view.raw, || unsafe { self.device.backend().write(self.raw, address, bytes) })
    }

    /// Copies a row-major view with no gaps into `values`.
    pub fn read<T: Element>(&self, view: View<'_, T>, values: &mut [T]) -> Result<()> {
        let Some(address) = self.run_of(&view.raw, values.len())? else { return Ok(()) };
        let (start, bytes) = (values.as_mut_ptr().cast::<u8>(), size_of_val(values));
        // SAFETY: elements have no padding, and all but bool, mended below, take any bits.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start, bytes) };
        // SAFETY: the view is as many consecutive elements of this device's memory.
        let read = || unsafe { self.device.backend().read(self.raw, bytes, address) };
        let outcome = self.copy(&view.raw, read);
        if T::DTYPE == DType::Bool {
            bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        }
        outcome
    }

    /// The time that the device takes over what `work` puts on this stream, by its own clock.
    pub fn time<R>(&self, mut work: impl FnMut() -> Result<R>) -> Result<Duration> {
        self.device.backend().time(self.raw, &mut || work().map(drop))
    }

    /// The address of a view that must be `len` consecutive elements, unless that is none.
    fn run_of(&self, view: &RawView, len: usize) -> Result<Option<usize>> {
        view.check_on("the view", &self.device)?;
        let layout = &view.layout;
        if layout.len() != len {
            let rule = format!("the slice has {len} elements");
            return Err(Error::shape("the view", layout.shape(), rule));
        }
        if !layout.is_contiguous() {
            let rule = "a copy to or from the host needs row-major order with no gaps".to_owned();
            return Err(Error::Argument { name: "the view", value: layout.to_string(), rule });
        }
        if view.conjugate {
            let rule = "a copy to the host moves bits: conjugate with a mask first".to_owned();
            return Err(Error::Argument { name: "the view", value: "conjugated".into(), rule });
        }
        let memory = view.memory.filter(|_| len > 0);
        Ok(memory.map(|(_, base)| base + layout.offset() * view.dtype.size()))
    }

    /// # Safety
    /// The launch was planned for this device from `operands`, which are of its memory.
    pub(crate) unsafe fn launch(&self, launch: Launch, operands: &[Named]) -> Result<Plan> {
        launch.plan.check_workspace()?;
        let launch_all = || {
            launch.parts().try_for_each(|(geometry, params)| {
                let (grid, block) = ([geometry.blocks, 1, 1], [geometry.threads, 1, 1]);
                // SAFETY: the planner paired these parameters with this kernel, which it found loaded.
                unsafe {
                    self.device.backend().launch(self.raw, geometry.kernel, grid, block, params)
                }
            })
        };
        if !launch.plan.is_empty() {
            self.submit(operands.iter().map(|&(_, view)| view), launch_all)?;
        }
        Ok(launch.plan)
    }

    /// Runs `work`, which puts uses of `views` on this stream, in order with their other uses.
    pub(crate) fn submit<'a>(
        &self,
        views: impl IntoIterator<Item = &'a RawView<'a>>,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let uses: SmallVec<[_; MAX_OPERANDS]> =
            views.into_iter().filter_map(|view| Some((view.history, view.access()?))).collect();
        if self.device.backend().is_synchronous() {
            let _claim = Claim::new(uses.iter().map(|(_, access)| access))?;
            return work();
        }
        let of_buffers = || uses.iter().filter_map(|(history, access)| history.zip(Some(access)));
        of_buffers().try_for_each(|(history, access)| history.order(self.timeline(), access))?;
        let outcome = work();
        // After a failure too, as the first of several launches may be running.
        of_buffers().for_each(|(history, access)| history.add(self.timeline(), access.clone()));
        outcome
    }

    /// The same for a copy to or from the host, which waits for the stream.
    fn copy(&self, view: &RawView, copy: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(access) = view.access() else { return Ok(()) };
        if self.device.backend().is_synchronous() {
            return self.submit([view], copy);
        }
        // It will have finished when this returns, so the history need not keep it.
        view.history.map_or(Ok(()), |history| history.order(self.timeline(), &access))?;
        self.drain(copy)
    }

    /// Runs `wait`, which returns when this stream's work has finished.
    fn drain(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        match self.timeline.get() {
            Some(timeline) => timeline.drain(wait),
            None => wait(),
        }
    }

    pub(super) fn timeline(&self) -> &Arc<Timeline> {
        self.timeline.get_or_init(|| Arc::new(Timeline::new(&self.device, self.raw)))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Only a buffer or an event can ask about this stream's work later.
        if let Some(timeline) = self.timeline.get().filter(|it| Arc::strong_count(it) > 1) {
            timeline.close(self.owned);
        }
        if self.owned {
            // SAFETY: this owns the stream.
            unsafe { self.device.backend().destroy_stream(self.raw) }
        }
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream(on {})", self.device)
    }
}
