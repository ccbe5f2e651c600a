//! Memory that an operation has no need of is not touched. The host runs the kernels with those
//! pages protected, so a stray access kills the test.

use std::ffi::c_int;
use std::ops::Range;

use crate::{Buffer, Device, Layout, Result, Stream, Triangle, tril_in_place, triu, trmm};

const SIDE: usize = 150;
/// Room for a whole page of 64 KiB on each side of the middle.
const WIDTH: usize = 1 << 17;
/// Diagonals beyond this count as far from the main one: it is more than a tile.
const NEAR: usize = 600;

/// A wide matrix, in which some columns of each row are protected until it is dropped.
struct Guarded {
    buffer: Buffer<f32>,
    pages: Vec<Range<usize>>,
}

impl Guarded {
    fn new(stream: &Stream, columns: impl Fn(usize) -> Range<usize>) -> Result<Self> {
        // SAFETY: sysconf only reads a setting.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let buffer = stream.zeros::<f32>(SIDE * WIDTH)?;
        let base = buffer.view([0])?.raw.memory.unwrap().1;
        let whole_pages = |row| {
            let [start, end] =
                [columns(row).start, columns(row).end].map(|c| base + 4 * (row * WIDTH + c));
            start.next_multiple_of(page)..end / page * page
        };
        let guarded = Self { pages: (0..SIDE).map(whole_pages).collect(), buffer };
        assert!(guarded.pages.iter().all(|pages| !pages.is_empty()));
        guarded.protect(libc::PROT_NONE);
        Ok(guarded)
    }

    fn protect(&self, access: c_int) {
        for pages in &self.pages {
            // SAFETY: the pages lie wholly inside the buffer.
            assert_eq!(unsafe { libc::mprotect(pages.start as _, pages.len(), access) }, 0);
        }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        self.protect(libc::PROT_READ | libc::PROT_WRITE);
    }
}

#[test]
fn masks_leave_alone_what_is_far_from_the_diagonal() -> Result<()> {
    let device = Device::host()?;
    let stream = device.stream()?;
    let (shape, middle) = ([SIDE, WIDTH], WIDTH / 2);
    let left = |row| 0..middle + row - NEAR;

    let (input, mut output) = (Guarded::new(&stream, left)?, stream.zeros(SIDE * shape[1])?);
    let mut ran = Vec::new();
    for layout in [Layout::row_major(shape)?, Layout::column_major(shape)?] {
        for name in triu(input.buffer.view(shape)?, output.view_mut(&layout)?).kernels(&device)? {
            let mask = triu(input.buffer.view(shape)?, output.view_mut(&layout)?);
            ran.push(mask.diagonal(middle as i64).kernel(name).run(&stream)?.kernel());
        }
    }

    let mut kept = Guarded::new(&stream, left)?;
    for name in tril_in_place(kept.buffer.view_mut(shape)?).kernels(&device)? {
        let mask = tril_in_place(kept.buffer.view_mut(shape)?).diagonal(middle as i64 - 1);
        ran.push(mask.kernel(name).run(&stream)?.kernel());
    }
    let mut all = device.kernels().into_iter().filter(|name| name.starts_with("mask_32bit"));
    assert!(all.all(|name| ran.contains(&name)), "{ran:?}");
    Ok(())
}

#[test]
fn a_triangular_factors_dead_tiles_are_not_read() -> Result<()> {
    let stream = Device::host()?.stream()?;
    let k = WIDTH;
    let a = Guarded::new(&stream, |row| row + NEAR..k)?;
    let (b, mut c) = (stream.zeros::<f32>(k * 8)?, stream.zeros::<f32>(SIDE * 8)?);
    let (a, b, mut c) = (a.buffer.view([SIDE, k])?, b.view([k, 8])?, c.view_mut([SIDE, 8])?);
    let names =
        trmm(Triangle::lower(), a.clone(), b.clone(), c.reborrow()).kernels(stream.device())?;
    assert!(names.len() > 2);
    for name in names {
        trmm(Triangle::lower(), a.clone(), b.clone(), c.reborrow()).kernel(name).run(&stream)?;
    }
    Ok(())
}
