fn main() {
    yagagen::Builder::new().file("playground.idl").build();
}
