//! Compiles the kernels to code objects and fatbins, and lists them for embedding.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use crate::kernels::matmul::PING_PONG_UNIT;
use crate::targets::{self, Vendor};
use crate::types::family::{Family, compute_capability};
use crate::{Result, setting};

struct Compiler {
    vendor: Vendor,
    program: PathBuf,
}

struct Job<'a> {
    compiler: &'a Compiler,
    target: String,
    unit: &'static str,
    source: PathBuf,
}

pub fn compile(out: &Path) -> Result<()> {
    let enabled = [(Vendor::Amd, crate::AMD), (Vendor::Nvidia, cfg!(feature = "cuda"))];
    let compilers = enabled
        .into_iter()
        .filter(|&(_, on)| on && !crate::documenting())
        .map(|(vendor, _)| Compiler::find(vendor))
        .collect::<Result<Vec<_>>>()?;

    let mut jobs = Vec::new();
    for compiler in &compilers {
        for target in compiler.targets(out)? {
            let family = Family::of(&target).ok_or("unsupported target")?;
            for (unit, source) in crate::source::write_units(&out.join(&target), family, "hip")? {
                jobs.push(Job { compiler, target: target.clone(), unit, source });
            }
        }
    }
    run_in_parallel(&jobs)?;

    let mut images = String::new();
    for Job { target, unit, source, .. } in &jobs {
        writeln!(images, "image!({target:?}, {unit:?}, {:?}),", source.with_extension("bin"))?;
    }
    Ok(std::fs::write(out.join("images.rs"), format!("&[\n{images}]\n"))?)
}

fn run_in_parallel(jobs: &[Job]) -> Result<()> {
    let workers: usize = std::env::var("NUM_JOBS")?.parse()?;
    let queue = Mutex::new(jobs.iter());
    let next = || queue.lock().ok()?.next();
    let work = || {
        while let Some(job) = next() {
            job.compiler.compile(&job.target, job.unit, &job.source)?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| "a worker panicked")?)
    })
}

impl Compiler {
    fn find(vendor: Vendor) -> Result<Self> {
        let (variable, names, root, default_root, advice): (_, &[_], _, _, _) = match vendor {
            Vendor::Amd => (
                "HIPCC",
                &["hipcc", "amdclang++"],
                "ROCM_PATH",
                "/opt/rocm",
                "features `rocm` and `rocm-dynamic` need hipcc or amdclang++: install ROCm",
            ),
            Vendor::Nvidia => (
                "NVCC",
                &["nvcc"],
                "CUDA_PATH",
                "/usr/local/cuda",
                "feature `cuda` needs nvcc: install the CUDA toolkit, 12.0 or newer",
            ),
        };
        let candidates: Vec<PathBuf> = match setting(variable) {
            Some(named) => vec![named.into()],
            None => {
                let folders = setting(root).map(|root| Path::new(&root).join("bin")).into_iter();
                let folders = folders.chain([PathBuf::new(), Path::new(default_root).join("bin")]);
                folders.flat_map(|folder| names.iter().map(move |name| folder.join(name))).collect()
            }
        };
        match candidates.iter().find(|path| Command::new(path).arg("--version").output().is_ok()) {
            Some(program) => Ok(Self { vendor, program: program.clone() }),
            None => Err(format!(
                "{advice}, or set {root} to its folder or {variable} to the compiler \
                 (tried {candidates:?})"
            )
            .into()),
        }
    }

    /// The chosen targets that this compiler knows.
    fn targets(&self, out: &Path) -> Result<Vec<String>> {
        let chosen = targets::choose(self.vendor)?;
        let empty = out.join("empty.hip");
        std::fs::write(&empty, "")?;
        let (mut known, mut refusal) = (Vec::new(), String::new());
        let program = self.program.display();
        for target in chosen.names {
            match self.compile(&target, "empty", &empty) {
                Ok(()) => known.push(target),
                Err(error) if chosen.required => {
                    return Err(format!(
                        "{program} cannot build for {target}: install a newer compiler, or name \
                         other architectures in GPU_TARGETS\n{error}"
                    )
                    .into());
                }
                Err(error) => {
                    println!("cargo::warning={program} cannot build for {target}: left out");
                    refusal = error.to_string();
                }
            }
        }
        if known.is_empty() {
            return Err(format!("{program} builds no supported architecture\n{refusal}").into());
        }
        Ok(known)
    }

    fn compile(&self, target: &str, unit: &str, source: &Path) -> Result<()> {
        let mut command = Command::new(&self.program);
        command.args(["-std=c++17", "-O3", "-Ihip"]);
        if let Some(capability) = compute_capability(target) {
            // Only PTX for a plain architecture runs on newer ones.
            let code = match capability {
                90 => "arch=compute_90a,code=sm_90a".to_owned(),
                n => format!("arch=compute_{n},code=[sm_{n},compute_{n}]"),
            };
            command.args(["-x", "cu", "--fatbin", "--fmad=false", "-gencode", &code]);
        } else {
            setting("HIP_CLANG_PATH");
            command
                .env("HIP_PLATFORM", "amd")
                .args(["-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output", "-c"])
                .args(["-nogpulib", "-nogpuinc", "-ffp-contract=off", "-fno-strict-aliasing"])
                // The oldest format that compilers still write, so that any runtime loads it.
                .arg("-mcode-object-version=4")
                .arg(format!("--offload-arch={target}"));
            if unit.starts_with(PING_PONG_UNIT) {
                // These have no register to spare. The pass would hoist some twenty constants of the
                // epilogue out of the loop over tiles, and hold them all through the mainloop.
                command.args(["-mllvm", "-disable-machine-licm"]);
            }
        }
        let output = command.arg(source).arg("-o").arg(source.with_extension("bin")).output()?;
        if output.status.success() {
            return Ok(());
        }
        Err(format!("{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into())
    }
}
