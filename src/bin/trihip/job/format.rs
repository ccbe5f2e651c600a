//! Elements whose type is known only at run time: making them, and reading them from text.

use std::fmt;
use std::ops::{Deref, DerefMut};

use anyhow::{Result, anyhow};
use bytemuck::Pod;
use trihip::{Complex, DType, Rest, Value, bf16, f16};

use super::pattern::{fraction, noise};

/// A real type takes the real part.
pub type Number = Complex<f64>;

/// The bytes of some elements, aligned for any type.
pub struct Elements {
    words: Vec<u64>,
    bytes: usize,
}

impl Elements {
    pub fn zeros(dtype: DType, len: usize) -> Self {
        let bytes = len * dtype.size();
        Self { words: vec![0; bytes.div_ceil(8)], bytes }
    }

    /// For as many as a device holds.
    pub fn try_zeros(dtype: DType, len: usize) -> trihip::Result<Self> {
        let bytes = len * dtype.size();
        Ok(Self { words: trihip::native::host_words(bytes)?, bytes })
    }

    pub fn from_fn(dtype: DType, len: usize, value: &mut dyn FnMut(usize) -> Number) -> Self {
        let (mut elements, mut count) = (Self::zeros(dtype, len), 0);
        (Format::of(dtype).round)(&mut elements, &mut || {
            count += 1;
            value(count - 1)
        });
        elements
    }
}

impl Deref for Elements {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.bytes]
    }
}

impl DerefMut for Elements {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.bytes]
    }
}

/// One element.
#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    dtype: DType,
    bytes: [u8; 16],
}

impl Scalar {
    pub fn new(dtype: DType, element: &[u8]) -> Self {
        let mut bytes = [0; 16];
        bytes[..dtype.size()].copy_from_slice(element);
        Self { dtype, bytes }
    }

    pub fn parse(dtype: DType, name: &str, text: &str) -> Result<Self> {
        let refusal = || anyhow!("{name} is {text:?}, but it must be a value of type {dtype}");
        (Format::of(dtype).parse)(dtype, text).ok_or_else(refusal)
    }

    /// For the reference. `T` has its size.
    pub fn get<T: bytemuck::CheckedBitPattern>(self) -> T {
        bytemuck::checked::pod_read_unaligned(&self.bytes[..self.dtype.size()])
    }

    /// For an operation.
    pub fn value(self) -> Value {
        (Format::of(self.dtype).value)(self)
    }

    pub fn number(self) -> Number {
        match self.value() {
            Value::Int(value) => (value as f64).into(),
            Value::Float(value) => value.into(),
            Value::Complex(value) => value,
            _ => f64::NAN.into(),
        }
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.value(), f)
    }
}

pub fn parse_rest(dtype: DType, rest: &Rest<String>) -> Result<Rest<Scalar>> {
    Ok(match rest {
        Rest::Fill(text) => Rest::Fill(Scalar::parse(dtype, "the fill value", text)?),
        Rest::Mirror => Rest::Mirror,
        Rest::Hermitian => Rest::Hermitian,
        _ => Rest::Keep,
    })
}

pub fn map_fill<T>(rest: Rest<Scalar>, convert: fn(Scalar) -> T) -> Rest<T> {
    match rest {
        Rest::Fill(value) => Rest::Fill(convert(value)),
        Rest::Mirror => Rest::Mirror,
        Rest::Hermitian => Rest::Hermitian,
        _ => Rest::Keep,
    }
}

/// All that is compiled for each element type. A run is the aligned bytes of whole elements.
#[derive(Clone, Copy)]
pub struct Format {
    pub dtype: DType,
    /// Fill a run from the noise of consecutive indices, given the first.
    pub any_bits: fn(u64, &mut [u8]),
    pub random: fn(u64, &mut [u8]),
    /// Fills a run with each next number, rounded.
    pub round: fn(&mut [u8], &mut dyn FnMut() -> Number),
    parse: fn(DType, &str) -> Option<Scalar>,
    value: fn(Scalar) -> Value,
    /// It spoils any sum that it reaches, and is unlikely to be anyone's result.
    poison: Number,
}

impl Format {
    pub fn of(dtype: DType) -> Self {
        match dtype {
            DType::Bool => Self {
                any_bits: |first, run| from_noise(first, run, |noise| noise as u8 & 1),
                random: |first, run| (Self::of(DType::Bool).any_bits)(first, run),
                round: |run, next| run.fill_with(|| u8::from(next().re != 0.0)),
                parse: |dtype, text| {
                    let index =
                        ["0", "false", "1", "true"].iter().position(|&name| name == text)?;
                    Some(Scalar::new(dtype, &[u8::from(index >= 2)]))
                },
                ..Self::new::<u8>(dtype)
            },
            DType::U8 => Self::new::<u8>(dtype),
            DType::I8 => Self::new::<i8>(dtype),
            DType::U16 => Self::new::<u16>(dtype),
            DType::I16 => Self::new::<i16>(dtype),
            DType::U32 => Self::new::<u32>(dtype),
            DType::I32 => Self::new::<i32>(dtype),
            DType::U64 => Self::new::<u64>(dtype),
            DType::I64 => Self::new::<i64>(dtype),
            DType::F16 => Self::new::<f16>(dtype),
            DType::BF16 => Self::new::<bf16>(dtype),
            DType::F32 => Self::new::<f32>(dtype),
            DType::F64 => Self::new::<f64>(dtype),
            DType::Complex64 => Self::new::<Complex<f32>>(dtype),
            DType::Complex128 => Self::new::<Complex<f64>>(dtype),
            DType::F8E4M3FN => Self::new::<trihip::float8_e4m3fn>(dtype),
            DType::F8E5M2 => Self::new::<trihip::float8_e5m2>(dtype),
            DType::F8E4M3FNUZ => Self::new::<trihip::float8_e4m3fnuz>(dtype),
            DType::F8E5M2FNUZ => Self::new::<trihip::float8_e5m2fnuz>(dtype),
            other => unreachable!("{other} has no format, though the suite runs every type"),
        }
    }

