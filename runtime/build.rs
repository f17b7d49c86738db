//! Tells the runtime, and the build scripts of its users, which Python it is built against.
//! It also ties generated code to this version.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    version_check();
    own_stacks();
    // What the debugger and the profiler share.
    println!("cargo::rustc-check-cfg=cfg(observable)");
    if cfg!(any(feature = "debugger", feature = "profiler")) {
        println!("cargo::rustc-cfg=observable");
        if target("FAMILY").contains("wasm") {
            println!(
                "cargo::error=the features `debugger` and `profiler` need threads, which WebAssembly lacks"
            );
        }
    }
    #[cfg(feature = "python")]
    if target("FAMILY").contains("wasm") {
        println!("cargo::error=Python does not run in WebAssembly: use the feature `rhai`");
    } else {
        python();
    }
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

fn target(key: &str) -> String {
    std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default()
}

/// Says whether the target has `corosensei`. `Cargo.toml` has the same condition.
fn own_stacks() {
    let (arch, family) = (target("ARCH"), target("FAMILY"));
    println!("cargo::rustc-check-cfg=cfg(has_own_stacks, Py_3_14)");
    if matches!(
        (&*family, &*arch),
        ("unix" | "windows", "x86_64" | "x86") | ("unix", "aarch64" | "arm" | "riscv64")
    ) {
        println!("cargo::rustc-cfg=has_own_stacks");
    } else if cfg!(feature = "rhai-tasks") {
        println!(
            "cargo::error=the feature `rhai-tasks` needs stack switching, which {arch} lacks: use `rhai`"
        );
    }
}

#[cfg(feature = "python")]
fn python() {
    use std::env;

    let config = pyo3_build_config::get();
    if let Some(problem) = unsupported(config) {
        println!("cargo::error={problem}");
        return;
    }
    pyo3_build_config::use_pyo3_cfgs();
    // As in `pyo3-ffi`, for the few functions that the runtime declares by hand.
    println!("cargo::rustc-check-cfg=cfg(pyo3_use_raw_dylib)");
    println!("cargo::rustc-check-cfg=cfg(pyo3_dll, values(any()))");
    println!("cargo:rerun-if-env-changed=PYO3_USE_RAW_DYLIB");
    let is_raw = target("OS") == "windows"
        && env::var("PYO3_USE_RAW_DYLIB")
            .ok()
            .is_none_or(|it| it == "1");
    if let Some(name) = config
        .lib_name()
        .filter(|it| is_raw && it.starts_with("python3"))
    {
        println!("cargo::rustc-cfg=pyo3_use_raw_dylib");
        println!("cargo::rustc-cfg=pyo3_dll=\"{name}\"");
    }
    // Link arguments reach only this package's own tests.
    pyo3_build_config::add_libpython_rpath_link_args();
    // maturin sets this. A wheel uses the Python that imports it, and must name no other.
    println!("cargo:rerun-if-env-changed=PYO3_BUILD_EXTENSION_MODULE");
    if env::var_os("PYO3_BUILD_EXTENSION_MODULE").is_some() {
        println!("cargo:rustc-env=YAGA_PYTHON_EXECUTABLE=");
        println!("cargo:rustc-env=YAGA_PYTHON_VERSION=");
        return;
    }
    // `yagagen::Builder` makes these the rpath of the user's binary. Windows has no such thing.
    if let (Some(dir), Some(_)) = (config.lib_dir(), env::var_os("CARGO_CFG_UNIX")) {
        let own_folder = match &*target("VENDOR") {
            "apple" => "@executable_path",
            _ => "$ORIGIN",
        };
        println!("cargo:shipped_python_lib_dir={own_folder}/python/lib");
        println!("cargo:python_lib_dir={dir}");
    }
    // CPython finds its standard library from the path of its executable.
    let executable = config.executable().unwrap_or_default();
    println!("cargo:rustc-env=YAGA_PYTHON_EXECUTABLE={executable}");
    let ask = ["-c", "import sys; print(sys.version.split()[0])"];
    let answer = std::process::Command::new(executable).args(ask).output();
    let version = answer.map(|it| it.stdout).unwrap_or_default();
    let version = String::from_utf8_lossy(&version);
    if version.starts_with("3.14.0") {
        println!("cargo::error=CPython 3.14.0 cannot run on a switched stack: use a later 3.14");
    }
    println!("cargo:rustc-env=YAGA_PYTHON_VERSION={}", version.trim());
}

/// Said here, since a `compile_error!` would be lost among the errors about what PyO3 then lacks.
#[cfg(feature = "python")]
fn unsupported(config: &pyo3_build_config::InterpreterConfig) -> Option<&'static str> {
    use pyo3_build_config::{GilUsed, PythonAbiKind, PythonImplementation};

    let (abi, version) = (config.target_abi(), config.version());
    let is_cpython = abi.implementation() == PythonImplementation::CPython;
    match abi.kind() {
        PythonAbiKind::Stable(_) => {
            Some("yaga needs CPython's full C API: turn off PyO3's `abi3` features")
        }
        PythonAbiKind::VersionSpecific(GilUsed::FreeThreaded) => Some(
            "yaga does not support free-threaded Python: set PYO3_PYTHON to a build that has the GIL",
        ),
        _ if !is_cpython || (version.major, version.minor) < (3, 10) => {
            Some("yaga needs CPython 3.10 or later: set PYO3_PYTHON to one")
        }
        _ => None,
    }
}
