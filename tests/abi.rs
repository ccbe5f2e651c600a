//! The committed Rust side of hip/abi.h is up to date.

#[test]
#[cfg_attr(not(feature = "bindgen"), ignore = "needs the feature `bindgen`, and libclang")]
fn bindings_match_the_header() {
    let fresh = concat!(env!("OUT_DIR"), "/abi.rs");
    let current = std::fs::read_to_string(fresh).unwrap() == include_str!("../src/kernels/abi.rs");
    assert!(current, "src/kernels/abi.rs is stale: copy {fresh} over it");
}
