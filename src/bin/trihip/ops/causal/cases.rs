//! Causal products: every variant whole and in segments, then hard inputs, then random layouts.

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;
use trihip::DType::{self, BF16, F16, F32};
use trihip::Layout;

use super::data::Data;
use super::job::{CAUSAL_TYPES, CausalJob, FinalState};
use crate::job::{Coverage, Loaded, Placement, Tuning};
use crate::suite::{
    Context, Kernels, Level, Storage, Suite, at_least_one, broadcast, edgy_size, guarded, tangled,
    tight,
};

const RANDOM: Data = Data::Random { rate: 0.02 };

#[derive(Clone, Copy)]
struct Kind {
    dtype: DType,
    delta: bool,
}

impl Kind {
    /// With a decay and both states. `sizes` are the heads, T, Dk and Dv.
    fn job(self, sizes: [usize; 4], offsets: Option<&[usize]>, data: Data) -> CausalJob {
        let [heads, tokens, keys, values] = sizes;
        let rows = |features| Storage::ALIGNED.place(&[heads, tokens, features]);
        let gate = |dtype| (guarded(&[heads, tokens], &[1, heads as isize], 0), dtype);
        let sequences = offsets.map(|offsets| offsets.len() - 1);
        let state = Storage::PACKED.place(&[sequences.as_slice(), &[heads, keys, values]].concat());
        CausalJob {
            dtype: self.dtype,
            tokens: [keys, keys, values, values].map(rows),
            log_decay: Some(gate(F32)),
            beta: self.delta.then(|| gate(self.dtype)),
            state: Some(state),
            final_state: FinalState::InPlace,
            offsets: offsets.map(<[usize]>::to_vec),
            scale: 0.5,
            reverse: false,
            data,
        }
    }
}

pub fn add(suite: &mut Suite) {
    let kinds =
        CAUSAL_TYPES.into_iter().flat_map(|dtype| [false, true].map(|delta| Kind { dtype, delta }));
    for (index, kind) in kinds.enumerate() {
        let label =
            format!("causal/{}/{}", if kind.delta { "delta rule" } else { "matmul" }, kind.dtype);
        add_variants(suite, &label, kind);
        add_strided(suite, &label, kind);
        add_hard(suite, &label, kind);
        suite.add_random(&label, index, [3, 25], move |context, rng, _, most| {
            let job = random(rng, kind, most.min(150));
            context.check(&job, Kernels::One(rng.usize(..12)))?;
            if rng.u8(..3) == 0 {
                in_segments(context, &job, rng.u64(2..6), Some(rng.usize(..12)))
            } else {
                Ok(())
            }
        });
    }
    for delta in [false, true] {
        let kind = Kind { dtype: BF16, delta };
        let name = if delta { "delta rule" } else { "matmul" };
        suite.add(
            Level::Large,
            format!("causal/{name}/a long sequence, as planned"),
            move |context| {
                let job = kind.job([2, 20_000, 128, 128], None, Data::Random { rate: 0.0002 });
                context.check(&job, Kernels::Planned)
            },
        );
        suite.add(
            Level::Large,
            format!("causal/{name}/keys that span over 2^32 bytes"),
            move |context| {
                let mut job = kind.job([1, 40, 64, 64], None, RANDOM);
                let layout = Layout::new([1, 40, 64], [0, 1 << 26, 1], 0)?;
                job.tokens[1] = Placement { layout, len: 40 << 26 };
                context.check(&job, Kernels::Every)
            },
        );
    }
}

/// Runs each kernel, or only the n-th, whole and then in segments. On random data the errors must
/// also be no more than rounding gives.
fn in_segments(
    context: &Context,
    job: &CausalJob,
    segments: u64,
    only: Option<usize>,
) -> Result<()> {
    let mut loaded = context.load(job)?;
    let mut names = loaded.kernels(&context.device)?;
    match only {
        Some(n) => names = names.get(n % names.len().max(1)).copied().into_iter().collect(),
        None => names = at_least_one(names)?,
    }
    for name in names {
        let tuning = Tuning::forcing(&format!("{name}/{segments}"));
        context
            .run(&mut *loaded, &tuning)
            .with_context(|| format!("in {segments} segments, {job:?}"))?;
        let verdict = loaded.verify(&context.stream, Coverage::All)?;
        let is_strict = job.data == RANDOM && only.is_none();
        ensure!(
            verdict.is_strict_match || !is_strict,
            "{name} is not accurate: {}",
            verdict.report
        );
        loaded.reset(&context.stream, Coverage::All)?;
    }
    Ok(())
}

