//! The operations as `run`, `plan` and `sweep` take them.

use anyhow::{Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, ValueEnum};
use trihip::{DType, Device, Layout, Rest, Triangle};

use crate::job::{Job, MaskJob, MatmulJob, Pattern, Placement, Tuning};

#[derive(Subcommand)]
pub enum Operation<Extra: Args> {
    /// Keep the elements on and above a diagonal
    #[command(after_help = MASK_EXAMPLES)]
    Triu(With<MaskArgs, Extra>),
    /// Keep the elements on and below a diagonal
    #[command(after_help = MASK_EXAMPLES)]
    Tril(With<MaskArgs, Extra>),
    /// C = alpha * A * B + beta * C, with a triangle on any of the three
    #[command(after_help = MATMUL_EXAMPLES)]
    Matmul(With<MatmulArgs, Extra>),
}

const MASK_EXAMPLES: &str = "\
Examples:
  trihip run triu --shape 8192x8192 --diagonal 1 --max-threads 100000
  trihip run tril --shape 64x2048x2048 --dtype bf16 --in-place --fill -inf --json";

const MATMUL_EXAMPLES: &str = "\
Examples:
  trihip run matmul --shape 1000x1003x900 --dtype i32
  trihip run matmul --shape 1024x1024x1024 --dtype f16 --a-part lower:unit
  trihip run matmul --shape 512x512x64 --batch 8 --b-order column --out-part lower --rest mirror";

#[derive(Args)]
pub struct With<Own: Args, Extra: Args> {
    #[command(flatten)]
    own: Own,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    extra: Extra,
}

#[derive(Args)]
pub struct Common {
    /// rocm:N, cuda:N, host, or host:gfx942 for an AMD card's plan on the CPU [default: the best]
    #[arg(long)]
    pub device: Option<String>,
    /// Lower the limit on blocks x threads, to force a fold
    #[arg(long, value_name = "N")]
    max_threads: Option<u64>,
    /// Force a kernel variant; a wrong name lists the right ones
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct MaskArgs {
    /// Any batch axes, then rows and columns
    #[arg(long, value_name = "[Bx..]RxC", value_parser = sizes::<2, { usize::MAX }>)]
    shape: Sizes,
    /// The element type
    #[arg(long, default_value = "f32", value_parser = dtype())]
    dtype: DType,
    /// The last diagonal kept; positive ones are above the main one
    #[arg(long, value_name = "K", default_value_t = 0, allow_hyphen_values = true)]
    diagonal: i64,
    /// The value for the other elements
    #[arg(long, value_name = "VALUE", default_value = "0", allow_hyphen_values = true)]
    fill: String,
    /// Write over the input
    #[arg(long)]
    in_place: bool,
    /// How the input is stored
    #[arg(long, value_enum, default_value_t)]
    order: Order,
}

#[derive(Args)]
pub struct MatmulArgs {
    /// A is MxK, B is KxN and C is MxN
    #[arg(long, value_name = "MxNxK", value_parser = sizes::<3, 3>)]
    shape: Sizes,
    /// The number of products
    #[arg(long, value_name = "B", default_value_t = 1)]
    batch: usize,
    /// The type of A and B: f16, bf16, f32, f64, i8, i32 or i64
    #[arg(long, default_value = "f32", value_parser = dtype(), hide_possible_values = true)]
    dtype: DType,
    /// The type of C: f32 is allowed for f16 and bf16 [default: that of A, or i32 for i8]
    #[arg(long, value_parser = dtype(), hide_possible_values = true)]
    out_dtype: Option<DType>,
    /// The factor of the product
    #[arg(long, default_value = "1", allow_hyphen_values = true)]
    alpha: String,
    /// The factor of C's old value
    #[arg(long, default_value = "0", allow_hyphen_values = true)]
    beta: String,
    /// The live half of A: lower or upper, then :K for another diagonal, then :unit
    #[arg(long, value_name = "PART", value_parser = triangle)]
    a_part: Option<Triangle>,
    /// The live half of B
    #[arg(long, value_name = "PART", value_parser = triangle)]
    b_part: Option<Triangle>,
    /// The half of C to compute
    #[arg(long, value_name = "PART", value_parser = triangle)]
    out_part: Option<Triangle>,
    /// What becomes of C's other half
    #[arg(
        long,
        value_name = "keep|mirror|VALUE",
        default_value = "keep",
        allow_hyphen_values = true
    )]
    rest: String,
    /// How A is stored
    #[arg(long, value_enum, default_value_t)]
    a_order: Order,
    /// How B is stored
    #[arg(long, value_enum, default_value_t)]
    b_order: Order,
    /// B is A transposed, as in syrk
    #[arg(long, conflicts_with = "b_order")]
    gram: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Order {
    #[default]
    Row,
    Column,
}

