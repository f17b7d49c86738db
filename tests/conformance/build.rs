fn main() {
    yagagen::Builder::new()
        .file("ecs.idl")
        .file("extras.idl")
        .file("globals.idl")
        .build();
}
