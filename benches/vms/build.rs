//! Writes an API of 362 members: its IDL, and the calls of the macros in `src/api.rs`.

use std::fmt::Write;
use std::path::PathBuf;

/// Each has a constructor, 4 fields and 8 methods.
const CLASSES: usize = 20;
/// Each has 3 fields.
const STRUCTS: usize = 8;
/// Each has 4 values.
const ENUMS: usize = 6;
const FUNCTIONS: usize = 54;

const CLASS: &str = "(); double x; double y; int64_t hp; string name;
    void heal(int64_t amount); void hurt(int64_t amount); void shift(double x, double y);
    void rename(string name); boolean is_alive() const; double distance(double x, double y) const;
    string label() const; void reset(); };";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut idl = String::from("@global module game {\n");
    let mut names = [const { String::new() }; 4];
    for index in 0..CLASSES {
        writeln!(idl, "class Actor{index} {{ Actor{index}{CLASS}")?;
        write!(names[0], "Actor{index} ")?;
    }
    for index in 0..STRUCTS {
        writeln!(
            idl,
            "struct Point{index} {{ double x; double y; double z; }};"
        )?;
        write!(names[1], "Point{index} ")?;
    }
    for index in 0..ENUMS {
        writeln!(idl, "enum Side{index} {{ North, East, South, West }};")?;
        write!(names[2], "Side{index} ")?;
    }
    for index in 0..FUNCTIONS {
        writeln!(idl, "double scale{index}(double value);")?;
        write!(names[3], "scale{index} ")?;
    }
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    let (names, file) = (names.join("; "), folder.join("game.idl"));
    std::fs::write(folder.join("names.rs"), format!("api! {{ {names} }}"))?;
    let idl = idl + "};\n";
    // Cargo watches the file, so writing it again would cause another build.
    if std::fs::read_to_string(&file).ok().as_ref() != Some(&idl) {
        std::fs::write(&file, idl)?;
    }
    yagagen::Builder::new().file(file).build();
    Ok(())
}
