//! The variants of the staged pipeline, hip/matmul/staged.hpp.

use super::{Inputs, MatmulVariant, name_of};
use crate::kernels::{Entry, Kernel, Source};
use crate::types::family::Family;

/// Ends the name of a unit of kernels for the matrix cores.
pub(crate) const MATRIX_UNIT: &str = "_matrix";

/// How the name of a unit of ping-pong kernels starts.
pub(crate) const PING_PONG_UNIT: &str = "pingpong_";

/// Whether A, and whether B, is k-major.
const ORDERS: [[bool; 2]; 4] = [[true, false], [true, true], [false, false], [false, true]];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Staged {
    pub atom: Atom,
    pub tile: Tile,
    /// Of A and of B, whether k is the contiguous axis. `None` serves every storage order.
    pub k_major: Option<[bool; 2]>,
}

/// One wave-wide multiplication: a C++ template of the element type, in hip/arch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Atom {
    pub name: &'static str,
    pub header: &'static str,
    pub lanes: u32,
    pub matrix_cores: bool,
}

/// How the k-tiles of a staged kernel get to its atoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mainloop {
    /// All waves alike, through registers into two buffers: hip/matmul/double_buffered.hpp.
    DoubleBuffered,
    /// The same, an element at a time, into a type of twice the size: hip/matmul/widening.hpp.
    Widening,
    /// Two groups of waves in turn, through registers into one buffer: hip/matmul/pingpong.
    PingPong,
    /// The same, with direct-to-LDS loads into a ring of buffers.
    PingPongDirect { buffers: u32 },
}

impl Mainloop {
    pub(crate) fn buffers(self) -> u32 {
        match self {
            Self::DoubleBuffered | Self::Widening => 2,
            Self::PingPong => 1,
            Self::PingPongDirect { buffers } => buffers,
        }
    }

    pub(crate) fn is_ping_pong(self) -> bool {
        matches!(self, Self::PingPong | Self::PingPongDirect { .. })
    }