fn add_variants(suite: &mut Suite, label: &str, kind: Kind) {
    // Each Dk is for another size of kernel. The first segment has outputs, the second a summary, and
    // the third a ragged end.
    let (quick, full) = (Level::Quick, Level::Full);
    for (level, name, sizes, data) in [
        (quick, "exact, Dk 24", [1, 70, 24, 72], Data::Exact),
        (quick, "Dk 72", [1, 70, 72, 24], RANDOM),
        (quick, "exact, Dk 200", [1, 65, 200, 8], Data::Exact),
        (full, "Dk 64, long segments", [1, 250, 64, 24], RANDOM),
        (full, "exact, Dk 128", [1, 130, 128, 128], Data::Exact),
    ] {
        let job = kind.job(sizes, None, data);
        suite.add(level, format!("{label}/{name}"), move |context| {
            in_segments(context, &job, 3, None)
        });
    }
    let mut add = |level, name, which, job: CausalJob| {
        suite.add_job(level, format!("{label}/{name}"), which, Box::new(job));
    };
    add(quick, "decoding", Kernels::EveryFolded, kind.job([3, 1, 16, 8], None, RANDOM));
    add(
        quick,
        "decoding, a ragged slice",
        Kernels::Every,
        kind.job([1, 3, 100, 70], None, Data::Exact),
    );
    add(
        full,
        "decoding, the largest state",
        Kernels::Every,
        kind.job([2, 2, 256, 256], None, RANDOM),
    );
    add(full, "the largest state", Kernels::Every, kind.job([1, 33, 256, 256], None, Data::Exact));
    let plain = kind.job([2, 40, 32, 16], None, RANDOM);
    let plain = CausalJob { log_decay: None, state: None, final_state: FinalState::None, ..plain };
    add(quick, "no decay and no state", Kernels::Every, plain);
    for (name, sizes) in
        [("no token", [2, 0, 8, 8]), ("no key", [2, 5, 0, 8]), ("no value", [2, 5, 8, 0])]
    {
        let final_state = FinalState::Apart(tight(&[sizes[0], sizes[2], sizes[3]]));
        add(
            quick,
            name,
            Kernels::Every,
            CausalJob { final_state, ..kind.job(sizes, None, RANDOM) },
        );
    }
}

/// Operands that the matrix cores' kernels cannot move 16 bytes at a time.
fn add_strided(suite: &mut Suite, label: &str, kind: Kind) {
    let by_tokens = |shape: &[usize]| Storage::PACKED.by_columns(true).place(shape);
    // The two 16-bit types differ in nothing that moves data.
    let quick = if kind.dtype == F16 { Level::Full } else { Level::Quick };
    for (level, sizes, data) in [
        (quick, [1, 70, 13, 3], RANDOM),
        (quick, [1, 37, 67, 69], Data::Exact),
        (quick, [1, 33, 255, 5], Data::Exact),
        (Level::Full, [2, 100, 127, 250], RANDOM),
    ] {
        // With no gap after a token, a memory checker sees any access past the last feature.
        let job = kind.job(sizes, None, data);
        let tokens = job.tokens.each_ref().map(|own| tight(own.layout.shape()));
        let job = CausalJob { tokens, ..job };
        suite.add(level, format!("{label}/odd sizes, Dk {}", sizes[2]), move |context| {
            in_segments(context, &job, 3, None)
        });
    }
    for (operand, name) in ["q", "k", "v", "out"].into_iter().enumerate() {
        let mut job = kind.job([1, 35, 16, 8], None, Data::Exact);
        job.tokens[operand] = by_tokens(job.tokens[operand].layout.shape());
        let level = if kind.dtype == BF16 { quick } else { Level::Full };
        suite.add_job(
            level,
            format!("{label}/only {name} transposed"),
            Kernels::Every,
            Box::new(job),
        );
    }
    let job = kind.job([1, 35, 72, 8], None, RANDOM);
    let tokens = job.tokens.each_ref().map(|own| Storage::SKEWED.place(own.layout.shape()));
    let job = Box::new(CausalJob { tokens, reverse: true, ..job });
    suite.add_job(quick, format!("{label}/unaligned, reversed"), Kernels::Every, job);
}

