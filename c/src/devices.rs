//! What is done once for each device.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

use trihip::Device;

use crate::status::{Result, guarded, null, trihip_status};
use crate::tensor::DLDevice;

fn opened(device: DLDevice) -> Result<&'static Device> {
    Ok(device.location("the device")?.device()?)
}

/// Loads the kernels for a device, as its first call otherwise does. Use it to learn whether the
/// device will work, and before a graph's capture begins.
#[unsafe(no_mangle)]
pub extern "C" fn trihip_open(device: DLDevice) -> trihip_status {
    guarded(|| opened(device).map(drop))
}

/// Makes a device plan with the file that `trihip tune` saved.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_load_tuning(
    device: DLDevice,
    path: *const c_char,
) -> trihip_status {
    guarded(|| {
        if path.is_null() {
            return Err(null("path"));
        }
        // SAFETY: the caller vouches for the string.
        let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
        Ok(opened(device)?.load_tuning(path)?)
    })
}

/// Returns a device to the built-in estimates.
#[unsafe(no_mangle)]
pub extern "C" fn trihip_clear_tuning(device: DLDevice) -> trihip_status {
    guarded(|| opened(device).map(Device::clear_tuning))
}
