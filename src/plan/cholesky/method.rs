//! Chooses how a factorisation in tiles is cut into launches.

use super::factorisation::{Factorisation, TILE};
use crate::kernels::cholesky::CholeskyVariant;
use crate::plan::{Limits, Options};
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};
use crate::types::family::Family;

// These count tiles along a side. They are from sweeps of an H200, and are assumed for AMD's cards.

/// The most for which a chain is no slower without products, and the panel that it takes beyond that.
/// A unit holds one block of complex128, which idles it while it waits.
const CHAINED: [u64; 2] = [128, 32];
const CHAINED_COMPLEX128: [u64; 2] = [48, 16];

/// A step's diagonal tile sums its terms alone, so its panels are narrow.
const STEPPED_PANEL: u64 = 4;

/// The most that one block takes. Past it, the last round of blocks would leave the card idle too long.
const MOST_WHOLE: u64 = 16;

/// The tickets have 32 bits.
const MOST_TICKETS: u64 = 1 << 31;

/// A panel is this many columns of tiles. After each, a product takes its terms from the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// One launch, in which a thread, a lane group or a block takes a whole matrix.
    Whole,
    /// One launch for each panel, whose blocks wait for one another in the workspace.
    Chained { panel: u64 },
    /// Two launches for each column of tiles: for the one on the diagonal, and for those below.
    Stepped { panel: u64 },
}

impl Method {
    /// A forced kernel's name may end in `/` and a method, and then in `/` and the columns of a
    /// panel. Gives the options without them.
    pub(super) fn forced_by(options: &Options) -> Result<Option<(Options, Self)>> {
        let Some(whole) = &options.kernel else { return Ok(None) };
        let Some((name, rest)) = whole.split_once('/') else { return Ok(None) };
        let (method, panel) = match rest.split_once('/') {
            Some((method, columns)) => {
                let columns = columns.parse::<u32>().ok().map(u64::from);
                (method, columns.filter(|&own| own > 0 && own.is_multiple_of(TILE)))
            }
            None => (rest, Some(u32::MAX.into())),
        };
        let method = match (method, panel.map(|columns| columns / TILE)) {
            ("whole", _) if method == rest => Self::Whole,
            ("chained", Some(panel)) => Self::Chained { panel },
            ("stepped", Some(panel)) => Self::Stepped { panel },
            _ => {
                let rule = format!(
                    "after / comes whole, chained or stepped, and the last two may be followed by \
                     / and a multiple of {TILE}"
                );
                return Err(Error::argument("the kernel", whole, rule));
            }
        };
        let kernel = (!name.is_empty()).then(|| name.to_owned());
        Ok(Some((Options { kernel, ..options.clone() }, method)))
    }
}

impl Factorisation {
    /// The best way with no workspace, and the best with one if that is better. A forced method is
    /// taken wherever it can be.
    pub(super) fn methods(
        &self,
        variant: CholeskyVariant,
        forced: Option<Method>,
        limits: &Limits,
    ) -> (Method, Option<Method>) {
        let CholeskyVariant::Tiles(kernel) = variant else { return (Method::Whole, None) };
        let (tiles, matrices) = (self.tiles(), self.batch.matrices());
        let chained = |panel| {
            let fits = matrices.saturating_mul(self.tiles_from(0)) <= MOST_TICKETS;
            fits.then_some(Method::Chained { panel })
        };
        match forced {
            Some(Method::Chained { panel }) => return (Method::Stepped { panel }, chained(panel)),
            Some(method) => return (method, None),
            None => {}
        }

        let resident = if limits.family == Family::Host { 1 } else { kernel.resident };
        let places = u64::from(limits.units) * u64::from(resident);
        // Each of the three tiles of a side of two needs the one before, so a chain gains nothing.
        if tiles <= 2 || matrices >= 2 * places && tiles <= MOST_WHOLE {
            return (Method::Whole, None);
        }
        let plain = match tiles <= STEPPED_PANEL || 2 * matrices >= places && tiles <= MOST_WHOLE {
            true => Method::Whole,
            false => Method::Stepped { panel: STEPPED_PANEL },
        };
        let [most, panel] =
            if self.dtype == DType::Complex128 { CHAINED_COMPLEX128 } else { CHAINED };
        (plain, chained(if tiles <= most { tiles } else { panel }))
    }
}
