//! The kernels of hip/matmul/thin.

use super::MATRIX_UNIT;
use super::inputs::{BYTES, FLOAT8, FLOAT16, INTS, Inputs, LONGS, SHORTS, name_of};
use crate::kernels::kernel::{EVERYWHERE, NVIDIA};
use crate::kernels::{Body, Entry, Group, Kernel, Source, Takes, abi};
use crate::types::dtype::DType::*;
use crate::types::family::Family::{self, Cdna2, Cdna3, Cdna4, Rdna3, Rdna4};

const THREADS: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Thin {
    /// A thread's rows and columns of C.
    pub share: [u32; 2],
    /// The values of k that it takes from each k-tile.
    pub depth: u32,
    /// The blocks that fit on an NVIDIA unit, for which the compiler must leave registers.
    pub resident: u32,
    /// With one, a whole wave works as a thread otherwise does, and the numbers above are the wave's.
    pub atom: Option<WaveAtom>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WaveAtom {
    /// Its class in hip/arch, with `T` for the element type.
    class: &'static str,
    header: &'static str,
    pub lanes: u32,
    /// The side of its square, and so the lanes that a wave has along the rows and the columns.
    pub side: u32,
    /// The bytes of k that a wave takes from a row with one load in each lane.
    pub piece_bytes: u32,
}

const MMA_PAIR: WaveAtom =
    WaveAtom { class: "MmaPair<T>", header: "mma_pair", lanes: 32, side: 8, piece_bytes: 64 };
const MMA: WaveAtom = WaveAtom { class: "Mma<T>", header: "mma", ..MMA_PAIR };
const MFMA: WaveAtom =
    WaveAtom { class: "Mfma8<T, 16>", header: "mfma", lanes: 64, side: 16, piece_bytes: 64 };
const COMPLEX_MFMA: WaveAtom = WaveAtom { class: "ComplexMfma<T>", ..MFMA };
const WMMA11: WaveAtom =
    WaveAtom { class: "Wmma11<T>", header: "wmma", lanes: 32, side: 16, piece_bytes: 16 };
const WMMA12: WaveAtom = WaveAtom { class: "Wmma12<T>", piece_bytes: 32, ..WMMA11 };

impl Takes for Thin {
    type Params = abi::ThinParams;
}

const fn thin([rows, columns, depth]: [u32; 3], resident: u32) -> Thin {
    Thin { share: [rows, columns], depth, resident, atom: None }
}

const fn waves(atom: WaveAtom, shape: [u32; 3], resident: u32) -> Thin {
    Thin { atom: Some(atom), ..thin(shape, resident) }
}

/// A row has the rows, the columns and the k of a share, and then the resident blocks. NVIDIA's are
/// those that won some of 1,300 random products on an H200, at the most blocks that spill nothing in
/// the mainloop. AMD's waves are assumed: they keep as many bytes in flight.
#[rustfmt::skip]
const TABLE: &[(&[Inputs], &[Family], &[Thin])] = &[
    (&[FLOAT16], EVERYWHERE, &[thin([1, 4, 4], 4), thin([8, 4, 4], 2)]),
    (&[&[F32]], EVERYWHERE, &[thin([1, 4, 8], 3), thin([4, 4, 4], 3), thin([8, 4, 4], 2)]),
    (&[&[F64], &[Complex64]], EVERYWHERE, &[thin([1, 4, 4], 3), thin([4, 4, 2], 2)]),
    (&[&[Complex128]], EVERYWHERE, &[thin([2, 4, 2], 2)]),
    (&[BYTES], EVERYWHERE, &[thin([1, 4, 4], 4), thin([4, 4, 4], 2)]),
    (&[FLOAT8, SHORTS, INTS], EVERYWHERE, &[thin([1, 4, 4], 3)]),
    (&[LONGS], EVERYWHERE, &[thin([1, 4, 2], 3)]),
    (&[FLOAT16], NVIDIA, &[waves(MMA_PAIR, [8, 64, 32], 2), waves(MMA_PAIR, [8, 32, 64], 2), waves(MMA_PAIR, [32, 32, 32], 2)]),
    (&[&[F64]], NVIDIA, &[waves(MMA_PAIR, [16, 32, 16], 2), waves(MMA_PAIR, [8, 32, 16], 2)]),
    (&[&[Complex128]], NVIDIA, &[waves(MMA, [16, 16, 8], 2), waves(MMA, [8, 32, 8], 2)]),
    (&[FLOAT16], &[Cdna2, Cdna3, Cdna4], &[waves(MFMA, [16, 64, 64], 2), waves(MFMA, [32, 64, 32], 2)]),
    (&[&[F64]], &[Cdna2, Cdna3, Cdna4], &[waves(MFMA, [16, 32, 16], 2)]),
    (&[&[Complex128]], &[Cdna2, Cdna3, Cdna4], &[waves(COMPLEX_MFMA, [16, 32, 8], 2)]),
    (&[FLOAT16], &[Rdna3], &[waves(WMMA11, [16, 64, 16], 2)]),
    (&[FLOAT16], &[Rdna4], &[waves(WMMA12, [16, 64, 32], 2)]),
];

pub(in crate::kernels) fn table() -> Vec<Kernel> {
    let mut all = Vec::new();
    for &(sets, families, variants) in TABLE {
        for &inputs in sets {
            all.extend(variants.iter().map(|own| Kernel { families, ..own.kernel(inputs) }));
        }
    }
    all
}

impl Thin {
    fn kernel(self, inputs: Inputs) -> Kernel {
        let Self { share: [rows, columns], depth, atom, .. } = self;
        let (method, unit) = match atom {
            None => (String::new(), "thin".to_owned()),
            Some(atom) => {
                let class = atom.class.split('<').next().unwrap_or_default();
                (format!("{}_", class.to_lowercase()), format!("thin{MATRIX_UNIT}"))
            }
        };
        let name = format!("matmul_{}_thin_{method}{rows}x{columns}x{depth}", name_of(inputs));
        let kernel = Kernel::taking(inputs, Group::Thin, Body::Thin(self), name, &unit);
        let sum_bytes = inputs[0].size().max(4) as u32;
        Kernel {
            threads: THREADS,
            shared_bytes: self.workers() * rows * columns * sum_bytes,
            lanes: atom.map_or(kernel.lanes, |atom| atom.lanes),
            ..kernel
        }
    }

    /// The threads that have one share between them.
    pub(crate) fn team(self) -> u32 {
        self.atom.map_or(1, |atom| atom.lanes)
    }

    /// The shares that a block has.
    pub(crate) fn workers(self) -> u32 {
        THREADS >> self.team().ilog2()
    }

    pub(in crate::kernels) fn source(self, kernel: &Kernel) -> Source {
        let Self { share: [rows, columns], depth, resident, atom } = self;
        let (input, Kernel { threads, shared_bytes, .. }) = (kernel.input_type(), kernel);
        let entry = Entry::Block { blocks: resident, waves: 1 };
        let Some(WaveAtom { class, header, side, piece_bytes, .. }) = atom else {
            let function = format!(
                "matmul_thin<{input}, {rows}, {columns}, {depth}, {threads}, {shared_bytes}>"
            );
            return Source::new::<Self>("matmul/thin/by_threads", entry, function);
        };
        let formats = if input == "Float16" { ["BF16", "F16"] } else { [input.as_str(); 2] };
        let atoms = formats.map(|format| class.replace('T', format)).join(", ");
        let (down, across) = (rows / side, columns / side);
        let pieces = depth * kernel.group.element_size() / piece_bytes;
        let function = format!(
            "ByWaves<{input}, {atoms}, {down}, {across}, {pieces}>::run<{threads}, {shared_bytes}>"
        );
        let mut source = Source::new::<Self>("matmul/thin/by_waves", entry, function);
        source.headers.push(format!("arch/{header}"));
        source
    }
}
