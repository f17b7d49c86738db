fn main() {
    yagagen::Builder::new().file("probe.idl").build();
}
