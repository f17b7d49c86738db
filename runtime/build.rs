//! Tells the runtime, and the build scripts of its users, which Python it is built against.
//! It also ties generated code to this version.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    version_check();
    #[cfg(feature = "python")]
    python();
}

/// Writes the macro that each generated file starts with. As a macro, it fails ahead of the errors
/// that another version's code would give. Its pattern is a literal, so it cannot use `env!`.
fn version_check() {
    let text =
        include_str!("src/version_check.rs.in").replace("{VERSION}", env!("CARGO_PKG_VERSION"));
    let dir = std::env::var_os("OUT_DIR").expect("cargo sets `OUT_DIR`");
    let path = std::path::Path::new(&dir).join("version_check.rs");
    std::fs::write(path, text).expect("`OUT_DIR` is writable");
}

#[cfg(feature = "python")]
fn python() {
    use std::env;

    pyo3_build_config::use_pyo3_cfgs();
    // Link arguments reach only this package's own tests.
    pyo3_build_config::add_libpython_rpath_link_args();
    // maturin sets this. A wheel uses the Python that imports it, and must name no other.
    println!("cargo:rerun-if-env-changed=PYO3_BUILD_EXTENSION_MODULE");
    if env::var_os("PYO3_BUILD_EXTENSION_MODULE").is_some() {
        println!("cargo:rustc-env=YAGA_PYTHON_EXECUTABLE=");
        return;
    }
    let config = pyo3_build_config::get();
    // `yagagen::Builder` makes this the rpath of the user's binary.
    if let (Some(dir), Some(_)) = (config.lib_dir(), env::var_os("CARGO_CFG_UNIX")) {
        println!("cargo:python_lib_dir={dir}");
    }
    // CPython finds its standard library from the path of its executable.
    let executable = config.executable().unwrap_or_default();
    println!("cargo:rustc-env=YAGA_PYTHON_EXECUTABLE={executable}");
}
