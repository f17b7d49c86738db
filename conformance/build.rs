fn main() {
    yagagen::Builder::new().file("extras.idl").build();
}
