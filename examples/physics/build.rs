fn main() {
    yagagen::Builder::new().file("physics.idl").build();
}
