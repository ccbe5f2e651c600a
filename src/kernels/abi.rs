// Generated from hip/abi.h by bindgen; see docs/contributing.md.

pub const TRIHIP_MAX_BATCH_AXES: u32 = 8;
pub const TRIHIP_BURST_BYTES: u32 = 64;
pub const TRIHIP_SECTOR_BYTES: u32 = 32;
pub const TRIHIP_CAUSAL_SEQUENCES: u32 = 64;
pub const TRIHIP_CAUSAL_SCAN_COLUMNS: u32 = 4;
pub const TRIHIP_CAUSAL_SECOND_PASS: u32 = 1;
pub const TRIHIP_CAUSAL_GATHERS_Q: u32 = 2;
pub const TRIHIP_CAUSAL_GATHERS_K: u32 = 4;
pub const TRIHIP_CAUSAL_GATHERS_V: u32 = 8;
pub const TRIHIP_CAUSAL_SCATTERS: u32 = 16;
pub const TRIHIP_SYNC_SLEEP: u32 = 2;
pub const TRIHIP_CHOLESKY_TILE: u32 = 64;
pub const TRIHIP_MAX_ZONES: u32 = 3;
pub const TRIHIP_PASS_FILLS: u32 = 0;
pub const TRIHIP_PASS_FOLLOWS: u32 = 1;
pub const TRIHIP_PASS_CROSSES: u32 = 2;
pub const TRIHIP_MAX_PASSES: u32 = 3;
pub const TRIHIP_SYNC_WAVE: u32 = 0;
pub const TRIHIP_SYNC_BLOCK: u32 = 1;
pub const TRIHIP_EXCHANGE_BYTES: u32 = 40960;
pub const TRIHIP_MAX_MASK_AXES: u32 = 10;
pub const TRIHIP_FORMAT_WIDE: u32 = 0;
pub const TRIHIP_FORMAT_F16: u32 = 1;
pub const TRIHIP_FORMAT_BF16: u32 = 2;
pub const TRIHIP_FORMAT_INTEGER: u32 = 3;
pub const TRIHIP_FORMAT_BOOL: u32 = 4;
pub const TRIHIP_FORMAT_E4M3: u32 = 5;
pub const TRIHIP_FORMAT_E5M2: u32 = 6;
pub const TRIHIP_FORMAT_E4M3_FNUZ: u32 = 7;
pub const TRIHIP_FORMAT_E5M2_FNUZ: u32 = 8;
pub const TRIHIP_REST_KEEP: u32 = 0;
pub const TRIHIP_REST_FILL: u32 = 1;
pub const TRIHIP_REST_MIRROR: u32 = 2;
pub const TRIHIP_BOX_LINES: u32 = 64;
pub const TRIHIP_BOX_LINE_BYTES: u32 = 128;
pub const TRIHIP_TMA_BATCH_AXES: u32 = 3;
pub const TRIHIP_THIN_ELEMENTS: u32 = 0;
pub const TRIHIP_THIN_K_RUNS: u32 = 1;
pub const TRIHIP_THIN_ROW_RUNS: u32 = 2;
pub const TRIHIP_THIN_FROM_REGISTERS: u32 = 0;
pub const TRIHIP_THIN_CONTIGUOUS: u32 = 1;
pub const TRIHIP_THIN_STRIDED: u32 = 2;
pub const TRIHIP_THIN_ANY: u32 = 3;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct Divisor {
    pub value: u64,
    pub multiplier: u64,
    pub shift: u32,
    pub multiplier32: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of Divisor"][::std::mem::size_of::<Divisor>() - 24usize];
    ["Alignment of Divisor"][::std::mem::align_of::<Divisor>() - 8usize];
    ["Offset of field: Divisor::value"][::std::mem::offset_of!(Divisor, value) - 0usize];
    ["Offset of field: Divisor::multiplier"][::std::mem::offset_of!(Divisor, multiplier) - 8usize];
    ["Offset of field: Divisor::shift"][::std::mem::offset_of!(Divisor, shift) - 16usize];
    ["Offset of field: Divisor::multiplier32"]
        [::std::mem::offset_of!(Divisor, multiplier32) - 20usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct Band {
    pub lo: i64,
    pub hi: i64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of Band"][::std::mem::size_of::<Band>() - 16usize];
    ["Alignment of Band"][::std::mem::align_of::<Band>() - 8usize];
    ["Offset of field: Band::lo"][::std::mem::offset_of!(Band, lo) - 0usize];
    ["Offset of field: Band::hi"][::std::mem::offset_of!(Band, hi) - 8usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct Fold {
    pub items: u64,
    pub workers: u32,
    pub block_threads: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of Fold"][::std::mem::size_of::<Fold>() - 16usize];
    ["Alignment of Fold"][::std::mem::align_of::<Fold>() - 8usize];
    ["Offset of field: Fold::items"][::std::mem::offset_of!(Fold, items) - 0usize];
    ["Offset of field: Fold::workers"][::std::mem::offset_of!(Fold, workers) - 8usize];
    ["Offset of field: Fold::block_threads"][::std::mem::offset_of!(Fold, block_threads) - 12usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct Batch {
    pub rank: u64,
    pub sizes: [Divisor; 8usize],
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of Batch"][::std::mem::size_of::<Batch>() - 200usize];
    ["Alignment of Batch"][::std::mem::align_of::<Batch>() - 8usize];
    ["Offset of field: Batch::rank"][::std::mem::offset_of!(Batch, rank) - 0usize];
    ["Offset of field: Batch::sizes"][::std::mem::offset_of!(Batch, sizes) - 8usize];
};
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct CausalTokens {
    pub data: *mut ::std::os::raw::c_char,
    pub token_stride: i64,
    pub feature_stride: i64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of CausalTokens"][::std::mem::size_of::<CausalTokens>() - 24usize];
    ["Alignment of CausalTokens"][::std::mem::align_of::<CausalTokens>() - 8usize];
    ["Offset of field: CausalTokens::data"][::std::mem::offset_of!(CausalTokens, data) - 0usize];
    ["Offset of field: CausalTokens::token_stride"]
        [::std::mem::offset_of!(CausalTokens, token_stride) - 8usize];
    ["Offset of field: CausalTokens::feature_stride"]
        [::std::mem::offset_of!(CausalTokens, feature_stride) - 16usize];
};
impl Default for CausalTokens {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct CausalGate {
    pub data: *mut ::std::os::raw::c_char,
    pub token_stride: i64,
    pub format: u32,
    pub padding: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of CausalGate"][::std::mem::size_of::<CausalGate>() - 24usize];
    ["Alignment of CausalGate"][::std::mem::align_of::<CausalGate>() - 8usize];
    ["Offset of field: CausalGate::data"][::std::mem::offset_of!(CausalGate, data) - 0usize];
    ["Offset of field: CausalGate::token_stride"]
        [::std::mem::offset_of!(CausalGate, token_stride) - 8usize];
    ["Offset of field: CausalGate::format"][::std::mem::offset_of!(CausalGate, format) - 16usize];
    ["Offset of field: CausalGate::padding"][::std::mem::offset_of!(CausalGate, padding) - 20usize];
};
impl Default for CausalGate {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct CausalState {
    pub data: *mut ::std::os::raw::c_char,
    pub key_stride: i64,
    pub value_stride: i64,
    pub sequence_stride: i64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of CausalState"][::std::mem::size_of::<CausalState>() - 32usize];
    ["Alignment of CausalState"][::std::mem::align_of::<CausalState>() - 8usize];
    ["Offset of field: CausalState::data"][::std::mem::offset_of!(CausalState, data) - 0usize];
    ["Offset of field: CausalState::key_stride"]
        [::std::mem::offset_of!(CausalState, key_stride) - 8usize];
    ["Offset of field: CausalState::value_stride"]
        [::std::mem::offset_of!(CausalState, value_stride) - 16usize];
    ["Offset of field: CausalState::sequence_stride"]
        [::std::mem::offset_of!(CausalState, sequence_stride) - 24usize];
};
impl Default for CausalState {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct CausalItems {
    pub count: u64,
    pub slices: Divisor,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of CausalItems"][::std::mem::size_of::<CausalItems>() - 32usize];
    ["Alignment of CausalItems"][::std::mem::align_of::<CausalItems>() - 8usize];
    ["Offset of field: CausalItems::count"][::std::mem::offset_of!(CausalItems, count) - 0usize];
    ["Offset of field: CausalItems::slices"][::std::mem::offset_of!(CausalItems, slices) - 8usize];
};
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct CausalParams {
    pub q: CausalTokens,
    pub k: CausalTokens,
    pub v: CausalTokens,
    pub out: CausalTokens,
    pub log_decay: CausalGate,
    pub beta: CausalGate,
    pub state: CausalState,
    pub final_state: CausalState,
    pub summaries: *mut ::std::os::raw::c_char,
    pub summary_bytes: i64,
    pub fold: Fold,
    pub heads: Divisor,
    pub first_segments: CausalItems,
    pub later_segments: CausalItems,
    pub first_items: u64,
    pub keys: i32,
    pub values: i32,
    pub columns: i32,
    pub value_slices: i32,
    pub format: u32,
    pub flags: u32,
    pub segment_tokens: u32,
    pub dies_log2: u32,
    pub scale: f32,
    pub offsets: [u32; 65usize],
    pub first_cut: [i32; 65usize],
    pub sequences: i32,
    pub batch: Batch,
    pub batch_strides: [[i64; 8usize]; 8usize],
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of CausalParams"][::std::mem::size_of::<CausalParams>() - 1608usize];
    ["Alignment of CausalParams"][::std::mem::align_of::<CausalParams>() - 8usize];
    ["Offset of field: CausalParams::q"][::std::mem::offset_of!(CausalParams, q) - 0usize];
    ["Offset of field: CausalParams::k"][::std::mem::offset_of!(CausalParams, k) - 24usize];
    ["Offset of field: CausalParams::v"][::std::mem::offset_of!(CausalParams, v) - 48usize];
    ["Offset of field: CausalParams::out"][::std::mem::offset_of!(CausalParams, out) - 72usize];
    ["Offset of field: CausalParams::log_decay"]
        [::std::mem::offset_of!(CausalParams, log_decay) - 96usize];
    ["Offset of field: CausalParams::beta"][::std::mem::offset_of!(CausalParams, beta) - 120usize];
    ["Offset of field: CausalParams::state"]
        [::std::mem::offset_of!(CausalParams, state) - 144usize];
    ["Offset of field: CausalParams::final_state"]
        [::std::mem::offset_of!(CausalParams, final_state) - 176usize];
    ["Offset of field: CausalParams::summaries"]
        [::std::mem::offset_of!(CausalParams, summaries) - 208usize];
    ["Offset of field: CausalParams::summary_bytes"]
        [::std::mem::offset_of!(CausalParams, summary_bytes) - 216usize];
    ["Offset of field: CausalParams::fold"][::std::mem::offset_of!(CausalParams, fold) - 224usize];
    ["Offset of field: CausalParams::heads"]
        [::std::mem::offset_of!(CausalParams, heads) - 240usize];
    ["Offset of field: CausalParams::first_segments"]
        [::std::mem::offset_of!(CausalParams, first_segments) - 264usize];
    ["Offset of field: CausalParams::later_segments"]
        [::std::mem::offset_of!(CausalParams, later_segments) - 296usize];
    ["Offset of field: CausalParams::first_items"]
        [::std::mem::offset_of!(CausalParams, first_items) - 328usize];
    ["Offset of field: CausalParams::keys"][::std::mem::offset_of!(CausalParams, keys) - 336usize];
    ["Offset of field: CausalParams::values"]
        [::std::mem::offset_of!(CausalParams, values) - 340usize];
    ["Offset of field: CausalParams::columns"]
        [::std::mem::offset_of!(CausalParams, columns) - 344usize];
    ["Offset of field: CausalParams::value_slices"]
        [::std::mem::offset_of!(CausalParams, value_slices) - 348usize];
    ["Offset of field: CausalParams::format"]
        [::std::mem::offset_of!(CausalParams, format) - 352usize];
    ["Offset of field: CausalParams::flags"]
        [::std::mem::offset_of!(CausalParams, flags) - 356usize];
    ["Offset of field: CausalParams::segment_tokens"]
        [::std::mem::offset_of!(CausalParams, segment_tokens) - 360usize];
    ["Offset of field: CausalParams::dies_log2"]
        [::std::mem::offset_of!(CausalParams, dies_log2) - 364usize];
    ["Offset of field: CausalParams::scale"]
        [::std::mem::offset_of!(CausalParams, scale) - 368usize];
    ["Offset of field: CausalParams::offsets"]
        [::std::mem::offset_of!(CausalParams, offsets) - 372usize];
    ["Offset of field: CausalParams::first_cut"]
        [::std::mem::offset_of!(CausalParams, first_cut) - 632usize];
    ["Offset of field: CausalParams::sequences"]
        [::std::mem::offset_of!(CausalParams, sequences) - 892usize];
    ["Offset of field: CausalParams::batch"]
        [::std::mem::offset_of!(CausalParams, batch) - 896usize];
    ["Offset of field: CausalParams::batch_strides"]
        [::std::mem::offset_of!(CausalParams, batch_strides) - 1096usize];
};
impl Default for CausalParams {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct SolveChain {
    pub tickets: *mut ::std::os::raw::c_char,
    pub mail: *mut ::std::os::raw::c_char,
    pub column_stride: i64,
    pub tasks: Divisor,
    pub in_x: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of SolveChain"][::std::mem::size_of::<SolveChain>() - 56usize];
    ["Alignment of SolveChain"][::std::mem::align_of::<SolveChain>() - 8usize];
    ["Offset of field: SolveChain::tickets"][::std::mem::offset_of!(SolveChain, tickets) - 0usize];
    ["Offset of field: SolveChain::mail"][::std::mem::offset_of!(SolveChain, mail) - 8usize];
    ["Offset of field: SolveChain::column_stride"]
        [::std::mem::offset_of!(SolveChain, column_stride) - 16usize];
    ["Offset of field: SolveChain::tasks"][::std::mem::offset_of!(SolveChain, tasks) - 24usize];
    ["Offset of field: SolveChain::in_x"][::std::mem::offset_of!(SolveChain, in_x) - 48usize];
};
impl Default for SolveChain {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct SolveMatrix {
    pub data: *mut ::std::os::raw::c_char,
    pub row_stride: i64,
    pub column_stride: i64,
    pub by_rows: u32,
    pub conjugate: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of SolveMatrix"][::std::mem::size_of::<SolveMatrix>() - 32usize];
    ["Alignment of SolveMatrix"][::std::mem::align_of::<SolveMatrix>() - 8usize];
    ["Offset of field: SolveMatrix::data"][::std::mem::offset_of!(SolveMatrix, data) - 0usize];
    ["Offset of field: SolveMatrix::row_stride"]
        [::std::mem::offset_of!(SolveMatrix, row_stride) - 8usize];
    ["Offset of field: SolveMatrix::column_stride"]
        [::std::mem::offset_of!(SolveMatrix, column_stride) - 16usize];
    ["Offset of field: SolveMatrix::by_rows"]
        [::std::mem::offset_of!(SolveMatrix, by_rows) - 24usize];
    ["Offset of field: SolveMatrix::conjugate"]
        [::std::mem::offset_of!(SolveMatrix, conjugate) - 28usize];
};
impl Default for SolveMatrix {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct SolveParams {
    pub a: SolveMatrix,
    pub b: SolveMatrix,
    pub x: SolveMatrix,
    pub sums: SolveMatrix,
    pub sums_stride: i64,
    pub chain: SolveChain,
    pub fold: Fold,
    pub strips: Divisor,
    pub tasks: u64,
    pub columns: i64,
    pub side: i32,
    pub groups_log2: u32,
    pub unit: u32,
    pub identity: u32,
    pub reads_b: u32,
    pub reads_sums: u32,
    pub chained: u32,
    pub inverse_block: i32,
    pub batch: Batch,
    pub batch_strides: [[i64; 3usize]; 8usize],
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of SolveParams"][::std::mem::size_of::<SolveParams>() - 672usize];
    ["Alignment of SolveParams"][::std::mem::align_of::<SolveParams>() - 8usize];
    ["Offset of field: SolveParams::a"][::std::mem::offset_of!(SolveParams, a) - 0usize];
    ["Offset of field: SolveParams::b"][::std::mem::offset_of!(SolveParams, b) - 32usize];
    ["Offset of field: SolveParams::x"][::std::mem::offset_of!(SolveParams, x) - 64usize];
    ["Offset of field: SolveParams::sums"][::std::mem::offset_of!(SolveParams, sums) - 96usize];
    ["Offset of field: SolveParams::sums_stride"]
        [::std::mem::offset_of!(SolveParams, sums_stride) - 128usize];
    ["Offset of field: SolveParams::chain"][::std::mem::offset_of!(SolveParams, chain) - 136usize];
    ["Offset of field: SolveParams::fold"][::std::mem::offset_of!(SolveParams, fold) - 192usize];
    ["Offset of field: SolveParams::strips"]
        [::std::mem::offset_of!(SolveParams, strips) - 208usize];
    ["Offset of field: SolveParams::tasks"][::std::mem::offset_of!(SolveParams, tasks) - 232usize];
    ["Offset of field: SolveParams::columns"]
        [::std::mem::offset_of!(SolveParams, columns) - 240usize];
    ["Offset of field: SolveParams::side"][::std::mem::offset_of!(SolveParams, side) - 248usize];
    ["Offset of field: SolveParams::groups_log2"]
        [::std::mem::offset_of!(SolveParams, groups_log2) - 252usize];
    ["Offset of field: SolveParams::unit"][::std::mem::offset_of!(SolveParams, unit) - 256usize];
    ["Offset of field: SolveParams::identity"]
        [::std::mem::offset_of!(SolveParams, identity) - 260usize];
    ["Offset of field: SolveParams::reads_b"]
        [::std::mem::offset_of!(SolveParams, reads_b) - 264usize];
    ["Offset of field: SolveParams::reads_sums"]
        [::std::mem::offset_of!(SolveParams, reads_sums) - 268usize];
    ["Offset of field: SolveParams::chained"]
        [::std::mem::offset_of!(SolveParams, chained) - 272usize];
    ["Offset of field: SolveParams::inverse_block"]
        [::std::mem::offset_of!(SolveParams, inverse_block) - 276usize];
    ["Offset of field: SolveParams::batch"][::std::mem::offset_of!(SolveParams, batch) - 280usize];
    ["Offset of field: SolveParams::batch_strides"]
        [::std::mem::offset_of!(SolveParams, batch_strides) - 480usize];
};
impl Default for SolveParams {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct CholeskyParams {
    pub a: SolveMatrix,
    pub l: SolveMatrix,
    pub info: *mut ::std::os::raw::c_char,
    pub tickets: *mut ::std::os::raw::c_char,
    pub progress: *mut ::std::os::raw::c_char,
    pub fold: Fold,
    pub matrices: Divisor,
    pub fill: [u32; 4usize],
    pub fills: u32,
    pub format: u32,
    pub side: i32,
    pub first_term: i32,
    pub first_column: i32,
    pub first_tile: i32,
    pub tiles_per_item: i32,
    pub padding: u32,
    pub batch: Batch,
    pub batch_strides: [[i64; 3usize]; 8usize],
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of CholeskyParams"][::std::mem::size_of::<CholeskyParams>() - 568usize];
    ["Alignment of CholeskyParams"][::std::mem::align_of::<CholeskyParams>() - 8usize];
    ["Offset of field: CholeskyParams::a"][::std::mem::offset_of!(CholeskyParams, a) - 0usize];
    ["Offset of field: CholeskyParams::l"][::std::mem::offset_of!(CholeskyParams, l) - 32usize];
    ["Offset of field: CholeskyParams::info"]
        [::std::mem::offset_of!(CholeskyParams, info) - 64usize];
    ["Offset of field: CholeskyParams::tickets"]
        [::std::mem::offset_of!(CholeskyParams, tickets) - 72usize];
    ["Offset of field: CholeskyParams::progress"]
        [::std::mem::offset_of!(CholeskyParams, progress) - 80usize];
    ["Offset of field: CholeskyParams::fold"]
        [::std::mem::offset_of!(CholeskyParams, fold) - 88usize];
    ["Offset of field: CholeskyParams::matrices"]
        [::std::mem::offset_of!(CholeskyParams, matrices) - 104usize];
    ["Offset of field: CholeskyParams::fill"]
        [::std::mem::offset_of!(CholeskyParams, fill) - 128usize];
    ["Offset of field: CholeskyParams::fills"]
        [::std::mem::offset_of!(CholeskyParams, fills) - 144usize];
    ["Offset of field: CholeskyParams::format"]
        [::std::mem::offset_of!(CholeskyParams, format) - 148usize];
    ["Offset of field: CholeskyParams::side"]
        [::std::mem::offset_of!(CholeskyParams, side) - 152usize];
    ["Offset of field: CholeskyParams::first_term"]
        [::std::mem::offset_of!(CholeskyParams, first_term) - 156usize];
    ["Offset of field: CholeskyParams::first_column"]
        [::std::mem::offset_of!(CholeskyParams, first_column) - 160usize];
    ["Offset of field: CholeskyParams::first_tile"]
        [::std::mem::offset_of!(CholeskyParams, first_tile) - 164usize];
    ["Offset of field: CholeskyParams::tiles_per_item"]
        [::std::mem::offset_of!(CholeskyParams, tiles_per_item) - 168usize];
    ["Offset of field: CholeskyParams::padding"]
        [::std::mem::offset_of!(CholeskyParams, padding) - 172usize];
    ["Offset of field: CholeskyParams::batch"]
        [::std::mem::offset_of!(CholeskyParams, batch) - 176usize];
    ["Offset of field: CholeskyParams::batch_strides"]
        [::std::mem::offset_of!(CholeskyParams, batch_strides) - 376usize];
};
impl Default for CholeskyParams {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct Listing {
    pub first_length: u64,
    pub rising_rows: u64,
    pub rising_entries: u64,
    pub width: Divisor,
    pub row_origin: i64,
    pub column_origin: i64,
    pub sign: i64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of Listing"][::std::mem::size_of::<Listing>() - 72usize];
    ["Alignment of Listing"][::std::mem::align_of::<Listing>() - 8usize];
    ["Offset of field: Listing::first_length"]
        [::std::mem::offset_of!(Listing, first_length) - 0usize];
    ["Offset of field: Listing::rising_rows"]
        [::std::mem::offset_of!(Listing, rising_rows) - 8usize];
    ["Offset of field: Listing::rising_entries"]
        [::std::mem::offset_of!(Listing, rising_entries) - 16usize];
    ["Offset of field: Listing::width"][::std::mem::offset_of!(Listing, width) - 24usize];
    ["Offset of field: Listing::row_origin"][::std::mem::offset_of!(Listing, row_origin) - 48usize];
    ["Offset of field: Listing::column_origin"]
        [::std::mem::offset_of!(Listing, column_origin) - 56usize];
    ["Offset of field: Listing::sign"][::std::mem::offset_of!(Listing, sign) - 64usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct Zone {
    pub begin: i64,
    pub end: i64,
    pub input_step: i64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of Zone"][::std::mem::size_of::<Zone>() - 24usize];
    ["Alignment of Zone"][::std::mem::align_of::<Zone>() - 8usize];
    ["Offset of field: Zone::begin"][::std::mem::offset_of!(Zone, begin) - 0usize];
    ["Offset of field: Zone::end"][::std::mem::offset_of!(Zone, end) - 8usize];
    ["Offset of field: Zone::input_step"][::std::mem::offset_of!(Zone, input_step) - 16usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct Periods {
    pub length: i64,
    pub lanes: Divisor,
    pub spans: Divisor,
    pub interleaved: Divisor,
    pub repeats: u32,
    pub align_mask: u32,
    pub zones: [Zone; 3usize],
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of Periods"][::std::mem::size_of::<Periods>() - 160usize];
    ["Alignment of Periods"][::std::mem::align_of::<Periods>() - 8usize];
    ["Offset of field: Periods::length"][::std::mem::offset_of!(Periods, length) - 0usize];
    ["Offset of field: Periods::lanes"][::std::mem::offset_of!(Periods, lanes) - 8usize];
    ["Offset of field: Periods::spans"][::std::mem::offset_of!(Periods, spans) - 32usize];
    ["Offset of field: Periods::interleaved"]
        [::std::mem::offset_of!(Periods, interleaved) - 56usize];
    ["Offset of field: Periods::repeats"][::std::mem::offset_of!(Periods, repeats) - 80usize];
    ["Offset of field: Periods::align_mask"][::std::mem::offset_of!(Periods, align_mask) - 84usize];
    ["Offset of field: Periods::zones"][::std::mem::offset_of!(Periods, zones) - 88usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct Lines {
    pub address: u64,
    pub line_stride: i64,
    pub element_stride: i64,
    pub growth: i64,
    pub shift: i64,
    pub width: i64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of Lines"][::std::mem::size_of::<Lines>() - 48usize];
    ["Alignment of Lines"][::std::mem::align_of::<Lines>() - 8usize];
    ["Offset of field: Lines::address"][::std::mem::offset_of!(Lines, address) - 0usize];
    ["Offset of field: Lines::line_stride"][::std::mem::offset_of!(Lines, line_stride) - 8usize];
    ["Offset of field: Lines::element_stride"]
        [::std::mem::offset_of!(Lines, element_stride) - 16usize];
    ["Offset of field: Lines::growth"][::std::mem::offset_of!(Lines, growth) - 24usize];
    ["Offset of field: Lines::shift"][::std::mem::offset_of!(Lines, shift) - 32usize];
    ["Offset of field: Lines::width"][::std::mem::offset_of!(Lines, width) - 40usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct CopyPass {
    pub source: Lines,
    pub band: Band,
    pub kept: [u32; 4usize],
    pub flipped: [u32; 4usize],
    pub kind: u32,
    pub opposite: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of CopyPass"][::std::mem::size_of::<CopyPass>() - 104usize];
    ["Alignment of CopyPass"][::std::mem::align_of::<CopyPass>() - 8usize];
    ["Offset of field: CopyPass::source"][::std::mem::offset_of!(CopyPass, source) - 0usize];
    ["Offset of field: CopyPass::band"][::std::mem::offset_of!(CopyPass, band) - 48usize];
    ["Offset of field: CopyPass::kept"][::std::mem::offset_of!(CopyPass, kept) - 64usize];
    ["Offset of field: CopyPass::flipped"][::std::mem::offset_of!(CopyPass, flipped) - 80usize];
    ["Offset of field: CopyPass::kind"][::std::mem::offset_of!(CopyPass, kind) - 96usize];
    ["Offset of field: CopyPass::opposite"][::std::mem::offset_of!(CopyPass, opposite) - 100usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct TileTriangle {
    pub rows: i64,
    pub columns: i64,
    pub first_length: i64,
    pub turned: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of TileTriangle"][::std::mem::size_of::<TileTriangle>() - 32usize];
    ["Alignment of TileTriangle"][::std::mem::align_of::<TileTriangle>() - 8usize];
    ["Offset of field: TileTriangle::rows"][::std::mem::offset_of!(TileTriangle, rows) - 0usize];
    ["Offset of field: TileTriangle::columns"]
        [::std::mem::offset_of!(TileTriangle, columns) - 8usize];
    ["Offset of field: TileTriangle::first_length"]
        [::std::mem::offset_of!(TileTriangle, first_length) - 16usize];
    ["Offset of field: TileTriangle::turned"]
        [::std::mem::offset_of!(TileTriangle, turned) - 24usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct CopyRuns {
    pub matrices: u64,
    pub start: u64,
    pub output_step: i64,
    pub area: Divisor,
    pub listing: Listing,
    pub rewrites: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of CopyRuns"][::std::mem::size_of::<CopyRuns>() - 128usize];
    ["Alignment of CopyRuns"][::std::mem::align_of::<CopyRuns>() - 8usize];
    ["Offset of field: CopyRuns::matrices"][::std::mem::offset_of!(CopyRuns, matrices) - 0usize];
    ["Offset of field: CopyRuns::start"][::std::mem::offset_of!(CopyRuns, start) - 8usize];
    ["Offset of field: CopyRuns::output_step"]
        [::std::mem::offset_of!(CopyRuns, output_step) - 16usize];
    ["Offset of field: CopyRuns::area"][::std::mem::offset_of!(CopyRuns, area) - 24usize];
    ["Offset of field: CopyRuns::listing"][::std::mem::offset_of!(CopyRuns, listing) - 48usize];
    ["Offset of field: CopyRuns::rewrites"][::std::mem::offset_of!(CopyRuns, rewrites) - 120usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct CopyParams {
    pub output: Lines,
    pub input_begin: u64,
    pub input_end: u64,
    pub fold: Fold,
    pub pieces: [Divisor; 2usize],
    pub triangle: TileTriangle,
    pub lines: i64,
    pub lanes_log2: u32,
    pub align_mask: u32,
    pub pass_count: u64,
    pub passes: [CopyPass; 3usize],
    pub batch: Batch,
    pub batch_strides: [[i64; 2usize]; 8usize],
    pub nontemporal_loads: u32,
    pub nontemporal_stores: u32,
    pub periods: Periods,
    pub runs: CopyRuns,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of CopyParams"][::std::mem::size_of::<CopyParams>() - 1120usize];
    ["Alignment of CopyParams"][::std::mem::align_of::<CopyParams>() - 8usize];
    ["Offset of field: CopyParams::output"][::std::mem::offset_of!(CopyParams, output) - 0usize];
    ["Offset of field: CopyParams::input_begin"]
        [::std::mem::offset_of!(CopyParams, input_begin) - 48usize];
    ["Offset of field: CopyParams::input_end"]
        [::std::mem::offset_of!(CopyParams, input_end) - 56usize];
    ["Offset of field: CopyParams::fold"][::std::mem::offset_of!(CopyParams, fold) - 64usize];
    ["Offset of field: CopyParams::pieces"][::std::mem::offset_of!(CopyParams, pieces) - 80usize];
    ["Offset of field: CopyParams::triangle"]
        [::std::mem::offset_of!(CopyParams, triangle) - 128usize];
    ["Offset of field: CopyParams::lines"][::std::mem::offset_of!(CopyParams, lines) - 160usize];
    ["Offset of field: CopyParams::lanes_log2"]
        [::std::mem::offset_of!(CopyParams, lanes_log2) - 168usize];
    ["Offset of field: CopyParams::align_mask"]
        [::std::mem::offset_of!(CopyParams, align_mask) - 172usize];
    ["Offset of field: CopyParams::pass_count"]
        [::std::mem::offset_of!(CopyParams, pass_count) - 176usize];
    ["Offset of field: CopyParams::passes"][::std::mem::offset_of!(CopyParams, passes) - 184usize];
    ["Offset of field: CopyParams::batch"][::std::mem::offset_of!(CopyParams, batch) - 496usize];
    ["Offset of field: CopyParams::batch_strides"]
        [::std::mem::offset_of!(CopyParams, batch_strides) - 696usize];
    ["Offset of field: CopyParams::nontemporal_loads"]
        [::std::mem::offset_of!(CopyParams, nontemporal_loads) - 824usize];
    ["Offset of field: CopyParams::nontemporal_stores"]
        [::std::mem::offset_of!(CopyParams, nontemporal_stores) - 828usize];
    ["Offset of field: CopyParams::periods"]
        [::std::mem::offset_of!(CopyParams, periods) - 832usize];
    ["Offset of field: CopyParams::runs"][::std::mem::offset_of!(CopyParams, runs) - 992usize];
};
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct HostThread {
    pub thread: [u32; 3usize],
    pub block: [u32; 3usize],
    pub block_size: [u32; 3usize],
    pub grid_size: [u32; 3usize],
    pub shared: *mut ::std::os::raw::c_char,
    pub exchange: *mut ::std::os::raw::c_char,
    pub sync:
        ::std::option::Option<unsafe extern "C" fn(arg1: *mut ::std::os::raw::c_void, arg2: u32)>,
    pub fiber: *mut ::std::os::raw::c_void,
    pub exchanges: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of HostThread"][::std::mem::size_of::<HostThread>() - 88usize];
    ["Alignment of HostThread"][::std::mem::align_of::<HostThread>() - 8usize];
    ["Offset of field: HostThread::thread"][::std::mem::offset_of!(HostThread, thread) - 0usize];
    ["Offset of field: HostThread::block"][::std::mem::offset_of!(HostThread, block) - 12usize];
    ["Offset of field: HostThread::block_size"]
        [::std::mem::offset_of!(HostThread, block_size) - 24usize];
    ["Offset of field: HostThread::grid_size"]
        [::std::mem::offset_of!(HostThread, grid_size) - 36usize];
    ["Offset of field: HostThread::shared"][::std::mem::offset_of!(HostThread, shared) - 48usize];
    ["Offset of field: HostThread::exchange"]
        [::std::mem::offset_of!(HostThread, exchange) - 56usize];
    ["Offset of field: HostThread::sync"][::std::mem::offset_of!(HostThread, sync) - 64usize];
    ["Offset of field: HostThread::fiber"][::std::mem::offset_of!(HostThread, fiber) - 72usize];
    ["Offset of field: HostThread::exchanges"]
        [::std::mem::offset_of!(HostThread, exchanges) - 80usize];
};
impl Default for HostThread {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct IndicesParams {
    pub rows: *mut ::std::os::raw::c_char,
    pub columns: *mut ::std::os::raw::c_char,
    pub stride: i64,
    pub fold: Fold,
    pub first: u64,
    pub count: u64,
    pub listing: Listing,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of IndicesParams"][::std::mem::size_of::<IndicesParams>() - 128usize];
    ["Alignment of IndicesParams"][::std::mem::align_of::<IndicesParams>() - 8usize];
    ["Offset of field: IndicesParams::rows"][::std::mem::offset_of!(IndicesParams, rows) - 0usize];
    ["Offset of field: IndicesParams::columns"]
        [::std::mem::offset_of!(IndicesParams, columns) - 8usize];
    ["Offset of field: IndicesParams::stride"]
        [::std::mem::offset_of!(IndicesParams, stride) - 16usize];
    ["Offset of field: IndicesParams::fold"][::std::mem::offset_of!(IndicesParams, fold) - 24usize];
    ["Offset of field: IndicesParams::first"]
        [::std::mem::offset_of!(IndicesParams, first) - 40usize];
    ["Offset of field: IndicesParams::count"]
        [::std::mem::offset_of!(IndicesParams, count) - 48usize];
    ["Offset of field: IndicesParams::listing"]
        [::std::mem::offset_of!(IndicesParams, listing) - 56usize];
};
impl Default for IndicesParams {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct MaskAxis {
    pub size: Divisor,
    pub input_stride: i64,
    pub output_stride: i64,
    pub slope: i64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of MaskAxis"][::std::mem::size_of::<MaskAxis>() - 48usize];
    ["Alignment of MaskAxis"][::std::mem::align_of::<MaskAxis>() - 8usize];
    ["Offset of field: MaskAxis::size"][::std::mem::offset_of!(MaskAxis, size) - 0usize];
    ["Offset of field: MaskAxis::input_stride"]
        [::std::mem::offset_of!(MaskAxis, input_stride) - 24usize];
    ["Offset of field: MaskAxis::output_stride"]
        [::std::mem::offset_of!(MaskAxis, output_stride) - 32usize];
    ["Offset of field: MaskAxis::slope"][::std::mem::offset_of!(MaskAxis, slope) - 40usize];
};
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct MaskParams {
    pub input: *const ::std::os::raw::c_char,
    pub output: *mut ::std::os::raw::c_char,
    pub fill: [u32; 4usize],
    pub band: Band,
    pub fold: Fold,
    pub pieces: [Divisor; 2usize],
    pub cut_items: u64,
    pub first_piece_item: u64,
    pub lanes_log2: u32,
    pub align_mask: u32,
    pub rank: u32,
    pub in_place: u32,
    pub axes: [MaskAxis; 10usize],
    pub nontemporal_loads: u32,
    pub nontemporal_stores: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of MaskParams"][::std::mem::size_of::<MaskParams>() - 632usize];
    ["Alignment of MaskParams"][::std::mem::align_of::<MaskParams>() - 8usize];
    ["Offset of field: MaskParams::input"][::std::mem::offset_of!(MaskParams, input) - 0usize];
    ["Offset of field: MaskParams::output"][::std::mem::offset_of!(MaskParams, output) - 8usize];
    ["Offset of field: MaskParams::fill"][::std::mem::offset_of!(MaskParams, fill) - 16usize];
    ["Offset of field: MaskParams::band"][::std::mem::offset_of!(MaskParams, band) - 32usize];
    ["Offset of field: MaskParams::fold"][::std::mem::offset_of!(MaskParams, fold) - 48usize];
    ["Offset of field: MaskParams::pieces"][::std::mem::offset_of!(MaskParams, pieces) - 64usize];
    ["Offset of field: MaskParams::cut_items"]
        [::std::mem::offset_of!(MaskParams, cut_items) - 112usize];
    ["Offset of field: MaskParams::first_piece_item"]
        [::std::mem::offset_of!(MaskParams, first_piece_item) - 120usize];
    ["Offset of field: MaskParams::lanes_log2"]
        [::std::mem::offset_of!(MaskParams, lanes_log2) - 128usize];
    ["Offset of field: MaskParams::align_mask"]
        [::std::mem::offset_of!(MaskParams, align_mask) - 132usize];
    ["Offset of field: MaskParams::rank"][::std::mem::offset_of!(MaskParams, rank) - 136usize];
    ["Offset of field: MaskParams::in_place"]
        [::std::mem::offset_of!(MaskParams, in_place) - 140usize];
    ["Offset of field: MaskParams::axes"][::std::mem::offset_of!(MaskParams, axes) - 144usize];
    ["Offset of field: MaskParams::nontemporal_loads"]
        [::std::mem::offset_of!(MaskParams, nontemporal_loads) - 624usize];
    ["Offset of field: MaskParams::nontemporal_stores"]
        [::std::mem::offset_of!(MaskParams, nontemporal_stores) - 628usize];
};
impl Default for MaskParams {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct FlatMaskParams {
    pub input: *const ::std::os::raw::c_char,
    pub output: *mut ::std::os::raw::c_char,
    pub fill: [u32; 4usize],
    pub fold: Fold,
    pub elements: i64,
    pub input_strides: [i64; 3usize],
    pub area: Divisor,
    pub columns: Divisor,
    pub rows: i32,
    pub lo: i32,
    pub hi: i32,
    pub lead: u32,
    pub phase: u32,
    pub in_place: u32,
    pub nontemporal_loads: u32,
    pub nontemporal_stores: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of FlatMaskParams"][::std::mem::size_of::<FlatMaskParams>() - 160usize];
    ["Alignment of FlatMaskParams"][::std::mem::align_of::<FlatMaskParams>() - 8usize];
    ["Offset of field: FlatMaskParams::input"]
        [::std::mem::offset_of!(FlatMaskParams, input) - 0usize];
    ["Offset of field: FlatMaskParams::output"]
        [::std::mem::offset_of!(FlatMaskParams, output) - 8usize];
    ["Offset of field: FlatMaskParams::fill"]
        [::std::mem::offset_of!(FlatMaskParams, fill) - 16usize];
    ["Offset of field: FlatMaskParams::fold"]
        [::std::mem::offset_of!(FlatMaskParams, fold) - 32usize];
    ["Offset of field: FlatMaskParams::elements"]
        [::std::mem::offset_of!(FlatMaskParams, elements) - 48usize];
    ["Offset of field: FlatMaskParams::input_strides"]
        [::std::mem::offset_of!(FlatMaskParams, input_strides) - 56usize];
    ["Offset of field: FlatMaskParams::area"]
        [::std::mem::offset_of!(FlatMaskParams, area) - 80usize];
    ["Offset of field: FlatMaskParams::columns"]
        [::std::mem::offset_of!(FlatMaskParams, columns) - 104usize];
    ["Offset of field: FlatMaskParams::rows"]
        [::std::mem::offset_of!(FlatMaskParams, rows) - 128usize];
    ["Offset of field: FlatMaskParams::lo"][::std::mem::offset_of!(FlatMaskParams, lo) - 132usize];
    ["Offset of field: FlatMaskParams::hi"][::std::mem::offset_of!(FlatMaskParams, hi) - 136usize];
    ["Offset of field: FlatMaskParams::lead"]
        [::std::mem::offset_of!(FlatMaskParams, lead) - 140usize];
    ["Offset of field: FlatMaskParams::phase"]
        [::std::mem::offset_of!(FlatMaskParams, phase) - 144usize];
    ["Offset of field: FlatMaskParams::in_place"]
        [::std::mem::offset_of!(FlatMaskParams, in_place) - 148usize];
    ["Offset of field: FlatMaskParams::nontemporal_loads"]
        [::std::mem::offset_of!(FlatMaskParams, nontemporal_loads) - 152usize];
    ["Offset of field: FlatMaskParams::nontemporal_stores"]
        [::std::mem::offset_of!(FlatMaskParams, nontemporal_stores) - 156usize];
};
impl Default for FlatMaskParams {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct PeriodicMaskParams {
    pub input: *const ::std::os::raw::c_char,
    pub output: *mut ::std::os::raw::c_char,
    pub fill: [u32; 4usize],
    pub fold: Fold,
    pub periods: Periods,
    pub area: Divisor,
    pub columns: Divisor,
    pub rows: i64,
    pub band: Band,
    pub in_place: u32,
    pub rewrite_mask: u32,
    pub nontemporal_loads: u32,
    pub nontemporal_stores: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of PeriodicMaskParams"][::std::mem::size_of::<PeriodicMaskParams>() - 296usize];
    ["Alignment of PeriodicMaskParams"][::std::mem::align_of::<PeriodicMaskParams>() - 8usize];
    ["Offset of field: PeriodicMaskParams::input"]
        [::std::mem::offset_of!(PeriodicMaskParams, input) - 0usize];
    ["Offset of field: PeriodicMaskParams::output"]
        [::std::mem::offset_of!(PeriodicMaskParams, output) - 8usize];
    ["Offset of field: PeriodicMaskParams::fill"]
        [::std::mem::offset_of!(PeriodicMaskParams, fill) - 16usize];
    ["Offset of field: PeriodicMaskParams::fold"]
        [::std::mem::offset_of!(PeriodicMaskParams, fold) - 32usize];
    ["Offset of field: PeriodicMaskParams::periods"]
        [::std::mem::offset_of!(PeriodicMaskParams, periods) - 48usize];
    ["Offset of field: PeriodicMaskParams::area"]
        [::std::mem::offset_of!(PeriodicMaskParams, area) - 208usize];
    ["Offset of field: PeriodicMaskParams::columns"]
        [::std::mem::offset_of!(PeriodicMaskParams, columns) - 232usize];
    ["Offset of field: PeriodicMaskParams::rows"]
        [::std::mem::offset_of!(PeriodicMaskParams, rows) - 256usize];
    ["Offset of field: PeriodicMaskParams::band"]
        [::std::mem::offset_of!(PeriodicMaskParams, band) - 264usize];
    ["Offset of field: PeriodicMaskParams::in_place"]
        [::std::mem::offset_of!(PeriodicMaskParams, in_place) - 280usize];
    ["Offset of field: PeriodicMaskParams::rewrite_mask"]
        [::std::mem::offset_of!(PeriodicMaskParams, rewrite_mask) - 284usize];
    ["Offset of field: PeriodicMaskParams::nontemporal_loads"]
        [::std::mem::offset_of!(PeriodicMaskParams, nontemporal_loads) - 288usize];
    ["Offset of field: PeriodicMaskParams::nontemporal_stores"]
        [::std::mem::offset_of!(PeriodicMaskParams, nontemporal_stores) - 292usize];
};
impl Default for PeriodicMaskParams {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct MatmulOperand {
    pub data: *const ::std::os::raw::c_char,
    pub row_stride: i64,
    pub k_stride: i64,
    pub stored: Band,
    pub reach: Band,
    pub last_vector_k: i32,
    pub last_ragged_vector_k: i32,
    pub k_major: u32,
    pub uses_tma: u32,
    pub conjugate: u32,
    pub format: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of MatmulOperand"][::std::mem::size_of::<MatmulOperand>() - 80usize];
    ["Alignment of MatmulOperand"][::std::mem::align_of::<MatmulOperand>() - 8usize];
    ["Offset of field: MatmulOperand::data"][::std::mem::offset_of!(MatmulOperand, data) - 0usize];
    ["Offset of field: MatmulOperand::row_stride"]
        [::std::mem::offset_of!(MatmulOperand, row_stride) - 8usize];
    ["Offset of field: MatmulOperand::k_stride"]
        [::std::mem::offset_of!(MatmulOperand, k_stride) - 16usize];
    ["Offset of field: MatmulOperand::stored"]
        [::std::mem::offset_of!(MatmulOperand, stored) - 24usize];
    ["Offset of field: MatmulOperand::reach"]
        [::std::mem::offset_of!(MatmulOperand, reach) - 40usize];
    ["Offset of field: MatmulOperand::last_vector_k"]
        [::std::mem::offset_of!(MatmulOperand, last_vector_k) - 56usize];
    ["Offset of field: MatmulOperand::last_ragged_vector_k"]
        [::std::mem::offset_of!(MatmulOperand, last_ragged_vector_k) - 60usize];
    ["Offset of field: MatmulOperand::k_major"]
        [::std::mem::offset_of!(MatmulOperand, k_major) - 64usize];
    ["Offset of field: MatmulOperand::uses_tma"]
        [::std::mem::offset_of!(MatmulOperand, uses_tma) - 68usize];
    ["Offset of field: MatmulOperand::conjugate"]
        [::std::mem::offset_of!(MatmulOperand, conjugate) - 72usize];
    ["Offset of field: MatmulOperand::format"]
        [::std::mem::offset_of!(MatmulOperand, format) - 76usize];
};
impl Default for MatmulOperand {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct MatmulOutput {
    pub data: *mut ::std::os::raw::c_char,
    pub row_stride: i64,
    pub column_stride: i64,
    pub band: Band,
    pub fill: [u32; 4usize],
    pub alpha: [u32; 4usize],
    pub beta: [u32; 4usize],
    pub reads_old: u32,
    pub rest: u32,
    pub format: u32,
    pub vectors: u32,
    pub uses_tma: u32,
    pub streams: u32,
    pub conjugates: u32,
    pub real_diagonal: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of MatmulOutput"][::std::mem::size_of::<MatmulOutput>() - 120usize];
    ["Alignment of MatmulOutput"][::std::mem::align_of::<MatmulOutput>() - 8usize];
    ["Offset of field: MatmulOutput::data"][::std::mem::offset_of!(MatmulOutput, data) - 0usize];
    ["Offset of field: MatmulOutput::row_stride"]
        [::std::mem::offset_of!(MatmulOutput, row_stride) - 8usize];
    ["Offset of field: MatmulOutput::column_stride"]
        [::std::mem::offset_of!(MatmulOutput, column_stride) - 16usize];
    ["Offset of field: MatmulOutput::band"][::std::mem::offset_of!(MatmulOutput, band) - 24usize];
    ["Offset of field: MatmulOutput::fill"][::std::mem::offset_of!(MatmulOutput, fill) - 40usize];
    ["Offset of field: MatmulOutput::alpha"][::std::mem::offset_of!(MatmulOutput, alpha) - 56usize];
    ["Offset of field: MatmulOutput::beta"][::std::mem::offset_of!(MatmulOutput, beta) - 72usize];
    ["Offset of field: MatmulOutput::reads_old"]
        [::std::mem::offset_of!(MatmulOutput, reads_old) - 88usize];
    ["Offset of field: MatmulOutput::rest"][::std::mem::offset_of!(MatmulOutput, rest) - 92usize];
    ["Offset of field: MatmulOutput::format"]
        [::std::mem::offset_of!(MatmulOutput, format) - 96usize];
    ["Offset of field: MatmulOutput::vectors"]
        [::std::mem::offset_of!(MatmulOutput, vectors) - 100usize];
    ["Offset of field: MatmulOutput::uses_tma"]
        [::std::mem::offset_of!(MatmulOutput, uses_tma) - 104usize];
    ["Offset of field: MatmulOutput::streams"]
        [::std::mem::offset_of!(MatmulOutput, streams) - 108usize];
    ["Offset of field: MatmulOutput::conjugates"]
        [::std::mem::offset_of!(MatmulOutput, conjugates) - 112usize];
    ["Offset of field: MatmulOutput::real_diagonal"]
        [::std::mem::offset_of!(MatmulOutput, real_diagonal) - 116usize];
};
impl Default for MatmulOutput {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct MatmulScale {
    pub data: *const ::std::os::raw::c_char,
    pub stride: i64,
    pub conjugate: u32,
    pub format: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of MatmulScale"][::std::mem::size_of::<MatmulScale>() - 24usize];
    ["Alignment of MatmulScale"][::std::mem::align_of::<MatmulScale>() - 8usize];
    ["Offset of field: MatmulScale::data"][::std::mem::offset_of!(MatmulScale, data) - 0usize];
    ["Offset of field: MatmulScale::stride"][::std::mem::offset_of!(MatmulScale, stride) - 8usize];
    ["Offset of field: MatmulScale::conjugate"]
        [::std::mem::offset_of!(MatmulScale, conjugate) - 16usize];
    ["Offset of field: MatmulScale::format"][::std::mem::offset_of!(MatmulScale, format) - 20usize];
};
impl Default for MatmulScale {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct MatmulAddend {
    pub data: *const ::std::os::raw::c_char,
    pub row_stride: i64,
    pub column_stride: i64,
    pub alpha: [u32; 4usize],
    pub beta: [u32; 4usize],
    pub conjugate: u32,
    pub in_runs: u32,
    pub batch_strides: [[i64; 1usize]; 8usize],
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of MatmulAddend"][::std::mem::size_of::<MatmulAddend>() - 128usize];
    ["Alignment of MatmulAddend"][::std::mem::align_of::<MatmulAddend>() - 8usize];
    ["Offset of field: MatmulAddend::data"][::std::mem::offset_of!(MatmulAddend, data) - 0usize];
    ["Offset of field: MatmulAddend::row_stride"]
        [::std::mem::offset_of!(MatmulAddend, row_stride) - 8usize];
    ["Offset of field: MatmulAddend::column_stride"]
        [::std::mem::offset_of!(MatmulAddend, column_stride) - 16usize];
    ["Offset of field: MatmulAddend::alpha"][::std::mem::offset_of!(MatmulAddend, alpha) - 24usize];
    ["Offset of field: MatmulAddend::beta"][::std::mem::offset_of!(MatmulAddend, beta) - 40usize];
    ["Offset of field: MatmulAddend::conjugate"]
        [::std::mem::offset_of!(MatmulAddend, conjugate) - 56usize];
    ["Offset of field: MatmulAddend::in_runs"]
        [::std::mem::offset_of!(MatmulAddend, in_runs) - 60usize];
    ["Offset of field: MatmulAddend::batch_strides"]
        [::std::mem::offset_of!(MatmulAddend, batch_strides) - 64usize];
};
impl Default for MatmulAddend {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct SmallDivisor {
    pub value: u32,
    pub multiplier: u32,
    pub shift: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of SmallDivisor"][::std::mem::size_of::<SmallDivisor>() - 12usize];
    ["Alignment of SmallDivisor"][::std::mem::align_of::<SmallDivisor>() - 4usize];
    ["Offset of field: SmallDivisor::value"][::std::mem::offset_of!(SmallDivisor, value) - 0usize];
    ["Offset of field: SmallDivisor::multiplier"]
        [::std::mem::offset_of!(SmallDivisor, multiplier) - 4usize];
    ["Offset of field: SmallDivisor::shift"][::std::mem::offset_of!(SmallDivisor, shift) - 8usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct Schedule {
    pub matrices: SmallDivisor,
    pub stripe_tiles: SmallDivisor,
    pub last_lines: SmallDivisor,
    pub places: SmallDivisor,
    pub lines: i32,
    pub stripes: i32,
    pub stripe_bits: i32,
    pub place_bits: i32,
    pub line_step_log2: i32,
    pub place_step_log2: i32,
    pub lo: i32,
    pub hi: i32,
    pub banded: u32,
    pub transposed: u32,
    pub reversed: u32,
    pub stripe_log2: u32,
    pub dies_log2: u32,
    pub die_run_log2: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of Schedule"][::std::mem::size_of::<Schedule>() - 104usize];
    ["Alignment of Schedule"][::std::mem::align_of::<Schedule>() - 4usize];
    ["Offset of field: Schedule::matrices"][::std::mem::offset_of!(Schedule, matrices) - 0usize];
    ["Offset of field: Schedule::stripe_tiles"]
        [::std::mem::offset_of!(Schedule, stripe_tiles) - 12usize];
    ["Offset of field: Schedule::last_lines"]
        [::std::mem::offset_of!(Schedule, last_lines) - 24usize];
    ["Offset of field: Schedule::places"][::std::mem::offset_of!(Schedule, places) - 36usize];
    ["Offset of field: Schedule::lines"][::std::mem::offset_of!(Schedule, lines) - 48usize];
    ["Offset of field: Schedule::stripes"][::std::mem::offset_of!(Schedule, stripes) - 52usize];
    ["Offset of field: Schedule::stripe_bits"]
        [::std::mem::offset_of!(Schedule, stripe_bits) - 56usize];
    ["Offset of field: Schedule::place_bits"]
        [::std::mem::offset_of!(Schedule, place_bits) - 60usize];
    ["Offset of field: Schedule::line_step_log2"]
        [::std::mem::offset_of!(Schedule, line_step_log2) - 64usize];
    ["Offset of field: Schedule::place_step_log2"]
        [::std::mem::offset_of!(Schedule, place_step_log2) - 68usize];
    ["Offset of field: Schedule::lo"][::std::mem::offset_of!(Schedule, lo) - 72usize];
    ["Offset of field: Schedule::hi"][::std::mem::offset_of!(Schedule, hi) - 76usize];
    ["Offset of field: Schedule::banded"][::std::mem::offset_of!(Schedule, banded) - 80usize];
    ["Offset of field: Schedule::transposed"]
        [::std::mem::offset_of!(Schedule, transposed) - 84usize];
    ["Offset of field: Schedule::reversed"][::std::mem::offset_of!(Schedule, reversed) - 88usize];
    ["Offset of field: Schedule::stripe_log2"]
        [::std::mem::offset_of!(Schedule, stripe_log2) - 92usize];
    ["Offset of field: Schedule::dies_log2"][::std::mem::offset_of!(Schedule, dies_log2) - 96usize];
    ["Offset of field: Schedule::die_run_log2"]
        [::std::mem::offset_of!(Schedule, die_run_log2) - 100usize];
};
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct Split {
    pub partials: *mut ::std::os::raw::c_char,
    pub all_tiles: u32,
    pub whole_tiles: u32,
    pub tiles: SmallDivisor,
    pub pieces: SmallDivisor,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of Split"][::std::mem::size_of::<Split>() - 40usize];
    ["Alignment of Split"][::std::mem::align_of::<Split>() - 8usize];
    ["Offset of field: Split::partials"][::std::mem::offset_of!(Split, partials) - 0usize];
    ["Offset of field: Split::all_tiles"][::std::mem::offset_of!(Split, all_tiles) - 8usize];
    ["Offset of field: Split::whole_tiles"][::std::mem::offset_of!(Split, whole_tiles) - 12usize];
    ["Offset of field: Split::tiles"][::std::mem::offset_of!(Split, tiles) - 16usize];
    ["Offset of field: Split::pieces"][::std::mem::offset_of!(Split, pieces) - 28usize];
};
impl Default for Split {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct MatmulParams {
    pub a: MatmulOperand,
    pub b: MatmulOperand,
    pub c: MatmulOutput,
    pub m: Divisor,
    pub n: Divisor,
    pub k: i32,
    pub last_k_tile_start: i32,
    pub fold: Fold,
    pub schedule: Schedule,
    pub clustered: u32,
    pub turns_log2: u32,
    pub all_of_k: u32,
    pub stagger_mask: u32,
    pub split: Split,
    pub row_scale: MatmulScale,
    pub column_scale: MatmulScale,
    pub batch: Batch,
    pub batch_strides: [[i64; 3usize]; 8usize],
    pub scale_strides: [[i64; 2usize]; 8usize],
    pub addend: MatmulAddend,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of MatmulParams"][::std::mem::size_of::<MatmulParams>() - 1208usize];
    ["Alignment of MatmulParams"][::std::mem::align_of::<MatmulParams>() - 8usize];
    ["Offset of field: MatmulParams::a"][::std::mem::offset_of!(MatmulParams, a) - 0usize];
    ["Offset of field: MatmulParams::b"][::std::mem::offset_of!(MatmulParams, b) - 80usize];
    ["Offset of field: MatmulParams::c"][::std::mem::offset_of!(MatmulParams, c) - 160usize];
    ["Offset of field: MatmulParams::m"][::std::mem::offset_of!(MatmulParams, m) - 280usize];
    ["Offset of field: MatmulParams::n"][::std::mem::offset_of!(MatmulParams, n) - 304usize];
    ["Offset of field: MatmulParams::k"][::std::mem::offset_of!(MatmulParams, k) - 328usize];
    ["Offset of field: MatmulParams::last_k_tile_start"]
        [::std::mem::offset_of!(MatmulParams, last_k_tile_start) - 332usize];
    ["Offset of field: MatmulParams::fold"][::std::mem::offset_of!(MatmulParams, fold) - 336usize];
    ["Offset of field: MatmulParams::schedule"]
        [::std::mem::offset_of!(MatmulParams, schedule) - 352usize];
    ["Offset of field: MatmulParams::clustered"]
        [::std::mem::offset_of!(MatmulParams, clustered) - 456usize];
    ["Offset of field: MatmulParams::turns_log2"]
        [::std::mem::offset_of!(MatmulParams, turns_log2) - 460usize];
    ["Offset of field: MatmulParams::all_of_k"]
        [::std::mem::offset_of!(MatmulParams, all_of_k) - 464usize];
    ["Offset of field: MatmulParams::stagger_mask"]
        [::std::mem::offset_of!(MatmulParams, stagger_mask) - 468usize];
    ["Offset of field: MatmulParams::split"]
        [::std::mem::offset_of!(MatmulParams, split) - 472usize];
    ["Offset of field: MatmulParams::row_scale"]
        [::std::mem::offset_of!(MatmulParams, row_scale) - 512usize];
    ["Offset of field: MatmulParams::column_scale"]
        [::std::mem::offset_of!(MatmulParams, column_scale) - 536usize];
    ["Offset of field: MatmulParams::batch"]
        [::std::mem::offset_of!(MatmulParams, batch) - 560usize];
    ["Offset of field: MatmulParams::batch_strides"]
        [::std::mem::offset_of!(MatmulParams, batch_strides) - 760usize];
    ["Offset of field: MatmulParams::scale_strides"]
        [::std::mem::offset_of!(MatmulParams, scale_strides) - 952usize];
    ["Offset of field: MatmulParams::addend"]
        [::std::mem::offset_of!(MatmulParams, addend) - 1080usize];
};
impl Default for MatmulParams {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ReduceParams {
    pub product: MatmulParams,
    pub fold: Fold,
    pub patches: Divisor,
    pub patches_across: Divisor,
    pub tile_rows: i32,
    pub tile_columns: i32,
    pub across_log2: u32,
    pub down_log2: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of ReduceParams"][::std::mem::size_of::<ReduceParams>() - 1288usize];
    ["Alignment of ReduceParams"][::std::mem::align_of::<ReduceParams>() - 8usize];
    ["Offset of field: ReduceParams::product"]
        [::std::mem::offset_of!(ReduceParams, product) - 0usize];
    ["Offset of field: ReduceParams::fold"][::std::mem::offset_of!(ReduceParams, fold) - 1208usize];
    ["Offset of field: ReduceParams::patches"]
        [::std::mem::offset_of!(ReduceParams, patches) - 1224usize];
    ["Offset of field: ReduceParams::patches_across"]
        [::std::mem::offset_of!(ReduceParams, patches_across) - 1248usize];
    ["Offset of field: ReduceParams::tile_rows"]
        [::std::mem::offset_of!(ReduceParams, tile_rows) - 1272usize];
    ["Offset of field: ReduceParams::tile_columns"]
        [::std::mem::offset_of!(ReduceParams, tile_columns) - 1276usize];
    ["Offset of field: ReduceParams::across_log2"]
        [::std::mem::offset_of!(ReduceParams, across_log2) - 1280usize];
    ["Offset of field: ReduceParams::down_log2"]
        [::std::mem::offset_of!(ReduceParams, down_log2) - 1284usize];
};
impl Default for ReduceParams {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[repr(align(128))]
#[derive(Debug, Copy, Clone)]
pub struct TensorMap {
    pub opaque: [u64; 16usize],
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of TensorMap"][::std::mem::size_of::<TensorMap>() - 128usize];
    ["Alignment of TensorMap"][::std::mem::align_of::<TensorMap>() - 128usize];
    ["Offset of field: TensorMap::opaque"][::std::mem::offset_of!(TensorMap, opaque) - 0usize];
};
impl Default for TensorMap {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[repr(align(128))]
#[derive(Debug, Copy, Clone)]
pub struct TensorMaps {
    pub a: TensorMap,
    pub b: TensorMap,
    pub c: TensorMap,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of TensorMaps"][::std::mem::size_of::<TensorMaps>() - 384usize];
    ["Alignment of TensorMaps"][::std::mem::align_of::<TensorMaps>() - 128usize];
    ["Offset of field: TensorMaps::a"][::std::mem::offset_of!(TensorMaps, a) - 0usize];
    ["Offset of field: TensorMaps::b"][::std::mem::offset_of!(TensorMaps, b) - 128usize];
    ["Offset of field: TensorMaps::c"][::std::mem::offset_of!(TensorMaps, c) - 256usize];
};
impl Default for TensorMaps {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ProbeParams {
    pub visits: *mut u32,
    pub size: [u64; 3usize],
    pub rounds: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of ProbeParams"][::std::mem::size_of::<ProbeParams>() - 40usize];
    ["Alignment of ProbeParams"][::std::mem::align_of::<ProbeParams>() - 8usize];
    ["Offset of field: ProbeParams::visits"][::std::mem::offset_of!(ProbeParams, visits) - 0usize];
    ["Offset of field: ProbeParams::size"][::std::mem::offset_of!(ProbeParams, size) - 8usize];
    ["Offset of field: ProbeParams::rounds"][::std::mem::offset_of!(ProbeParams, rounds) - 32usize];
};
impl Default for ProbeParams {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct ThinBand {
    pub begin: i32,
    pub end: i32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of ThinBand"][::std::mem::size_of::<ThinBand>() - 8usize];
    ["Alignment of ThinBand"][::std::mem::align_of::<ThinBand>() - 4usize];
    ["Offset of field: ThinBand::begin"][::std::mem::offset_of!(ThinBand, begin) - 0usize];
    ["Offset of field: ThinBand::end"][::std::mem::offset_of!(ThinBand, end) - 4usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct ThinSide {
    pub tiles: Divisor,
    pub lanes: Divisor,
    pub row_step: i64,
    pub c_step: i64,
    pub size: i32,
    pub in_runs: u32,
    pub loads: u32,
    pub slot_step: u32,
    pub stored: ThinBand,
    pub reach: ThinBand,
    pub unit: i32,
    pub banded: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of ThinSide"][::std::mem::size_of::<ThinSide>() - 104usize];
    ["Alignment of ThinSide"][::std::mem::align_of::<ThinSide>() - 8usize];
    ["Offset of field: ThinSide::tiles"][::std::mem::offset_of!(ThinSide, tiles) - 0usize];
    ["Offset of field: ThinSide::lanes"][::std::mem::offset_of!(ThinSide, lanes) - 24usize];
    ["Offset of field: ThinSide::row_step"][::std::mem::offset_of!(ThinSide, row_step) - 48usize];
    ["Offset of field: ThinSide::c_step"][::std::mem::offset_of!(ThinSide, c_step) - 56usize];
    ["Offset of field: ThinSide::size"][::std::mem::offset_of!(ThinSide, size) - 64usize];
    ["Offset of field: ThinSide::in_runs"][::std::mem::offset_of!(ThinSide, in_runs) - 68usize];
    ["Offset of field: ThinSide::loads"][::std::mem::offset_of!(ThinSide, loads) - 72usize];
    ["Offset of field: ThinSide::slot_step"][::std::mem::offset_of!(ThinSide, slot_step) - 76usize];
    ["Offset of field: ThinSide::stored"][::std::mem::offset_of!(ThinSide, stored) - 80usize];
    ["Offset of field: ThinSide::reach"][::std::mem::offset_of!(ThinSide, reach) - 88usize];
    ["Offset of field: ThinSide::unit"][::std::mem::offset_of!(ThinSide, unit) - 96usize];
    ["Offset of field: ThinSide::banded"][::std::mem::offset_of!(ThinSide, banded) - 100usize];
};
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ThinParams {
    pub rows: ThinSide,
    pub columns: ThinSide,
    pub fold: Fold,
    pub groups: Divisor,
    pub group_size: u32,
    pub matrices: u32,
    pub k_lanes_log2: u32,
    pub k_first: u32,
    pub k_runs: u32,
    pub piece_k: u32,
    pub banded: u32,
    pub reversed: u32,
    pub stores: u32,
    pub swizzle: u32,
    pub by_columns: u32,
    pub many_axes: u32,
    pub output_size: u32,
    pub padding: u32,
    pub c_band: ThinBand,
    pub matrix_strides: [i64; 3usize],
    pub piece_stride: i64,
    pub line_length: Divisor,
    pub lines: Divisor,
    pub product: MatmulParams,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of ThinParams"][::std::mem::size_of::<ThinParams>() - 1600usize];
    ["Alignment of ThinParams"][::std::mem::align_of::<ThinParams>() - 8usize];
    ["Offset of field: ThinParams::rows"][::std::mem::offset_of!(ThinParams, rows) - 0usize];
    ["Offset of field: ThinParams::columns"]
        [::std::mem::offset_of!(ThinParams, columns) - 104usize];
    ["Offset of field: ThinParams::fold"][::std::mem::offset_of!(ThinParams, fold) - 208usize];
    ["Offset of field: ThinParams::groups"][::std::mem::offset_of!(ThinParams, groups) - 224usize];
    ["Offset of field: ThinParams::group_size"]
        [::std::mem::offset_of!(ThinParams, group_size) - 248usize];
    ["Offset of field: ThinParams::matrices"]
        [::std::mem::offset_of!(ThinParams, matrices) - 252usize];
    ["Offset of field: ThinParams::k_lanes_log2"]
        [::std::mem::offset_of!(ThinParams, k_lanes_log2) - 256usize];
    ["Offset of field: ThinParams::k_first"]
        [::std::mem::offset_of!(ThinParams, k_first) - 260usize];
    ["Offset of field: ThinParams::k_runs"][::std::mem::offset_of!(ThinParams, k_runs) - 264usize];
    ["Offset of field: ThinParams::piece_k"]
        [::std::mem::offset_of!(ThinParams, piece_k) - 268usize];
    ["Offset of field: ThinParams::banded"][::std::mem::offset_of!(ThinParams, banded) - 272usize];
    ["Offset of field: ThinParams::reversed"]
        [::std::mem::offset_of!(ThinParams, reversed) - 276usize];
    ["Offset of field: ThinParams::stores"][::std::mem::offset_of!(ThinParams, stores) - 280usize];
    ["Offset of field: ThinParams::swizzle"]
        [::std::mem::offset_of!(ThinParams, swizzle) - 284usize];
    ["Offset of field: ThinParams::by_columns"]
        [::std::mem::offset_of!(ThinParams, by_columns) - 288usize];
    ["Offset of field: ThinParams::many_axes"]
        [::std::mem::offset_of!(ThinParams, many_axes) - 292usize];
    ["Offset of field: ThinParams::output_size"]
        [::std::mem::offset_of!(ThinParams, output_size) - 296usize];
    ["Offset of field: ThinParams::padding"]
        [::std::mem::offset_of!(ThinParams, padding) - 300usize];
    ["Offset of field: ThinParams::c_band"][::std::mem::offset_of!(ThinParams, c_band) - 304usize];
    ["Offset of field: ThinParams::matrix_strides"]
        [::std::mem::offset_of!(ThinParams, matrix_strides) - 312usize];
    ["Offset of field: ThinParams::piece_stride"]
        [::std::mem::offset_of!(ThinParams, piece_stride) - 336usize];
    ["Offset of field: ThinParams::line_length"]
        [::std::mem::offset_of!(ThinParams, line_length) - 344usize];
    ["Offset of field: ThinParams::lines"][::std::mem::offset_of!(ThinParams, lines) - 368usize];
    ["Offset of field: ThinParams::product"]
        [::std::mem::offset_of!(ThinParams, product) - 392usize];
};
impl Default for ThinParams {
    fn default() -> Self {
        let mut s = ::std::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::std::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
