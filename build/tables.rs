// The crate's own kernel tables, under the same paths, for build.rs and the tests that audit its
// work. The library uses more of these files than they do.

#[allow(dead_code)]
#[path = "../src/types"]
mod types {
    pub(crate) mod dtype;
    pub(crate) mod family;
}

#[allow(dead_code)]
#[path = "../src/kernels/mod.rs"]
mod kernels;
