//! Finding and opening devices.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use crate::backend::{self, Backend, Opened};
use crate::kernels::kernels;
use crate::plan::matmul::Decisions;
use crate::plan::{Limits, Target, Terms};
use crate::types::error::{Error, Result};

/// A GPU, or the CPU running the same kernels. Clones, and later opens of it, are the same device.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    id: String,
    opened: Opened,
    /// A plan takes its own reference, so it sees one tuning throughout.
    tuning: RwLock<Option<Arc<[Terms]>>>,
    decisions: Decisions,
}

/// Kernels are loaded once for each device.
static OPEN: Mutex<Vec<Device>> = Mutex::new(Vec::new());

impl Device {
    /// The first AMD GPU, else the first NVIDIA GPU, else the host, among the features built in.
    /// A GPU that is present but cannot be used is an error, not a reason to go on to the next.
    pub fn best() -> Result<Self> {
        let first = Self::ids()?.into_iter().next();
        let default = if cfg!(feature = "cuda") { "cuda:0" } else { "rocm:0" };
        Self::open(first.as_deref().unwrap_or(default))
    }

    /// What [`open`](Self::open) takes for each device present, best first.
    pub fn ids() -> Result<Vec<String>> {
        let gpus: &[(&str, usize)] = &[
            #[cfg(amd)]
            ("rocm", backend::rocm::count()?),
            #[cfg(feature = "cuda")]
            ("cuda", backend::cuda::count()?),
        ];
        let gpus = gpus.iter().flat_map(|&(kind, n)| (0..n).map(move |i| format!("{kind}:{i}")));
        Ok(gpus.chain(cfg!(feature = "host").then(|| "host".to_owned())).collect())
    }

    /// Opens `rocm:N`, `cuda:N` or `host`. `host:gfx942` is the host with that AMD architecture's
    /// limits and kernel choices, its matrix instructions emulated.
    pub fn open(id: &str) -> Result<Self> {
        let (kind, detail) = id.split_once(':').map_or((id, None), |(a, b)| (a, Some(b)));
        let ordinal = detail.map_or(Ok(0), str::parse::<usize>);
        let id = match (kind, &ordinal) {
            ("rocm" | "cuda", Ok(ordinal)) => format!("{kind}:{ordinal}"),
            ("host", _) => id.to_owned(),
            _ => {
                let rule = "it must be rocm:N, cuda:N, host or host:ARCHITECTURE";
                return Err(Error::argument("the device", id, rule));
            }
        };
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(device) = open.iter().find(|device| device.id() == id) {
            return Ok(device.clone());
        }
        let opened: Result<Opened> = match (kind, ordinal) {
            #[cfg(amd)]
            ("rocm", Ok(ordinal)) => backend::rocm::open(&id, ordinal),
            #[cfg(feature = "cuda")]
            ("cuda", Ok(ordinal)) => backend::cuda::open(&id, ordinal),
            #[cfg(feature = "host")]
            ("host", _) => backend::host::open(
                &id,
                detail.map_or_else(backend::host::limits, Limits::for_target)?,
            ),
            _ => Err(Error::unavailable(&id, format!("rebuild trihip with `--features {kind}`"))),
        };
        let device = Self::new(opened?, id);
        open.push(device.clone());
        Ok(device)
    }

    /// The CPU.
    pub fn host() -> Result<Self> {
        Self::open("host")
    }

    /// An AMD GPU, by HIP's numbering.
    pub fn rocm(ordinal: usize) -> Result<Self> {
        Self::open(&format!("rocm:{ordinal}"))
    }

    /// An NVIDIA GPU, by CUDA's numbering.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Self::open(&format!("cuda:{ordinal}"))
    }

    /// A new host device that plans within custom limits, for tests.
    #[cfg(feature = "host")]
    pub fn host_with_limits(limits: Limits) -> Result<Self> {
        let id = format!("host:{} with custom limits", limits.target());
        Ok(Self::new(backend::host::open(&id, limits)?, id))
    }

    /// The GPU architectures that this build has kernels for.
    pub fn built_targets() -> Vec<&'static str> {
        backend::images::targets()
    }

    /// Its name as [`open`](Self::open) takes it.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The product's name.
    pub fn name(&self) -> &str {
        &self.0.opened.name
    }

    /// The bytes of memory on a GPU.
    pub fn memory(&self) -> Option<u64> {
        self.0.opened.memory
    }

    /// Its architecture's limits, with what the runtime reports.
    pub fn limits(&self) -> &Limits {
        &self.0.opened.limits
    }

    /// The kernel variants that it can run. The names may change in any release.
    pub fn kernels(&self) -> Vec<&'static str> {
        let loaded = kernels().iter().zip(&self.0.opened.kernels);
        let fits = loaded.filter(|(kernel, needs)| {
            needs.is_some_and(|needs| self.target().fits(kernel, &needs))
        });
        fits.map(|(kernel, _)| kernel.name.as_str()).collect()
    }

    pub(super) fn new(opened: Opened, id: String) -> Self {
        Self(Arc::new(Inner {
            id,
            opened,
            tuning: RwLock::default(),
            decisions: Decisions::default(),
        }))
    }

    #[cfg(feature = "tuning")]
    pub(crate) fn set_tuning(&self, tuning: Option<Arc<[Terms]>>) {
        *self.0.tuning.write().unwrap_or_else(PoisonError::into_inner) = tuning;
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.opened.backend
    }

    pub(crate) fn target(&self) -> Target<'_> {
        let tuning = self.0.tuning.read().unwrap_or_else(PoisonError::into_inner).clone();
        let (loaded, memory) = (Some(&self.0.opened.kernels[..]), Some(&self.0.decisions));
        Target { limits: self.limits(), loaded, tuning, memory }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

/// Its [`id`](Self::id).
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({}, {})", self.id(), self.name())
    }
}
