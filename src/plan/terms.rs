//! An estimate of a kernel's time, split into the terms that a tuning scales.

macro_rules! terms {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// A number for each term of an estimate: its microseconds, or the factor that corrects
        /// them. None is negative.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Terms {
            $($(#[$doc])* pub $name: f32,)*
        }

        #[cfg_attr(not(feature = "tuning"), allow(dead_code))]
        impl Terms {
            /// How many there are.
            pub const COUNT: usize = [$(stringify!($name)),*].len();
            /// As a tuning file has them.
            pub const NAMES: [&str; Self::COUNT] = [$(stringify!($name)),*];

            /// The same number for each.
            pub const fn all(value: f32) -> Self {
                Self { $($name: value),* }
            }

            /// In the order of [`NAMES`](Self::NAMES).
            pub fn from_array([$($name),*]: [f32; Self::COUNT]) -> Self {
                Self { $($name),* }
            }

            /// In the order of [`NAMES`](Self::NAMES).
            pub fn to_array(self) -> [f32; Self::COUNT] {
                [$(self.$name),*]
            }

            #[inline(always)]
            fn times(&self, factors: &Self) -> Self {
                Self { $($name: self.$name * factors.$name),* }
            }
        }
    };
}

terms! {
    /// From the launch to the first k-tile, and from the last store to the end.
    start,
    /// Masking the k-tiles that a diagonal crosses.
    diagonal,
    /// The busiest unit's multiply-adds.
    arithmetic,
    /// What its k-tiles cost beyond their arithmetic.
    loads,
    /// More for its loads that are not aligned.
    unaligned_loads,
    /// Writing its results.
    stores,
    /// The traffic from the L2 cache.
    cache,
    /// In a block that has its unit to itself, the wait for each k-tile's loads.
    latency,
    /// More for its loads that are not aligned.
    unaligned_latency,
    /// Its arithmetic, with no other block to fill the gaps.
    lone_arithmetic,
    /// Writing its results.
    lone_stores,
    /// Starting each of its tiles.
    tile_start,
}

impl Terms {
    /// The estimate, with each term scaled by its factor.
    #[inline]
    pub fn total(&self, factors: &Self) -> f32 {
        let (added, bounds) = self.times(factors).sums();
        added + soft_maximum(bounds)
    }

    /// No more than [`total`](Self::total), and quicker.
    #[inline(always)]
    pub(super) fn least_total(&self, factors: &Self) -> f32 {
        let (added, [busy, _, waiting]) = self.times(factors).sums();
        added + busy.max(waiting)
    }

    /// A total grows with each term, so terms that are each no larger have no larger a total,
    /// whatever the factors. The margin is for rounding.
    pub(super) fn are_each_within(&self, others: &Self) -> bool {
        self.to_array().iter().zip(others.to_array()).all(|(own, other)| *own <= other * 1.001)
    }

    /// The time that nothing overlaps, and the three times that overlap one another.
    #[inline(always)]
    fn sums(&self) -> (f32, [f32; 3]) {
        let busy = (self.arithmetic + self.loads) + (self.unaligned_loads + self.stores);
        let waiting = (self.latency + self.unaligned_latency)
            + (self.lone_arithmetic + self.lone_stores)
            + self.tile_start;
        (self.start + self.diagonal, [busy, self.cache, waiting])
    }
}

fn soft_maximum(times: [f32; 3]) -> f32 {
    times.iter().map(|&time| f64::from(time).powi(4)).sum::<f64>().sqrt().sqrt() as f32
}
