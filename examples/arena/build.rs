fn main() {
    yagagen::Builder::new().file("saved.idl").build();
}