fn add_hard(suite: &mut Suite, label: &str, kind: Kind) {
    let mut add = |name, job: CausalJob| {
        suite.add_job(Level::Quick, format!("{label}/{name}"), Kernels::Every, Box::new(job));
    };
    // The inverse of such a decay's running product overflows after four tokens.
    add("a decay of 1e-12", kind.job([1, 40, 16, 8], None, Data::SteadyDecay(1e-12f64.ln())));
    // The last three tokens hold NaN.
    let job = kind.job([1, 12, 8, 8], Some(&[0, 5, 5, 9]), RANDOM);
    let final_state = FinalState::Apart(tight(&[3, 1, 8, 8]));
    add("an empty sequence, and unused tokens", CausalJob { final_state, ..job });
    // A running sum of log decays would have no digits left for the slow ones.
    add("slow decays among resets", kind.job([1, 40, 16, 8], None, Data::Resets));
    if kind.delta {
        add("keys that are nearly alike", kind.job([1, 70, 64, 16], None, Data::AlikeKeys));
    }

    suite.add(Level::Quick, format!("{label}/100 tokens as 37 and 63"), move |context| {
        let Context { stream, device, .. } = context;
        let mut loaded = kind.job([1, 100, 16, 8], None, RANDOM).load_own(stream)?;
        for name in at_least_one(loaded.kernels(device)?)? {
            loaded.reset(stream, Coverage::All)?;
            for tokens in [0..37, 37..100] {
                loaded.launch_on(tokens)?.run(stream, &Tuning::forcing(name))?;
            }
            loaded.check(stream, Coverage::All).context(name)?;
        }
        Ok(())
    });
    suite.add(Level::Quick, format!("{label}/sequences in segments, reversed"), move |context| {
        let job = kind.job([2, 240, 8, 8], Some(&[3, 70, 70, 200, 205, 238]), Data::Exact);
        in_segments(context, &CausalJob { reverse: true, ..job }, 5, Some(0))
    });
    suite.add(Level::Full, format!("{label}/more sequences than a launch takes"), move |context| {
        let offsets: Vec<_> = (0..=130).map(|i| i * 3 / 2 + if i > 100 { 90 } else { 0 }).collect();
        in_segments(context, &kind.job([1, 285, 8, 8], Some(&offsets), RANDOM), 3, Some(0))
    });
}

fn random(rng: &mut Rng, kind: Kind, most: usize) -> CausalJob {
    // Half of the jobs can be moved 16 bytes at a time.
    let multiple = if rng.bool() { 8 } else { 1 };
    let [keys, values] = [(); 2].map(|()| edgy_size(rng, most).next_multiple_of(multiple));
    let (tokens, batch) = (edgy_size(rng, most), [1, 2].map(|most| rng.usize(1..=most + 1)));
    let batch = &batch[..rng.usize(0..3)];
    let offsets = rng.bool().then(|| {
        let mut offsets: Vec<_> = (0..rng.usize(1..5)).map(|_| rng.usize(..=tokens)).collect();
        offsets.sort_unstable();
        offsets
    });
    let sequences = offsets.as_ref().map(|offsets| offsets.len() - 1);

    let mut rows = |features, may_broadcast: bool| {
        let shape = broadcast(rng, batch, [tokens, features], may_broadcast);
        if multiple == 8 { Storage::ALIGNED.place(&shape) } else { tangled(rng, &shape, false) }
    };
    // The oracle takes the batch axes from q, k and v, so v has them all.
    let placed = [rows(keys, true), rows(keys, true), rows(values, false), rows(values, false)];
    let mut gate = || {
        let shape = broadcast(rng, batch, [tokens, 1], true);
        (tangled(rng, &shape[..shape.len() - 1], false), CAUSAL_TYPES[rng.usize(..3)])
    };
    let (log_decay, beta) = (gate(), gate());
    let in_place = rng.u8(..3) == 0;
    let mut state = |may_broadcast: bool| {
        let shape =
            [sequences.as_slice(), &broadcast(rng, batch, [keys, values], may_broadcast)].concat();
        tangled(rng, &shape, may_broadcast)
    };
    let (first, last) = (state(!in_place), state(false));
    CausalJob {
        dtype: kind.dtype,
        tokens: placed,
        log_decay: rng.bool().then_some(log_decay),
        beta: kind.delta.then_some(beta),
        state: (in_place || rng.bool()).then_some(first),
        final_state: match in_place {
            true => FinalState::InPlace,
            false if rng.bool() => FinalState::Apart(last),
            false => FinalState::None,
        },
        offsets,
        scale: [1.0, -0.25][rng.usize(..2)],
        reverse: rng.bool(),
        data: [Data::Exact, RANDOM, Data::Random { rate: 1.0 }][rng.usize(..3)],
    }
}
