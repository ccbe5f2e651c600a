//! Queues of device work, and copies to and from the host.

use std::ffi::c_void;
use std::fmt;
use std::time::Duration;

use crate::backend::RawStream;
use crate::plan::{Launch, Plan};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::view::{RawView, View, ViewMut};
use crate::types::dtype::DType;
use crate::types::element::Element;
use crate::types::error::{Error, Result};

/// A queue of work on one device. Operations return at once and run in order; copies wait.
///
/// Work on different streams is not ordered: [`synchronize`](Self::synchronize) before another
/// stream uses a result.
pub struct Stream {
    device: Device,
    pub(crate) raw: RawStream,
    owned: bool,
}

impl Device {
    /// A new stream, independent of the default one.
    pub fn stream(&self) -> Result<Stream> {
        Ok(Stream { device: self.clone(), raw: self.backend().create_stream()?, owned: true })
    }

    /// Another library's `hipStream_t` or `CUstream`. Null is the default stream. Dropping the result
    /// leaves the stream alone. The host ignores the handle.
    ///
    /// # Safety
    /// The stream is this device's, on NVIDIA in its primary context, and outlives the result.
    pub unsafe fn borrow_stream(&self, raw: *mut c_void) -> Stream {
        Stream { device: self.clone(), raw: RawStream(raw.expose_provenance()), owned: false }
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
        self.device.backend().synchronize(self.raw)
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
        // SAFETY: the view is as many consecutive elements of this device's memory.
        unsafe { self.device.backend().write(self.raw, address, bytemuck::cast_slice(values)) }
    }

    /// Copies a row-major view with no gaps into `values`.
    pub fn read<T: Element>(&self, view: View<'_, T>, values: &mut [T]) -> Result<()> {
        let Some(address) = self.run_of(&view.raw, values.len())? else { return Ok(()) };
        let (start, bytes) = (values.as_mut_ptr().cast::<u8>(), size_of_val(values));
        // SAFETY: elements have no padding, and all but bool, mended below, take any bits.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start, bytes) };
        // SAFETY: the view is as many consecutive elements of this device's memory.
        let outcome = unsafe { self.device.backend().read(self.raw, bytes, address) };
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
    /// The launch was planned for this device, from views of its memory that are still borrowed.
    pub(crate) unsafe fn launch(&self, launch: Launch) -> Result<Plan> {
        for (geometry, params) in launch.parts() {
            let (grid, block) = ([geometry.blocks, 1, 1], [geometry.threads, 1, 1]);
            // SAFETY: the planner paired these parameters with this kernel, which it found loaded.
            unsafe {
                self.device.backend().launch(self.raw, geometry.kernel, grid, block, params)?
            };
        }
        Ok(launch.plan)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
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
