//! What a kernel variant is. build.rs includes this module, so it uses only `std`.

mod table;

use std::sync::{LazyLock, OnceLock};

use table::*;
#[allow(unused_imports)] // build.rs does not need them.
pub(crate) use table::{PRODUCT_TYPES, SOLVE_TYPES};

use crate::dtype::DType;
use crate::family::Family;

/// Bytes in the widest memory access.
pub(crate) const CHUNK_BYTES: u32 = 16;
/// Threads that take consecutive chunks in the flat mask kernel, and consecutive indices.
pub(crate) const FLAT_LANES: u32 = 64;
/// The largest system that one launch solves.
pub(crate) const SOLVE_SIDE: u32 = 128;
const BLOCK_THREADS: u32 = 256;
const PAIRED: &str = "_paired";
/// Every `k_major` of a staged kernel.
const ORDERS: [[bool; 2]; 4] = [[true, false], [true, true], [false, false], [false, true]];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MaskBody {
    Rows { chunks: u32 },
    InPlace { chunks: u32 },
    Flat { chunks: u32, gathers: bool },
    Strided { elements: u32 },
    Transpose { tile: u32, chunks: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CopyBody {
    Elements,
    Lines { chunks: u32 },
    Tiles { tile: u32, threads: u32 },
}

/// A variant of hip/solve/teams.hpp: a team holds `rows` rows, and each lane `per_lane` columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Teams {
    pub rows: u32,
    pub per_lane: u32,
}

impl Teams {
    pub(crate) fn columns(self) -> u32 {
        2 * self.rows * self.per_lane
    }

    /// In a block.
    pub(crate) fn count(self) -> u32 {
        SOLVE_SIDE / self.rows
    }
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
    /// All waves alike, through registers into two buffers: hip/matmul/steps.hpp.
    DoubleBuffered,
    /// Two groups of waves in turn, through registers into one buffer: hip/matmul/pingpong.
    PingPong,
    /// The same, with direct-to-LDS loads into a ring of buffers.
    PingPongDirect { buffers: u32 },
}

impl Mainloop {
    pub(crate) fn buffers(self) -> u32 {
        match self {
            Self::DoubleBuffered => 2,
            Self::PingPong => 1,
            Self::PingPongDirect { buffers } => buffers,
        }
    }

    pub(crate) fn is_ping_pong(self) -> bool {
        self != Self::DoubleBuffered
    }

    pub(crate) fn loads_direct(self) -> bool {
        matches!(self, Self::PingPongDirect { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tile {
    pub rows: u32,
    pub columns: u32,
    /// Bytes of k in one step.
    pub step_bytes: u32,
    /// Down and across.
    pub waves: [u32; 2],
    /// Blocks that must fit in one compute unit's registers.
    pub resident: u32,
    /// It loads a chunk an element at a time, which NVIDIA can do at any alignment.
    pub by_elements: bool,
    pub mainloop: Mainloop,
}

impl Tile {
    const fn by_elements(self) -> Self {
        Self { by_elements: true, ..self }
    }
    const fn new(size: [u32; 2], step_bytes: u32, waves: [u32; 2], resident: u32) -> Self {
        let ([rows, columns], mainloop) = (size, Mainloop::DoubleBuffered);
        Self { rows, columns, step_bytes, waves, resident, by_elements: false, mainloop }
    }
    const fn ping_pong(size: [u32; 2], waves: [u32; 2]) -> Self {
        Self { mainloop: Mainloop::PingPong, ..Self::new(size, 128, waves, 1) }
    }
    const fn direct(self, buffers: u32) -> Self {
        Self { mainloop: Mainloop::PingPongDirect { buffers }, ..self }
    }

    /// The rows of A and of B in a buffer. A ping-pong loader takes 64 at a time.
    pub(crate) fn panel_rows(&self) -> [u32; 2] {
        let unit = if self.mainloop.is_ping_pong() { 64 } else { 1 };
        [self.rows, self.columns].map(|rows| rows.next_multiple_of(unit))
    }
}

/// A variant of Hopper's pipeline. hip/matmul/hopper/ring.hpp explains the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HopperTile {
    pub rows: u32,
    pub columns: u32,
    pub stages: u32,
    pub realigns: bool,
    /// A choice of the launch: the same code runs alone, or in clusters of two.
    pub paired: bool,
    pub resident: u32,
}

impl HopperTile {
    const STEP_BYTES: u32 = 128;

    const fn new([rows, columns]: [u32; 2], stages: u32, resident: u32) -> Self {
        Self { rows, columns, stages, realigns: false, paired: false, resident }
    }

    const fn realigning(self) -> Self {
        Self { realigns: true, ..self }
    }

    /// A warpgroup for each 64 rows.
    pub(crate) fn consumer_threads(&self) -> u32 {
        2 * self.rows
    }

    fn shared_bytes(&self) -> u32 {
        let line = Self::STEP_BYTES + if self.realigns { CHUNK_BYTES } else { 0 };
        let stage = (self.rows + self.columns) * line + 16;
        self.stages * stage + 2 * self.rows * Self::STEP_BYTES
    }
}

/// The problems that a kernel is a candidate for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Group {
    Mask { size: u32 },
    Copy { size: u32 },
    Indices { size: u32 },
    Matmul(DType),
    Solve(DType),
    Probe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Body {
    Mask(MaskBody),
    Copy(CopyBody),
    Indices {
        entries: u32,
    },
    DirectSolve,
    TeamSolve(Teams),
    Direct,
    /// `k_major` says of A and of B whether k is the contiguous axis. `None` serves every order.
    Staged {
        atom: Atom,
        tile: Tile,
        k_major: Option<[bool; 2]>,
    },
    Hopper(HopperTile),
    Probe {
        live_values: u32,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Kernel {
    /// The position in [`kernels`].
    pub index: usize,
    pub name: String,
    pub group: Group,
    pub body: Body,
    pub families: &'static [Family],
    pub threads: u32,
    /// A kernel with shared memory has barriers and needs exactly `threads`. Others take fewer too.
    pub shared_bytes: u32,
}

impl Kernel {
    fn new(group: Group, body: Body, families: &'static [Family]) -> Self {
        let subject = match group {
            Group::Mask { size } => format!("mask_{}bit", size * 8),
            Group::Matmul(dtype) => format!("matmul_{dtype}"),
            Group::Copy { size } => format!("copy_{}bit", size * 8),
            Group::Indices { size } => format!("indices_i{}", size * 8),
            Group::Solve(dtype) => format!("solve_{dtype}"),
            Group::Probe => "probe".to_owned(),
        };
        let (mut threads, mut shared_bytes) = (BLOCK_THREADS, 0);
        let method = match body {
            Body::Mask(MaskBody::Rows { chunks }) => format!("rows_x{chunks}"),
            Body::Mask(MaskBody::InPlace { chunks }) => format!("in_place_x{chunks}"),
            Body::Mask(MaskBody::Flat { chunks, gathers: false }) => format!("flat_x{chunks}"),
            Body::Mask(MaskBody::Flat { chunks, gathers: true }) => format!("gather_x{chunks}"),
            Body::Mask(MaskBody::Strided { elements }) => format!("strided_x{elements}"),
            Body::Mask(MaskBody::Transpose { tile, chunks }) => {
                let size = group.element_size();
                let margin = if chunks { 0 } else { 32 };
                shared_bytes = tile * (margin + tile * size + size.max(4));
                format!("transpose{}_{tile}", if chunks { "_chunks" } else { "" })
            }
            Body::Copy(CopyBody::Elements) => "elements".to_owned(),
            Body::Copy(CopyBody::Lines { chunks }) => format!("lines_x{chunks}"),
            Body::Copy(CopyBody::Tiles { tile, threads: own }) => {
                let size = group.element_size();
                threads = own;
                shared_bytes = tile * (32 + tile * size + size.max(4)) + 256;
                format!("tiles_{tile}_t{own}")
            }
            Body::Indices { entries } => format!("x{entries}"),
            Body::TeamSolve(teams) => {
                shared_bytes =
                    teams.count() * teams.rows * teams.columns() * group.element_size().max(4);
                format!("teams_{}x{}", teams.rows, teams.columns())
            }
            Body::Direct | Body::DirectSolve => "direct".to_owned(),
            Body::Staged { atom, tile, k_major } => {
                threads = tile.waves[0] * tile.waves[1] * atom.lanes;
                let [a_rows, b_rows] = tile.panel_rows();
                shared_bytes = tile.mainloop.buffers() * (a_rows + b_rows) * tile.step_bytes;
                let depth = tile.step_bytes / group.element_size();
                let order = k_major.map_or(String::new(), order_suffix);
                let atom = atom.name.to_lowercase();
                let method = match tile.mainloop {
                    Mainloop::PingPong => "_pingpong",
                    Mainloop::PingPongDirect { .. } => "_pingpong_lds",
                    Mainloop::DoubleBuffered if tile.by_elements => "_unaligned",
                    Mainloop::DoubleBuffered => "",
                };
                format!("{atom}_{}x{}x{depth}{order}{method}", tile.rows, tile.columns)
            }
            Body::Hopper(tile) => {
                (threads, shared_bytes) = (128 + tile.consumer_threads(), tile.shared_bytes());
                let unaligned = if tile.realigns { "_unaligned" } else { "" };
                let paired = if tile.paired { PAIRED } else { "" };
                format!("wgmma_{}x{}_s{}{unaligned}{paired}", tile.rows, tile.columns, tile.stages)
            }
            Body::Probe { live_values } => live_values.to_string(),
        };
        let name = format!("{subject}_{method}");
        Self { index: 0, name, group, body, families, threads, shared_bytes }
    }

    #[allow(dead_code)] // Without a GPU feature only build.rs needs it.
    pub(crate) fn symbol(&self) -> String {
        format!("trihip_{}", self.name.trim_end_matches(PAIRED))
    }

    /// The C++ classes of a staged kernel's loops: one for each storage order that it serves.
    #[allow(dead_code)] // Only build.rs and tests need it.
    pub(crate) fn steps_classes(&self) -> Vec<String> {
        let (Body::Staged { atom, tile, k_major }, Group::Matmul(dtype)) = (self.body, self.group)
        else {
            return Vec::new();
        };
        let Tile { rows, columns, step_bytes, waves: [down, across], by_elements, .. } = tile;
        let (atom, input, buffers) =
            (atom.name, dtype.name().to_uppercase(), tile.mainloop.buffers());
        let class = |[a, b]: [bool; 2]| {
            if tile.mainloop.is_ping_pong() {
                let loader = if tile.mainloop.loads_direct() { "Direct" } else { "Register" };
                let shape = format!("{atom}<{input}, 16>, {rows}, {columns}, {down}, {across}");
                format!("PingPong<Timetable<{shape}, {buffers}>, {loader}Loader, {a}, {b}>")
            } else {
                let shape = format!("{atom}<{input}>, {rows}, {columns}, {step_bytes}");
                format!("Steps<{shape}, {down}, {across}, {a}, {b}, {by_elements}>")
            }
        };
        let served = ORDERS.into_iter().filter(|&order| k_major.is_none_or(|own| own == order));
        served.map(class).collect()
    }

    /// A product's tile as the schedule sees it: that of a whole cluster.
    #[allow(dead_code)] // build.rs does not need it.
    pub(crate) fn tile(&self) -> Option<Tile> {
        match self.body {
            Body::Staged { tile, .. } => Some(tile),
            Body::Hopper(own @ HopperTile { rows, columns, resident, .. }) => Some(Tile::new(
                [rows * self.cluster(), columns],
                HopperTile::STEP_BYTES,
                [own.consumer_threads() / 32, 1],
                resident,
            )),
            _ => None,
        }
    }

    /// The blocks that work on one item together.
    pub(crate) fn cluster(&self) -> u32 {
        if let Body::Hopper(HopperTile { paired: true, .. }) = self.body { 2 } else { 1 }
    }

    /// The host also runs every AMD variant, with its instruction emulated.
    pub(crate) fn is_built_for(&self, family: Family) -> bool {
        self.families.contains(&family)
            || family == Family::Host && self.families.iter().any(|family| !family.is_nvidia())
    }

    /// The code object that holds it. Splitting the kernels lets them compile in parallel.
    #[allow(dead_code)] // As for `symbol`.
    pub(crate) fn unit(&self) -> &'static str {
        let hopper = matches!(self.body, Body::Hopper(_));
        let ping_pong = self.tile().is_some_and(|tile| tile.mainloop.is_ping_pong());
        match self.group {
            Group::Mask { .. } => "mask",
            Group::Copy { .. } | Group::Indices { .. } => "copy",
            Group::Solve(_) => "solve",
            Group::Matmul(DType::F16) if hopper => "hopper_f16",
            Group::Matmul(DType::BF16) if hopper => "hopper_bf16",
            Group::Matmul(DType::I8) if ping_pong => "pingpong_i8",
            Group::Matmul(DType::F16) if ping_pong => "pingpong_f16",
            Group::Matmul(DType::BF16) if ping_pong => "pingpong_bf16",
            Group::Matmul(dtype) => dtype.name(),
            Group::Probe => "probe",
        }
    }
}

/// Whether A, and then B, is stored by rows or by columns.
fn order_suffix([a, b]: [bool; 2]) -> String {
    format!("_{}{}", if a { 'r' } else { 'c' }, if b { 'c' } else { 'r' })
}

impl Group {
    pub(crate) fn element_size(self) -> u32 {
        match self {
            Self::Mask { size } | Self::Copy { size } | Self::Indices { size } => size,
            Self::Matmul(dtype) | Self::Solve(dtype) => dtype.size() as u32,
            Self::Probe => 4,
        }
    }

    /// Its kernels that are built for `family`.
    pub(crate) fn kernels(self, family: Family) -> &'static [&'static Kernel] {
        type ByGroup = Vec<(Group, Vec<&'static Kernel>)>;
        static BUILT: [OnceLock<ByGroup>; Family::Host as usize + 1] =
            [const { OnceLock::new() }; Family::Host as usize + 1];
        let built = |group: &'static [Kernel]| {
            (group[0].group, group.iter().filter(|kernel| kernel.is_built_for(family)).collect())
        };
        let groups = BUILT[family as usize]
            .get_or_init(|| kernels().chunk_by(|a, b| a.group == b.group).map(built).collect());
        groups.binary_search_by_key(&self, |found| found.0).map_or(&[], |at| &groups[at].1)
    }
}

/// The table, expanded and sorted by group.
pub(crate) fn kernels() -> &'static [Kernel] {
    static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(|| {
        let mut all = Vec::new();
        let mut add = |group, body, families| all.push(Kernel::new(group, body, families));
        for &(body, sizes) in MASKS {
            for &size in sizes {
                add(Group::Mask { size }, Body::Mask(body), EVERYWHERE);
            }
        }
        for &(body, sizes, families) in COPIES {
            for &size in sizes {
                add(Group::Copy { size }, Body::Copy(body), families);
            }
        }
        for &entries in INDICES {
            for size in [4, 8] {
                add(Group::Indices { size }, Body::Indices { entries }, EVERYWHERE);
            }
        }
        for &(body, dtypes) in SOLVES {
            for &dtype in dtypes {
                add(Group::Solve(dtype), body, EVERYWHERE);
            }
        }
        // The usual winners come first, so that the planner can rule out the others unseen.
        for &(dtypes, tile) in HOPPER {
            // Only the copy engine can share loads, and two blocks on a unit gain nothing by it.
            let pairs = !tile.realigns && tile.resident == 1;
            let pair = pairs.then_some(HopperTile { paired: true, ..tile });
            for (&dtype, tile) in
                dtypes.iter().flat_map(|d| [tile].into_iter().chain(pair).map(move |t| (d, t)))
            {
                add(Group::Matmul(dtype), Body::Hopper(tile), &[Family::Hopper]);
            }
        }
        for &(atom, dtypes, families, tiles) in STAGED {
            // One kernel for all four is smaller and compiles sooner. On NVIDIA it spills, and without
            // matrix cores its registers cost waves.
            let shared = atom.matrix_cores && !families.iter().any(|family| family.is_nvidia());
            let orders: &[_] = if shared { &[None] } else { &ORDERS.map(Some) };
            for (&dtype, &tile) in dtypes.iter().flat_map(|d| tiles.iter().map(move |t| (d, t))) {
                for &k_major in orders {
                    add(Group::Matmul(dtype), Body::Staged { atom, tile, k_major }, families);
                }
            }
        }
        for &dtype in PRODUCT_TYPES {
            add(Group::Matmul(dtype), Body::Direct, EVERYWHERE);
        }
        for &live_values in PROBES {
            add(Group::Probe, Body::Probe { live_values }, EVERYWHERE);
        }
        all.sort_by_key(|kernel| kernel.group);
        all.into_iter().enumerate().map(|(index, kernel)| Kernel { index, ..kernel }).collect()
    });
    &KERNELS
}