    pub(crate) fn loads_direct(self) -> bool {
        matches!(self, Self::PingPongDirect { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tile {
    pub rows: u32,
    pub columns: u32,
    /// Bytes of k in one k-tile, as they are stored.
    pub k_tile_bytes: u32,
    /// Down and across.
    pub waves: [u32; 2],
    /// Blocks that must fit in one compute unit's registers.
    pub resident: u32,
    /// It loads a chunk an element at a time, which NVIDIA can do at any alignment.
    pub by_elements: bool,
    pub mainloop: Mainloop,
}

impl Tile {
    pub(super) const fn by_elements(self) -> Self {
        Self { by_elements: true, ..self }
    }
    pub(super) const fn new(
        size: [u32; 2],
        k_tile_bytes: u32,
        waves: [u32; 2],
        resident: u32,
    ) -> Self {
        let ([rows, columns], mainloop) = (size, Mainloop::DoubleBuffered);
        Self { rows, columns, k_tile_bytes, waves, resident, by_elements: false, mainloop }
    }
    pub(super) const fn ping_pong(size: [u32; 2], waves: [u32; 2]) -> Self {
        Self { mainloop: Mainloop::PingPong, ..Self::new(size, 128, waves, 1) }
    }
    /// Takes a tile as it lies in shared memory.
    pub(super) const fn widening(self) -> Self {
        Self {
            mainloop: Mainloop::Widening,
            k_tile_bytes: self.k_tile_bytes / 2,
            ..self.by_elements()
        }
    }
    pub(super) const fn direct(self, buffers: u32) -> Self {
        Self { mainloop: Mainloop::PingPongDirect { buffers }, ..self }
    }

    /// The bytes of a row in shared memory.
    fn row_bytes(&self) -> u32 {
        self.k_tile_bytes << u32::from(self.mainloop == Mainloop::Widening)
    }

    /// The rows of A and of B in a buffer. A ping-pong loader takes 64 at a time.
    pub(crate) fn panel_rows(&self) -> [u32; 2] {
        let unit = if self.mainloop.is_ping_pong() { 64 } else { 1 };
        [self.rows, self.columns].map(|rows| rows.next_multiple_of(unit))
    }
}

impl Staged {
    pub(super) fn kernels(
        atom: Atom,
        tile: Tile,
        inputs: Inputs,
        families: &'static [Family],
    ) -> Vec<Kernel> {
        // One kernel for all four storage orders is smaller and compiles sooner. On NVIDIA it spills,
        // and without matrix cores its registers cost waves.
        let shared = atom.matrix_cores && !families.iter().any(|family| family.is_nvidia())
            || tile.mainloop == Mainloop::Widening;
        let orders: &[_] = if shared { &[None] } else { &ORDERS.map(Some) };
        let kernel = |&k_major| Kernel { families, ..Self { atom, tile, k_major }.kernel(inputs) };
        orders.iter().map(kernel).collect()
    }

    fn kernel(self, inputs: Inputs) -> Kernel {
        let Self { atom, tile, k_major } = self;
        let depth = tile.k_tile_bytes / inputs[0].size() as u32;
        let shape = format!("{}_{}x{}x{depth}", atom.name.to_lowercase(), tile.rows, tile.columns);
        // Whether A, and then B, is stored by rows or by columns.
        let order = k_major.map_or(String::new(), |[a, b]| {
            format!("_{}{}", if a { 'r' } else { 'c' }, if b { 'c' } else { 'r' })
        });
        let (method, unit) = match tile.mainloop {
            Mainloop::PingPong => ("_pingpong", PING_PONG_UNIT),
            Mainloop::PingPongDirect { .. } => ("_pingpong_lds", PING_PONG_UNIT),
            Mainloop::Widening => ("_widening", "widening_"),
            Mainloop::DoubleBuffered => (if tile.by_elements { "_unaligned" } else { "" }, ""),
        };
        // The host builds those that it must emulate in another way: see build/host.rs.
        let cores = if atom.matrix_cores { MATRIX_UNIT } else { "" };
        let (method, unit) =
            (format!("{shape}{order}{method}"), format!("{unit}{}{cores}", name_of(inputs)));
        let [a_rows, b_rows] = tile.panel_rows();
        Kernel {
            threads: tile.waves[0] * tile.waves[1] * atom.lanes,
            shared_bytes: tile.mainloop.buffers() * (a_rows + b_rows) * tile.row_bytes(),
            lanes: atom.lanes,
            ..MatmulVariant::Staged(self).named(inputs, &method, &unit)
        }
    }

    /// The C++ classes of its mainloops: one for each storage order that it serves.
    pub(crate) fn mainloop_classes(self, kernel: &Kernel) -> Vec<String> {
        let Self { atom: Atom { name: atom, .. }, tile, k_major } = self;
        let Tile { rows, columns, waves: [down, across], by_elements, .. } = tile;
        let (input, buffers) = (kernel.input_type(), tile.mainloop.buffers());
        let double_buffered = |input: &str, [a, b]: [bool; 2]| {
            let shape = format!("{atom}<{input}>, {rows}, {columns}, {}", tile.row_bytes());
            format!("DoubleBufferedMainloop<{shape}, {down}, {across}, {a}, {b}, {by_elements}>")
        };
        if tile.mainloop == Mainloop::Widening {
            let wide = double_buffered(if input == "Float8" { "BF16" } else { "I32" }, [true; 2]);
            return vec![format!("WideningMainloop<{input}, {wide}>")];
        }
        let class = |[a, b]: [bool; 2]| {
            if tile.mainloop.is_ping_pong() {
                let loader = if tile.mainloop.loads_direct() { "Direct" } else { "Register" };
                let shape = format!("{atom}<{input}, 16>, {rows}, {columns}, {down}, {across}");
                format!("PingPong<Timetable<{shape}, {buffers}>, {loader}Loader, {a}, {b}>")
            } else {
                double_buffered(&input, [a, b])
            }
        };
        let served = ORDERS.into_iter().filter(|&order| k_major.is_none_or(|own| own == order));
        served.map(class).collect()
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        let (Kernel { threads, shared_bytes, .. }, tile) = (kernel, self.tile);
        let mainloops = self.mainloop_classes(kernel).join(", ");
        let function = format!("Staged<{mainloops}>::run<{threads}, {shared_bytes}>");
        // A compute unit has four SIMDs.
        let waves = (tile.waves[0] * tile.waves[1] * tile.resident).div_ceil(4);
        let entry = Entry::Block { blocks: tile.resident, waves };
        let mut source = Source::new::<MatmulVariant>("matmul/staged", entry, function);
        let mainloop: &[_] = match tile.mainloop {
            Mainloop::DoubleBuffered => &["double_buffered"],
            Mainloop::Widening => &["widening"],
            Mainloop::PingPong => &["pingpong/mainloop", "pingpong/register_loader"],
            Mainloop::PingPongDirect { .. } => &["pingpong/mainloop", "pingpong/direct_loader"],
        };
        source.headers.extend(mainloop.iter().map(|name| format!("matmul/{name}")));
        source.headers.push(format!("arch/{}", self.atom.header));
        source
    }
}