    fn new<T: Sample>(dtype: DType) -> Self {
        Self {
            dtype,
            any_bits: |first, run| from_noise(first, run, T::from_noise),
            random: |first, run| from_noise(first, run, T::random),
            round: |run, next| {
                for slot in bytemuck::cast_slice_mut(run) {
                    *slot = T::from_number(next());
                }
            },
            parse: |dtype, text| Some(Scalar::new(dtype, bytemuck::bytes_of(&T::from_text(text)?))),
            value: |scalar| scalar.get::<T>().into_value(),
            poison: T::POISON,
        }
    }

    pub fn poison(self, len: usize) -> Elements {
        let mut elements = Elements::zeros(self.dtype, len);
        let mut done = self.dtype.size().min(elements.len());
        (self.round)(&mut elements[..done], &mut || self.poison);
        while done < elements.len() {
            let more = done.min(elements.len() - done);
            elements.copy_within(..more, done);
            done += more;
        }
        elements
    }
}

fn from_noise<T: Pod>(first: u64, run: &mut [u8], value: impl Fn(u64) -> T) {
    // Not `for`: a build with little optimization would spend most of its time stepping it.
    let (run, mut i): (&mut [T], _) = (bytemuck::cast_slice_mut(run), 0);
    while i < run.len() {
        run[i] = value(noise(first + i as u64));
        i += 1;
    }
}

trait Sample: Pod {
    const POISON: Number = Number::new(f64::NAN, f64::NAN);
    fn from_number(value: Number) -> Self;
    fn from_noise(noise: u64) -> Self;
    fn random(noise: u64) -> Self {
        Self::from_noise(noise)
    }
    fn from_text(text: &str) -> Option<Self>;
    fn into_value(self) -> Value;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            // It has a bit set in every byte, and f64 holds it exactly.
            const POISON: Number = Number::new(0x015b_5b5b_5b5b_5b50_u64 as Self as f64, 0.0);
            fn from_number(value: Number) -> Self {
                value.re as Self
            }
            fn from_noise(noise: u64) -> Self {
                noise as Self
            }
            fn from_text(text: &str) -> Option<Self> {
                text.parse().ok()
            }
            fn into_value(self) -> Value {
                self.into()
            }
        }
    )*};
}

integers!(u8, i8, u16, i16, u32, i32, u64, i64);

macro_rules! floats {
    ($($type:ty: $fraction_bits:literal, $round:expr;)*) => {$(
        impl Sample for $type {
            fn from_number(value: Number) -> Self {
                $round(value.re)
            }
            fn from_noise(noise: u64) -> Self {
                Self::from_bits(noise as _)
            }
            fn random(noise: u64) -> Self {
                $round(fraction(noise, $fraction_bits))
            }
            fn from_text(text: &str) -> Option<Self> {
                let wide: f64 = text.parse().ok()?;
                let value: Self = $round(wide);
                let kind = |number: f64| (number.is_finite(), number.is_nan());
                (kind(value.into()) == kind(wide)).then_some(value)
            }
            fn into_value(self) -> Value {
                self.into()
            }
        }
    )*};
}

floats! {
    f16: 14, |value| f16::from_f32(value as f32);
    bf16: 23, |value| bf16::from_f32(value as f32);
    f32: 23, |value| value as f32;
    f64: 52, std::convert::identity;
    trihip::float8_e4m3fn: 6, Self::from_f64;
    trihip::float8_e5m2: 6, Self::from_f64;
    trihip::float8_e4m3fnuz: 6, Self::from_f64;
    trihip::float8_e5m2fnuz: 6, Self::from_f64;
}

impl<T: Sample> Sample for Complex<T>
where
    Self: Into<Value>,
{
    fn from_number(value: Number) -> Self {
        Self::new(T::from_number(value.re.into()), T::from_number(value.im.into()))
    }
    fn from_noise(noise: u64) -> Self {
        Self::new(T::from_noise(noise), T::from_noise(!noise.rotate_left(32)))
    }
    fn random(noise: u64) -> Self {
        Self::new(T::random(noise), T::random(noise.rotate_left(32)))
    }
    fn from_text(text: &str) -> Option<Self> {
        let Complex { re, im } = text.parse::<Number>().ok()?;
        Some(Self::new(T::from_text(&re.to_string())?, T::from_text(&im.to_string())?))
    }
    fn into_value(self) -> Value {
        self.into()
    }
}

#[test]
fn every_type_holds_its_numbers_and_has_a_poison() -> Result<()> {
    for &dtype in DType::ALL {
        let one = Scalar::parse(dtype, "it", "1")?;
        assert_eq!(one.number(), 1.0.into(), "{dtype}");
        assert_eq!(Scalar::new(dtype, &Elements::from_fn(dtype, 1, &mut |_| 1.0.into())), one);
        let poison = Scalar::new(dtype, &Format::of(dtype).poison(1)).number();
        assert!(poison.is_nan() || poison.re >= if dtype == DType::Bool { 1.0 } else { 80.0 });
    }
    Ok(())
}
