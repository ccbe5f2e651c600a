//! All that is particular to one of candle's devices. candle has no released ROCm device: when it
//! has, each `match` here gains an arm like CUDA's, with `Location::Rocm`.

use std::ffi::c_void;

use candle_core::backend::BackendDevice;
use candle_core::cpu_backend::CpuDevice;
#[cfg(feature = "cuda")]
use candle_core::cuda::{
    CudaStorageSlice,
    cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, SyncOnDrop},
};
use candle_core::{CpuStorage, DType, Device, DeviceLocation, Result, Shape, Storage, bail};
use trihip::dynamic::Location;

/// Where a call's work goes.
pub(crate) enum Queue {
    Cpu,
    #[cfg(feature = "cuda")]
    Cuda(candle_core::CudaDevice, std::sync::Arc<CudaStream>),
}

/// A storage's elements, lent to the work that is queued before this is dropped.
pub(crate) struct Lent<'a> {
    pub first: *mut c_void,
    pub len: usize,
    /// It records the event by which candle's other streams wait for that work.
    #[cfg(feature = "cuda")]
    _event: Option<SyncOnDrop<'a>>,
    _storage: std::marker::PhantomData<&'a Storage>,
}

/// Evaluates `$body` on the elements, whichever of the types that trihip has they are of.
macro_rules! with_elements {
    ($Storage:ident, $storage:expr, $elements:ident => $body:expr) => {
        with_elements!([U8 U32 I16 I32 I64 BF16 F16 F32 F64 F8E4M3], $Storage, $storage, $elements => $body)
    };
    ([$($Type:ident)*], $Storage:ident, $storage:expr, $elements:ident => $body:expr) => {
        match $storage {
            $($Storage::$Type($elements) => $body,)*
            _ => bail!("trihip does not support this storage's type"),
        }
    };
}

impl Queue {
    pub(crate) fn of(name: &str, device: &Device) -> Result<(Self, Location)> {
        match (device, device.location()) {
            (Device::Cpu, _) => Ok((Self::Cpu, Location::Host)),
            #[cfg(feature = "cuda")]
            (Device::Cuda(cuda), DeviceLocation::Cuda { gpu_id }) => {
                Ok((Self::Cuda(cuda.clone(), cuda.cuda_stream()), Location::Cuda(gpu_id)))
            }
            (_, DeviceLocation::Cuda { .. }) => {
                bail!(
                    "{name} is on a CUDA device, but trihip-candle was built without its `cuda` feature"
                )
            }
            (_, other) => {
                bail!("{name} is on {other:?}, but it must be on the CPU or a CUDA device")
            }
        }
    }

    /// It is in the primary context, and lasts as long as this does.
    pub(crate) fn stream(&self) -> *mut c_void {
        match self {
            Self::Cpu => std::ptr::null_mut(),
            #[cfg(feature = "cuda")]
            Self::Cuda(_, stream) => stream.cu_stream().cast(),
        }
    }

    /// The elements may hold anything. candle frees them in the stream's order.
    pub(crate) fn allocate(&self, shape: &Shape, dtype: DType) -> Result<Storage> {
        match self {
            Self::Cpu => CpuDevice.zeros_impl(shape, dtype).map(Storage::Cpu),
            #[cfg(feature = "cuda")]
            Self::Cuda(device, _) => {
                // SAFETY: any bits are a valid element, and only the device reads them.
                unsafe { device.alloc_uninit(shape, dtype) }.map(Storage::Cuda)
            }
        }
    }

    pub(crate) fn read<'a>(&'a self, storage: &'a Storage) -> Result<Lent<'a>> {
        Ok(match (self, storage) {
            (Self::Cpu, Storage::Cpu(cpu)) => {
                with_elements!(CpuStorage, cpu, all => Lent::new(all.as_ptr().cast_mut().cast(), all.len()))
            }
            #[cfg(feature = "cuda")]
            (Self::Cuda(_, stream), Storage::Cuda(cuda)) => {
                with_elements!(CudaStorageSlice, &cuda.slice, all => Lent::cuda(all.len(), all.device_ptr(stream)))
            }
            _ => bail!("a tensor's storage is not on its device"),
        })
    }

    pub(crate) fn write<'a>(&'a self, storage: &'a mut Storage) -> Result<Lent<'a>> {
        Ok(match (self, storage) {
            (Self::Cpu, Storage::Cpu(cpu)) => {
                with_elements!(CpuStorage, cpu, all => Lent::new(all.as_mut_ptr().cast(), all.len()))
            }
            #[cfg(feature = "cuda")]
            (Self::Cuda(_, stream), Storage::Cuda(cuda)) => {
                with_elements!(CudaStorageSlice, &mut cuda.slice, all => Lent::cuda(all.len(), all.device_ptr_mut(stream)))
            }
            _ => bail!("a tensor's storage is not on its device"),
        })
    }
}

impl<'a> Lent<'a> {
    fn new(first: *mut c_void, len: usize) -> Self {
        Self {
            first,
            len,
            #[cfg(feature = "cuda")]
            _event: None,
            _storage: std::marker::PhantomData,
        }
    }

    #[cfg(feature = "cuda")]
    fn cuda(len: usize, (address, event): (u64, SyncOnDrop<'a>)) -> Self {
        Self {
            _event: Some(event),
            ..Self::new(std::ptr::with_exposed_provenance_mut(address as usize), len)
        }
    }
}

/// The forward pass of a `CustomOp3`, which has a method for each device. Each gives up the storage
/// that `self.take()` has ready.
macro_rules! forward_methods {
    () => {
        crate::device::forward_methods!(cpu_fwd: Cpu(candle_core::CpuStorage), cuda_fwd: Cuda(candle_core::CudaStorage));
    };
    ($($method:ident: $Device:ident($Own:ty)),*) => {$(
        fn $method(
            &self,
            _: &$Own,
            _: &candle_core::Layout,
            _: &$Own,
            _: &candle_core::Layout,
            _: &$Own,
            _: &candle_core::Layout,
        ) -> candle_core::Result<($Own, candle_core::Shape)> {
            match self.take() {
                Some((candle_core::Storage::$Device(own), shape)) => Ok((own, shape)),
                _ => candle_core::bail!("an operation of trihip cannot be applied again"),
            }
        }
    )*};
}

pub(crate) use forward_methods;
