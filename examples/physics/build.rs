fn main() {
    yagagen::Builder::new().file("physics.idl").build();
    // The interpreter that loads the module supplies its own functions. Apple's linker must be told so.
    if std::env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|it| it == "apple") {
        println!("cargo:rustc-link-arg-cdylib=-Wl,-undefined,dynamic_lookup");
    }
}
