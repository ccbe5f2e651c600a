//! How a kernel is written in C++. build/source.rs turns these into files.
#![allow(dead_code)] // Only build.rs reads them.

use super::Takes;

pub(crate) struct Source {
    /// Under hip/, without `.hpp`.
    pub headers: Vec<String>,
    /// The struct in hip/abi.
    pub params: &'static str,
    pub entry: Entry,
    /// The function that the entry point calls.
    pub function: String,
}

/// Which of the entry-point macros in hip/arch declares it.
pub(crate) enum Entry {
    /// Independent threads.
    Threads,
    /// The same with no launch bound, as a user's kernel might be.
    Unbounded,
    /// A block that shares memory. The compiler must leave registers for `blocks` on an NVIDIA unit,
    /// and for `waves` on an AMD SIMD.
    Block { blocks: u32, waves: u32 },
    /// A block that also takes tensor maps.
    Tma { blocks: u32 },
}

impl Source {
    pub(super) fn new<V: Takes>(header: &str, entry: Entry, function: String) -> Self {
        // bindgen keeps the structs' names.
        let path = std::any::type_name::<V::Params>();
        let params = path.rsplit("::").next().unwrap_or(path);
        Self { headers: vec![header.to_owned()], params, entry, function }
    }
}
