//! Tells the runtime, and the build scripts of its users, which Python it is built against.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    #[cfg(feature = "python")]
    python();
}

#[cfg(feature = "python")]
fn python() {
    use std::env;

    pyo3_build_config::use_pyo3_cfgs();
    // Link arguments reach only this package's own tests.
    pyo3_build_config::add_libpython_rpath_link_args();
    let config = pyo3_build_config::get();
    // `yagagen::Builder` makes this the rpath of the user's binary.
    if let (Some(dir), Some(_)) = (config.lib_dir(), env::var_os("CARGO_CFG_UNIX")) {
        println!("cargo:python_lib_dir={dir}");
    }
    // CPython finds its standard library from the path of its executable.
    let executable = config.executable().unwrap_or_default();
    println!("cargo:rustc-env=YAGA_PYTHON_EXECUTABLE={executable}");
}
