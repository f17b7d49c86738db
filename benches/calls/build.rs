//! Generates our bindings, and compiles the peers that are written in C++.

fn main() {
    yagagen::Builder::new().file("game.idl").build();
    println!("cargo:rerun-if-changed=cpp");
    #[cfg(feature = "swig")]
    swig();
    #[cfg(feature = "nanobind")]
    nanobind();
}

#[cfg(any(feature = "swig", feature = "nanobind"))]
fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; use benches/run"))
}

#[cfg(any(feature = "swig", feature = "nanobind"))]
fn run(command: &mut std::process::Command) {
    let status = command.status();
    assert!(
        status.as_ref().is_ok_and(|it| it.success()),
        "{command:?}: {status:?}"
    );
}

/// Links SWIG's wrapper to the Lua that mlua builds.
#[cfg(feature = "swig")]
fn swig() {
    let wrapper = format!("{}/game_wrap.cpp", variable("OUT_DIR"));
    run(std::process::Command::new("swig").args(["-c++", "-lua", "-o", &wrapper, "cpp/game.i"]));
    cc::Build::new()
        .cpp(true)
        .warnings(false)
        .define("NDEBUG", None)
        .includes(["cpp", &variable("DEP_LUA_INCLUDE")])
        .file(wrapper)
        .compile("swig_game");
}

/// Builds an extension module with the flags that nanobind's `nb_combined.cpp` lists, except that
/// the bindings too are optimised for speed.
#[cfg(feature = "nanobind")]
fn nanobind() {
    println!("cargo:rerun-if-env-changed=NANOBIND_DIR");
    let nanobind = variable("NANOBIND_DIR");
    let python = pyo3_build_config::get().executable().unwrap_or("python3");
    let headers = std::process::Command::new(python)
        .args(["-c", "import sysconfig as s; print(s.get_path('include'))"])
        .output()
        .expect("Python should start");
    run(cc::Build::new()
        .cpp(true)
        .std("c++17")
        .warnings(false)
        .define("NDEBUG", None)
        .define("NB_COMPACT_ASSERTIONS", None)
        .include(String::from_utf8_lossy(&headers.stdout).trim())
        .include(format!("{nanobind}/include"))
        .include(format!("{nanobind}/ext/robin_map/include"))
        .get_compiler()
        .to_command()
        .args(["-fvisibility=hidden", "-fno-strict-aliasing"])
        .args(["-fno-stack-protector", "-shared", "cpp/nanobind_game.cpp"])
        .arg(format!("{nanobind}/src/nb_combined.cpp"))
        .arg("-o")
        .arg(format!("{}/nanobind_game.so", variable("OUT_DIR"))));
}
