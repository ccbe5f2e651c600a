//! Whether a mask or a copy sends its data past the caches, with nontemporal accesses.

use super::Limits;

/// What a launch moves in one direction.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub bytes: u128,
    /// Each cache line is used whole, and once. If not, the cache has to keep it for its other uses.
    pub streams: bool,
}

/// Whether the loads, and the stores, are nontemporal. `flows` gives what is read and written.
///
/// An input that does not fit beside the output would only push that out of the cache, where the
/// next kernel may look for it. An output that does not fit by itself will not be found there anyway.
pub(super) fn nontemporal(limits: &Limits, flows: impl FnOnce() -> [Flow; 2]) -> [u32; 2] {
    let Some(cache) = limits.cache_bytes() else { return [0; 2] };
    let [read, written] = flows();
    let overflows = |bytes| bytes > u128::from(cache);
    let loads = read.streams && read.bytes > 0 && overflows(read.bytes + written.bytes);
    [loads, written.streams && overflows(written.bytes)].map(u32::from)
}

#[cfg(test)]
mod tests {
    use crate::kernels::Body;
    use crate::kernels::abi::{CopyParams, FlatMaskParams, MaskParams};
    use crate::plan::{Limits, Options, Target, mask};
    use crate::{Layout, Rest, View};

    const UPPER: [i64; 2] = [0, i64::MAX];
    const ZERO: Rest<[u32; 4]> = Rest::Fill([0; 4]);

    /// What the kernel is told, for an upper triangle of f32. With no input it is in place.
    fn told(target: &str, input: Option<Layout>, output: Layout, rest: Rest<[u32; 4]>) -> [u32; 2] {
        let view = |layout| View::<f32>::placeholder(layout).unwrap();
        let (input, output) = (input.map(view), view(output));
        let source = input.as_ref().map(|input| mask::Source::Input(input.raw.operand("input")));
        let (source, output) = (source.unwrap_or(mask::Source::InPlace), output.raw.operand("out"));
        let limits = Limits::for_target(target).unwrap();
        let target = Target::of(&limits);
        let problem = mask::Problem { source, output, kept: UPPER, unit: None, rest };
        let launch = problem.plan(&target, &Options::default()).unwrap();
        let (geometry, params) = launch.parts().next().unwrap();
        macro_rules! flags {
            ($Params:ty) => {{
                // SAFETY: this kind of kernel has these parameters, which `launch` keeps alive.
                let params = unsafe { &*params.cast::<$Params>() };
                [params.nontemporal_loads, params.nontemporal_stores]
            }};
        }
        match geometry.kernel.body {
            Body::FlatMask(_) => flags!(FlatMaskParams),
            Body::Mask(_) => flags!(MaskParams),
            _ => flags!(CopyParams),
        }
    }

    fn square(side: usize) -> Layout {
        Layout::row_major([side, side]).unwrap()
    }

    #[test]
    fn only_what_cannot_stay_in_the_cache_goes_past_it() {
        // A side of 8192 is 256 MiB, which is gfx942's cache. Half as much again is read.
        for (target, side, expected) in [
            ("gfx942", 4096, [0, 0]),
            ("gfx942", 8192, [1, 0]),
            ("gfx942", 8193, [1, 1]),
            ("gfx90a", 1024, [0, 0]),
            ("gfx90a", 4096, [1, 1]),
            ("sm_90", 65536, [0, 0]),
        ] {
            let told = told(target, Some(square(side)), square(side), ZERO);
            assert_eq!(told, expected, "{target} at {side}");
        }
        // Half is written, by a mask in place and by a copy that keeps the rest.
        assert_eq!(told("gfx942", None, square(10240), ZERO), [0, 0]);
        assert_eq!(told("gfx942", None, square(12288), ZERO), [0, 1]);
        assert_eq!(told("gfx942", Some(square(10240)), square(10240), Rest::Keep), [1, 0]);
        assert_eq!(told("gfx942", Some(square(12288)), square(12288), Rest::Keep), [1, 1]);
    }

    #[test]
    fn cache_lines_that_are_used_again_stay() {
        let told = |input, output, rest| told("gfx90a", input, output, rest);
        let (side, batch) = (4096, [3, 4096, 4096]);
        let broadcast = square(side).broadcast_to(batch).unwrap();
        for rest in [ZERO, Rest::Keep] {
            let output = Layout::row_major(batch).unwrap();
            assert_eq!(told(Some(broadcast.clone()), output, rest), [0, 1]);
            // Tiles share cache lines unless the rows are aligned to them.
            assert_eq!(told(Some(square(side).transpose()), square(side), rest), [1, 1]);
            assert_eq!(told(Some(square(side + 1).transpose()), square(side + 1), rest), [0, 0]);
            let gaps = || square(2 * side).step_by(1, 2).unwrap();
            assert_eq!(told(Some(gaps()), gaps(), rest), [0, 0]);
        }
        assert_eq!(told(Some(square(side)), square(side), Rest::Mirror), [0, 1]);
        assert_eq!(told(None, square(side), Rest::Mirror), [1, 1]);
    }
}
