//! Reads code objects: each kernel's metadata and instructions.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use trihip::plan::{KernelLimits, Limits, Occupancy, occupancy};

use crate::kernels::matmul::{MatmulVariant, Staged};
use crate::kernels::{Body, Kernel, kernels};
use crate::types::family::Family;

pub const WIDE_LOADS: &[&str] = &["global_load_dwordx4", "global_load_b128"];
pub const WIDE_STORES: &[&str] = &["global_store_dwordx4", "global_store_b128"];

/// It dereferences to its text, such as `s_waitcnt vmcnt(0)`.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub address: u64,
    pub text: String,
    /// The address that a branch goes to.
    pub target: Option<u64>,
}

impl Deref for Instruction {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl Instruction {
    /// From a line of llvm-objdump's: `s_branch 65533 // 000000001A0C: BF82FFFD <kernel+0x4>`.
    fn parse(line: &str) -> Option<Self> {
        let (text, comment) = line.split_once("//")?;
        let address = u64::from_str_radix(comment.split_once(':')?.0.trim(), 16).ok()?;
        let mut parsed = Self { address, text: text.trim().to_owned(), target: None };
        if parsed.is(&["s_branch", "s_cbranch"]) {
            // The operand is a signed count of words from the next instruction, printed unsigned.
            let words = parsed.rsplit(' ').next()?.parse::<u16>().unwrap() as i16;
            parsed.target = (address + 4).checked_add_signed(4 * i64::from(words));
        }
        Some(parsed)
    }

    pub fn mnemonic(&self) -> &str {
        self.split(' ').next().unwrap()
    }

    pub fn is(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.starts_with(prefix))
    }
}

pub fn count(code: &[Instruction], prefixes: &[&str]) -> usize {
    code.iter().filter(|instruction| instruction.is(prefixes)).count()
}

/// One kernel, as compiled for one target.
pub struct Built {
    pub limits: Limits,
    pub family: Family,
    pub kernel: &'static Kernel,
    /// The numbers in its metadata.
    pub facts: HashMap<String, u32>,
    pub code: Vec<Instruction>,
}

impl Built {
    pub fn staged(&self) -> Option<Staged> {
        let Body::Matmul(MatmulVariant::Staged(staged)) = self.kernel.body else { return None };
        Some(staged)
    }

    /// The storage orders that a staged product has a mainloop for.
    pub fn orders(&self) -> usize {
        self.staged().map_or(0, |staged| staged.mainloop_classes(self.kernel).len())
    }

    pub fn registers(&self) -> u32 {
        self.facts[".vgpr_count"]
    }

    pub fn occupancy(&self) -> Occupancy {
        let needs =
            KernelLimits::new().registers(self.registers()).shared(self.kernel.shared_bytes);
        occupancy(&self.limits, &needs, [self.kernel.threads, 1, 1]).unwrap()
    }
}

/// Every kernel of every AMD target of this build. They are disassembled once for all the tests.
pub fn built() -> &'static [Built] {
    static BUILT: LazyLock<Vec<Built>> = LazyLock::new(|| {
        let targets = trihip::Device::built_targets().into_iter();
        targets.filter(|name| name.starts_with("gfx")).flat_map(read_target).collect()
    });
    &BUILT
}

fn read_target(target: &str) -> Vec<Built> {
    let (limits, family) = (Limits::for_target(target).unwrap(), Family::of(target).unwrap());
    let mut units = HashMap::new();
    let read = |kernel: &'static Kernel| {
        let (notes, listing) = &*units.entry(kernel.unit.as_str()).or_insert_with(|| {
            let folder = Path::new(env!("OUT_DIR")).join(target);
            let file = folder.join(kernel.unit.as_str()).with_extension("bin");
            (llvm("llvm-readelf", "--notes", &file), llvm("llvm-objdump", "-d", &file))
        });
        let symbol = kernel.symbol();
        let (facts, code) = (facts_of(notes, &symbol), code_of(listing, &symbol));
        Built { limits: limits.clone(), family, kernel, facts, code }
    };
    kernels().iter().filter(|kernel| kernel.is_built_for(family)).map(read).collect()
}

fn llvm(tool: &str, flag: &str, file: &Path) -> String {
    let folder = std::env::var("LLVM_BIN").unwrap_or("/opt/rocm/llvm/bin".to_owned());
    let output = Command::new(Path::new(&folder).join(tool)).arg(flag).arg(file).output();
    String::from_utf8(output.expect("set LLVM_BIN to LLVM's folder of programs").stdout).unwrap()
}

fn facts_of(notes: &str, symbol: &str) -> HashMap<String, u32> {
    fn fields(entry: &str) -> impl Iterator<Item = (&str, &str)> {
        entry.lines().filter_map(|line| line.split_once(':')).map(|(a, b)| (a.trim(), b.trim()))
    }
    let entry = notes.split("\n  - ").find(|entry| fields(entry).any(|f| f == (".name", symbol)));
    fields(entry.unwrap_or_else(|| panic!("{symbol} has no metadata")))
        .filter_map(|(key, value)| Some((key.to_owned(), value.parse().ok()?)))
        .collect()
}

fn code_of(listing: &str, symbol: &str) -> Vec<Instruction> {
    let body = listing.split_once(&format!("<{symbol}>:\n"));
    let body = body.unwrap_or_else(|| panic!("{symbol} has no code")).1;
    body.lines().map_while(Instruction::parse).collect()
}
