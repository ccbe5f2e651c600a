//! Families of architectures. build.rs includes this file, so it uses only `std`.

/// Architectures that run the same kernel variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Gcn5,
    Cdna1,
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna2,
    Rdna3,
    Rdna4,
    /// sm_80 and every newer NVIDIA architecture but Hopper.
    Ampere,
    Hopper,
    /// The last, by which families are counted.
    Host,
}

/// The AMD architectures built when none is named and no card is present.
pub(crate) const AMD_TARGETS: &[&str] =
    &["gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151", "gfx1201"];

/// The same for NVIDIA. Newer cards compile the PTX that is embedded with sm_80.
#[allow(dead_code)] // Only build.rs needs it.
pub(crate) const NVIDIA_TARGETS: &[&str] = &["sm_80", "sm_90"];

impl Family {
    pub(crate) fn of(target: &str) -> Option<Self> {
        if let Some(capability) = compute_capability(target) {
            return match capability {
                ..80 => None,
                90 => Some(Self::Hopper),
                _ => Some(Self::Ampere),
            };
        }
        match target.strip_prefix("gfx").map(str::as_bytes) {
            Some(b"906") => Some(Self::Gcn5),
            Some(b"908") => Some(Self::Cdna1),
            Some(b"90a") => Some(Self::Cdna2),
            Some(b"942") => Some(Self::Cdna3),
            Some(b"950") => Some(Self::Cdna4),
            Some([b'1', b'0', b'3', b'0'..=b'6']) => Some(Self::Rdna2),
            Some([b'1', b'1', b'0' | b'5', b'0'..=b'3']) => Some(Self::Rdna3),
            Some([b'1', b'2', b'0', b'0' | b'1']) => Some(Self::Rdna4),
            _ => (target == "host").then_some(Self::Host),
        }
    }

    pub(crate) const fn is_nvidia(self) -> bool {
        matches!(self, Self::Ampere | Self::Hopper)
    }
}

/// 86 for `sm_86`.
pub(crate) fn compute_capability(target: &str) -> Option<u32> {
    let digits = target.strip_prefix("sm_")?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}
