//! Every kernel keeps its offsets in 64 bits: small operands lie gigabytes apart, in address space
//! that is mostly never touched, and must give what packed ones do.
#![cfg(all(feature = "host", target_os = "linux"))]

use trihip::*;

const RESERVED: usize = 64 << 30;

/// Random elements, in a mapping of their own.
struct Array {
    first: *mut f32,
    shape: Vec<usize>,
    strides: Vec<isize>,
}

impl Array {
    fn new(shape: &[usize], strides: &[isize], seed: u64) -> Self {
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping is no one else's, and the advice changes no contents.
        let first = unsafe {
            let first = libc::mmap(
                std::ptr::null_mut(),
                RESERVED,
                access,
                kind | libc::MAP_NORESERVE,
                -1,
                0,
            );
            assert_ne!(first, libc::MAP_FAILED);
            libc::madvise(first, RESERVED, libc::MADV_NOHUGEPAGE);
            first.cast()
        };
        let array = Self { first, shape: shape.to_vec(), strides: strides.to_vec() };
        let mut rng = fastrand::Rng::with_seed(seed);
        // SAFETY: `elements` stays inside the mapping.
        array.elements().for_each(|element| unsafe { element.write((rng.f32() - 0.5) / 8.0) });
        array
    }

    fn elements(&self) -> impl Iterator<Item = *mut f32> {
        (0..self.shape.iter().product()).map(|mut index: usize| {
            let mut offset = 0;
            for (size, stride) in self.shape.iter().zip(&self.strides).rev() {
                offset += index % size * *stride as usize;
                index /= size;
            }
            assert!(offset < RESERVED / size_of::<f32>());
            self.first.wrapping_add(offset)
        })
    }

    fn view<'a>(&'a self, device: &'a Device) -> View<'a, f32> {
        // SAFETY: the elements are in the mapping, and only outputs are written.
        unsafe { View::from_raw(device, self.first, &self.shape, &self.strides) }.unwrap()
    }

    fn view_mut<'a>(&'a mut self, device: &'a Device) -> ViewMut<'a, f32> {
        // SAFETY: the elements are in the mapping, which is borrowed exclusively.
        unsafe { ViewMut::from_raw(device, self.first, &self.shape, &self.strides) }.unwrap()
    }

    fn assert_near(&self, other: &Self, kernel: &str) {
        for (own, other) in self.elements().zip(other.elements()) {
            // SAFETY: `elements` stays inside the mappings, and the host's launches have finished.
            let (own, other) = unsafe { (*own, *other) };
            assert!((own - other).abs() < 1e-4, "{kernel}, {:?}: {own}, not {other}", self.strides);
        }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: this owns the mapping.
        unsafe { libc::munmap(self.first.cast(), RESERVED) };
    }
}

/// Two matrices, or with `vectors` their packed triangles. A `line_stride` of 0 packs them.
fn matrices(side: usize, line_stride: isize, vectors: bool, seed: u64) -> Array {
    let line = line_stride.max(side as isize);
    let next = line * side as isize;
    match vectors {
        true => Array::new(&[2, side * (side + 1) / 2], &[next, 1], seed),
        false => Array::new(&[2, side, side], &[next, line, 1], seed),
    }
}

/// `$packed` says which of the input and the output are vectors.
macro_rules! agrees {
    ($name:ident, $packed:expr, |$a:pat_param, $c:ident| $operation:expr) => {
        #[test]
        fn $name() -> Result<()> {
            let stream = &Device::host()?.stream()?;
            let (device, [from_vectors, to_vectors]) = (stream.device(), $packed);
            // Past 2^32 bytes in one step, across a tile, and only across the matrix.
            for (side, far) in [(3, (1 << 30) + 16), (70, (1 << 24) + 16), (200, (1 << 23) - 16)] {
                let output = |stride| matrices(side, stride, to_vectors, 2);
                let [near_input, input] =
                    [0, far].map(|stride| matrices(side, stride, from_vectors, 1));
                let mut expected = output(0);
                let ($a, $c) = (near_input.view(device), expected.view_mut(device));
                $operation.run(stream)?;

                let mut unused = output(far);
                let ($a, $c) = (input.view(device), unused.view_mut(device));
                let kernels = $operation.kernels(device)?;
                assert!(!kernels.is_empty(), "no kernel takes a side of {side}");
                for kernel in kernels {
                    let mut found = output(far);
                    let ($a, $c) = (input.view(device), found.view_mut(device));
                    $operation.kernel(kernel).run(stream)?;
                    found.assert_near(&expected, kernel);
                }
            }
            Ok(())
        }
    };
}

const NEITHER: [bool; 2] = [false; 2];
const LOWER: Triangle = Triangle::lower();

agrees!(masks, NEITHER, |a, c| triu(a, c));
agrees!(transposing_masks, NEITHER, |a, c| triu(a.transpose(), c));
agrees!(masks_in_place, NEITHER, |_, c| triu_in_place(c));
agrees!(copies, NEITHER, |a, c| copy_triangle(LOWER, a, c));
agrees!(mirrors, NEITHER, |a, c| copy_triangle(LOWER, a, c).rest(Rest::Mirror));
agrees!(packs, [false, true], |a, c| pack(LOWER, a, c).packing(Packing::Column));
agrees!(unpacks, [true, false], |a, c| unpack(LOWER, a, c));
agrees!(products, NEITHER, |a, c| trmm(LOWER, a.clone(), a, c).beta(1.0));
agrees!(mirrored_products, NEITHER, |a, c| syrk(LOWER, a.transpose(), c).rest(Rest::Mirror));
agrees!(solves, NEITHER, |a, c| solve_triangular(LOWER.unit(), a.clone(), a, c));
