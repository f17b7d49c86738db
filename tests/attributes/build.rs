fn main() {
    yagagen::Builder::new().file("mixed.idl").build();
}
