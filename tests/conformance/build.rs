fn main() {
    yagagen::Builder::new()
        .file("cards.idl")
        .file("ecs.idl")
        .file("extras.idl")
        .file("globals.idl")
        .file("port.idl")
        .build();
}
