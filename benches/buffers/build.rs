fn main() {
    yagagen::Builder::new().file("bulk.idl").build();
}