#[derive(Clone)]
pub struct Sizes(pub Vec<u64>);

pub fn sizes<const LEAST: usize, const MOST: usize>(text: &str) -> Result<Sizes> {
    let Ok(sizes) = text.split('x').map(str::parse).collect::<Result<Vec<_>, _>>() else {
        bail!("write whole numbers below 2^64 joined by x, such as 64x128");
    };
    match sizes.len() {
        count if count < LEAST => bail!("it needs at least {LEAST} sizes, and has {count}"),
        count if count > MOST => bail!("it takes at most {MOST} sizes, and has {count}"),
        _ => Ok(Sizes(sizes)),
    }
}

fn dtype() -> impl TypedValueParser<Value = DType> {
    let named =
        |name: String| DType::ALL.iter().copied().find(|d| d.name() == name).ok_or("no such type");
    PossibleValuesParser::new(DType::ALL.iter().map(|dtype| dtype.name())).try_map(named)
}

fn triangle(text: &str) -> Result<Triangle> {
    let (text, unit) = text.strip_suffix(":unit").map_or((text, false), |rest| (rest, true));
    let (side, diagonal) = text.split_once(':').unwrap_or((text, "0"));
    let part = match (side, diagonal.parse()) {
        ("lower", Ok(k)) => Triangle::lower().diagonal(k),
        ("upper", Ok(k)) => Triangle::upper().diagonal(k),
        _ => bail!("write lower or upper, as in lower, upper:1, lower:unit or lower:-1:unit"),
    };
    Ok(if unit { part.unit() } else { part })
}

pub fn device(id: Option<&str>) -> trihip::Result<Device> {
    id.map_or_else(Device::best, Device::open)
}

impl Order {
    fn place(self, shape: &[u64]) -> Result<Placement> {
        let shape = shape.iter().map(|&size| size.try_into()).collect::<Result<Vec<usize>, _>>()?;
        Ok(Placement::tight(match self {
            Self::Row => Layout::row_major(shape)?,
            Self::Column => Layout::column_major(shape)?,
        }))
    }
}

impl Common {
    pub fn tuning(&self) -> Tuning {
        Tuning { max_threads: self.max_threads, kernel: self.kernel.clone() }
    }
}

impl<Extra: Args> Operation<Extra> {
    pub fn into_parts(self) -> Result<(Job, Common, Extra)> {
        Ok(match self {
            Self::Triu(args) => (args.own.job(true)?, args.common, args.extra),
            Self::Tril(args) => (args.own.job(false)?, args.common, args.extra),
            Self::Matmul(args) => (args.own.job()?, args.common, args.extra),
        })
    }
}

impl MaskArgs {
    fn job(self, upper: bool) -> Result<Job> {
        let Self { shape: Sizes(shape), dtype, diagonal, fill, in_place, order } = self;
        let input = order.place(&shape)?;
        let (input, output) =
            if in_place { (None, input) } else { (Some(input), Order::Row.place(&shape)?) };
        Ok(Job::Mask(MaskJob {
            dtype,
            upper,
            diagonal,
            fill,
            input,
            output,
            pattern: Pattern::Bits,
        }))
    }
}

impl MatmulArgs {
    fn job(self) -> Result<Job> {
        let (&[m, n, k], batch) = (&self.shape.0[..], self.batch as u64) else {
            bail!("--shape must be MxNxK");
        };
        ensure!(
            !self.gram || m == n,
            "--shape has M = {m} and N = {n}, but --gram needs them equal"
        );
        let own_output = if self.dtype == DType::I8 { DType::I32 } else { self.dtype };
        Ok(Job::Matmul(MatmulJob {
            types: (self.dtype, self.out_dtype.unwrap_or(own_output)),
            a: self.a_order.place(&[batch, m, k])?,
            b: (!self.gram).then(|| self.b_order.place(&[batch, k, n])).transpose()?,
            c: Order::Row.place(&[batch, m, n])?,
            alpha: self.alpha,
            beta: self.beta,
            parts: [self.a_part, self.b_part, self.out_part],
            rest: match self.rest.as_str() {
                "keep" => Rest::Keep,
                "mirror" => Rest::Mirror,
                _ => Rest::Fill(self.rest),
            },
            pattern: Pattern::Random,
        }))
    }
}
