fn main() {
    yagagen::Builder::new().file("game.idl").build();
}
