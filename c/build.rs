//! How the shared library is linked.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // Devices and their threads last as long as the process, so dlclose must leave their code.
        println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    }
}
