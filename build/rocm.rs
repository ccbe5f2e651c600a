//! Finds ROCm as it is installed: its libraries, and its names for the local cards. `setting` reads
//! an environment variable.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The driver lists each CPU and GPU here, in a folder named for its node number.
pub const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";
const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// The architecture of each card, as the runtime will report it. Many Radeon owners have it report a
/// sibling's, because AMD's libraries are built for only a few.
pub fn cards(
    nodes: &Path,
    setting: impl Fn(&str) -> Option<String>,
) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    for node in std::fs::read_dir(nodes).into_iter().flatten().flatten() {
        let Some(own) = version_of(&node.path()) else { continue };
        let variables = [format!("{OVERRIDE}_{}", node.file_name().display()), OVERRIDE.to_owned()];
        let set = variables.iter().find_map(|variable| Some((variable, setting(variable)?)));
        let [major, minor, stepping] = match set {
            None => own,
            Some((variable, value)) => parse_version(&value).ok_or(format!(
                "{variable} is `{value}`, with which ROCm does not start: it must be three numbers, \
                 such as 10.3.0 for gfx1030"
            ))?,
        };
        names.push(format!("gfx{major}{minor:x}{stepping:x}"));
    }
    Ok(names)
}

/// `None` for a CPU.
fn version_of(node: &Path) -> Option<[u32; 3]> {
    let properties = std::fs::read_to_string(node.join("properties")).ok()?;
    let line = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version "))?;
    let version: u32 = line.trim().parse().ok()?;
    (version != 0).then_some([version / 10000, version / 100 % 100, version % 100])
}

fn parse_version(text: &str) -> Option<[u32; 3]> {
    let numbers: Option<Vec<_>> =
        text.split('.').map(|part| part.trim_start().parse().ok()).collect();
    numbers?.try_into().ok()
}

/// Where a program should look for the HIP runtime: first where hip-runtime-sys links to it, then in
/// the folder that outlasts an upgrade of ROCm.
pub fn run_path(setting: impl Fn(&str) -> Option<String>) -> String {
    const USUAL: &str = "/opt/rocm";
    let asked = Command::new("hipconfig").arg("-p").output().ok();
    let asked = asked.and_then(|output| String::from_utf8(output.stdout).ok());
    let mut roots = [asked, setting("HIP_PATH"), setting("ROCM_PATH")].into_iter().flatten();
    let linked = roots.find(|root| Path::new(root).join("include/hip/hip_runtime_api.h").is_file());
    // The loader knows a distribution's own folders.
    let own = linked.filter(|root| ![USUAL, "/usr"].map(PathBuf::from).contains(&root.into()));
    own.map(|root| format!("{root}/lib:")).unwrap_or_default() + USUAL + "/lib"
}
