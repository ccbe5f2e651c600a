//! Replaces a file whole, or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub struct Destination {
    path: PathBuf,
    /// In the same folder, because only there is a rename one step.
    partial: PathBuf,
}

impl Destination {
    /// Tries the folder now, so that minutes of measuring are not lost to a mistyped path.
    pub fn new(named: &Path) -> Result<Self> {
        let tried = || -> Result<Self> {
            // A link stays a link, and the file that it points to is replaced.
            let path = if named.exists() { named.canonicalize()? } else { named.to_owned() };
            ensure!(path.is_file() || !path.exists(), "it is not a plain file");
            let mut partial = path.clone().into_os_string();
            partial.push(format!(".{}.partial", std::process::id()));
            File::create_new(&partial)?;
            fs::remove_file(&partial)?;
            Ok(Self { path, partial: partial.into() })
        };
        tried().with_context(|| format!("cannot write {}", named.display()))
    }

    pub fn write(&self, text: &str) -> Result<()> {
        let written = File::create_new(&self.partial).and_then(|mut file| {
            let filled = file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
            filled.and_then(|()| fs::rename(&self.partial, &self.path)).inspect_err(|_| {
                // The first error is the one to report.
                let _ = fs::remove_file(&self.partial);
            })
        });
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
