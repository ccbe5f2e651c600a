//! Parts, scalars and rests. Their kinds are integers, since C may store any value in an enum.

use trihip::dynamic::Region;
use trihip::{Complex, Rest, Triangle, Value};

use crate::status::{Result, bad_argument};

/// Every element.
pub const TRIHIP_PART_WHOLE: i32 = 0;
/// `diagonal` and what is below it.
pub const TRIHIP_PART_LOWER: i32 = 1;
/// `diagonal` and what is above it.
pub const TRIHIP_PART_UPPER: i32 = 2;
/// The diagonals from `lowest` to `highest`, both included.
pub const TRIHIP_PART_BAND: i32 = 3;

/// The live elements of a matrix. Diagonal k is the elements with column - row == k.
/// Make one with trihip_lower, trihip_upper, trihip_unit or trihip_diagonals.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct trihip_part {
    /// One of TRIHIP_PART_*. The fields that it does not use must be zero.
    pub kind: i32,
    /// Whether a triangle's edge is taken to be ones.
    pub unit: i32,
    /// A triangle's edge.
    pub diagonal: i64,
    /// A band's first diagonal.
    pub lowest: i64,
    /// A band's last diagonal.
    pub highest: i64,
}

impl trihip_part {
    pub(crate) fn region(self, name: &str) -> Result<Region> {
        let edge = |half: Triangle| {
            let part = half.diagonal(self.diagonal);
            Region::Triangle(if self.unit == 0 { part } else { part.unit() })
        };
        match (self.kind, (self.unit, self.diagonal), (self.lowest, self.highest)) {
            (TRIHIP_PART_WHOLE, (0, 0), (0, 0)) => Ok(Region::Whole),
            (TRIHIP_PART_LOWER, _, (0, 0)) => Ok(edge(Triangle::lower())),
            (TRIHIP_PART_UPPER, _, (0, 0)) => Ok(edge(Triangle::upper())),
            (TRIHIP_PART_BAND, (0, 0), (lowest, highest)) => Ok(Region::Band(lowest, highest)),
            _ => Err(bad_argument(name, format!("{self:?}"), &kind_rule("PART"))),
        }
    }

    pub(crate) fn triangle(self) -> Result<Triangle> {
        let refuse = || bad_argument("part", format!("{self:?}"), "it must be a triangle");
        self.region("part")?.triangle().ok_or_else(refuse)
    }
}

/// The option's own default.
pub const TRIHIP_SCALAR_DEFAULT: i64 = 0;
/// `integer`.
pub const TRIHIP_SCALAR_INT: i64 = 1;
/// The bits of `integer`, as a uint64_t.
pub const TRIHIP_SCALAR_UINT: i64 = 2;
/// `re` + `im` i.
pub const TRIHIP_SCALAR_FLOAT: i64 = 3;

/// A number. It is rounded to a floating-point element, and refused if the type cannot hold it.
/// Make one with trihip_int, trihip_uint, trihip_float or trihip_complex.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct trihip_scalar {
    /// One of TRIHIP_SCALAR_*. The fields that it does not use must be zero.
    pub kind: i64,
    /// A whole number.
    pub integer: i64,
    /// The real part.
    pub re: f64,
    /// The imaginary part.
    pub im: f64,
}

impl trihip_scalar {
    /// `None` leaves the crate's default.
    pub(crate) fn value(self, name: &str) -> Result<Option<Value>> {
        Ok(Some(match (self.kind, self.integer, self.re, self.im) {
            (TRIHIP_SCALAR_DEFAULT, 0, 0.0, 0.0) => return Ok(None),
            (TRIHIP_SCALAR_INT, whole, 0.0, 0.0) => whole.into(),
            (TRIHIP_SCALAR_UINT, bits, 0.0, 0.0) => (bits as u64).into(),
            (TRIHIP_SCALAR_FLOAT, 0, re, 0.0) => re.into(),
            (TRIHIP_SCALAR_FLOAT, 0, re, im) => Complex::new(re, im).into(),
            _ => return Err(bad_argument(name, format!("{self:?}"), &kind_rule("SCALAR"))),
        }))
    }

    pub(crate) fn or_one(self, name: &str) -> Result<Value> {
        Ok(self.value(name)?.unwrap_or(Value::Int(1)))
    }
}

pub(crate) const ZEROS: Rest<Value> = Rest::Fill(Value::Int(0));

/// The operation's own default.
pub const TRIHIP_REST_DEFAULT: i64 = 0;
/// It keeps its bits.
pub const TRIHIP_REST_KEEP: i64 = 1;
/// It becomes `value`, or zero.
pub const TRIHIP_REST_FILL: i64 = 2;
/// It becomes the transpose of the live half.
pub const TRIHIP_REST_MIRROR: i64 = 3;
/// It becomes the conjugate transpose of the live half.
pub const TRIHIP_REST_HERMITIAN: i64 = 4;

/// What becomes of an output outside its part. Set `kind`, or make one with trihip_fill.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct trihip_rest {
    /// One of TRIHIP_REST_*.
    pub kind: i64,
    /// Only for TRIHIP_REST_FILL.
    pub value: trihip_scalar,
}

impl trihip_rest {
    pub(crate) fn or(self, default: Rest<Value>) -> Result<Rest<Value>> {
        match (self.kind, self.value.value("rest.value")?) {
            (TRIHIP_REST_DEFAULT, None) => Ok(default),
            (TRIHIP_REST_KEEP, None) => Ok(Rest::Keep),
            (TRIHIP_REST_FILL, value) => Ok(value.map_or(ZEROS, Rest::Fill)),
            (TRIHIP_REST_MIRROR, None) => Ok(Rest::Mirror),
            (TRIHIP_REST_HERMITIAN, None) => Ok(Rest::Hermitian),
            _ => Err(bad_argument("rest", format!("{self:?}"), &kind_rule("REST"))),
        }
    }
}

fn kind_rule(family: &str) -> String {
    format!(
        "its kind must be one of TRIHIP_{family}_*, with zeros in the fields that it does not use"
    )
}

pub(crate) fn size(name: &str, size: i64) -> Result<usize> {
    size.try_into().map_err(|_| bad_argument(name, size, "it cannot be negative"))
}
