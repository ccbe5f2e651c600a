//! Calls keep no memory. It has a program to itself, so that no other test allocates meanwhile.

use std::alloc::System;

use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use trihip::{Device, Result, Triangle, matmul, solve_triangular, triu};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[test]
fn a_hundred_thousand_calls_leak_nothing() -> Result<()> {
    let stream = &Device::best()?.stream()?;
    let (input, mut output) = (stream.upload(&[1.0f32; 4])?, stream.zeros::<f32>(4)?);
    let (a, mut x) = (input.view([2, 2])?, output.view_mut([2, 2])?);
    let mut calls = |count: usize| {
        for _ in 0..count / 4 {
            triu(a.clone(), x.reborrow()).run(stream)?;
            matmul(a.clone(), a.clone(), x.reborrow()).run(stream)?;
            solve_triangular(Triangle::lower(), a.clone(), a.clone(), x.reborrow()).run(stream)?;
            assert!(triu(a.clone().narrow(0, 0..1)?, x.reborrow()).run(stream).is_err());
        }
        stream.synchronize()
    };
    calls(1000)?;
    let region = Region::new(ALLOCATOR);
    calls(100_000)?;
    let change = region.change();
    // The host's thread pool holds a few blocks of its queue at any time.
    assert!(change.bytes_allocated < change.bytes_deallocated + 8192, "{change:?}");
    Ok(())
}
