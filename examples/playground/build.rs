fn main() {
    // It includes `playground.idl`.
    yagagen::Builder::new().file("engine.idl").build();
}
