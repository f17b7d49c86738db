//! Whether a call could mean either of two overloads. The generator and the runtime both ask.

/// The parameters of one overload.
pub struct Form {
    /// The IDL spelling of each type, without a `@rest` parameter's.
    pub types: Vec<String>,
    /// How many of them a call must give.
    pub required: usize,
    /// Whether any number of arguments may follow.
    pub has_rest: bool,
}

/// Whether, for some number of arguments, no script's value could tell the two apart.
#[must_use]
pub fn are_ambiguous(a: &Form, b: &Form) -> bool {
    // A longer call only has more ways to differ.
    let count = a.required.max(b.required);
    match (a.types.get(..count), b.types.get(..count)) {
        // A function with no `@rest` wins a tie.
        (Some(first), Some(second)) => {
            a.has_rest == b.has_rest && first.iter().zip(second).all(|(a, b)| overlap(a, b))
        }
        _ => false,
    }
}

fn inside<'t>(ty: &'t str, name: &str) -> Option<&'t str> {
    let content = ty
        .strip_prefix(name)?
        .strip_prefix('<')?
        .strip_suffix('>')?;
    let bound = content
        .rsplit_once(", ")
        .filter(|it| it.1.parse::<usize>().is_ok());
    Some(bound.map_or(content, |it| it.0))
}

fn element(ty: &str) -> Option<&str> {
    let array = || Some(ty.strip_suffix(']')?.rsplit_once('[')?.0);
    inside(ty, "sequence")
        .or(inside(ty, "buffer"))
        .filter(|it| *it != "octet")
        .or_else(array)
}

/// The kind of script value that is exactly of this type.
fn kind(ty: &str) -> &str {
    let ty = ty
        .strip_prefix('@')
        .and_then(|it| it.rsplit_once(") "))
        .map_or(ty, |it| it.1);
    match ty.split('<').next().unwrap_or(ty) {
        "int8_t" | "int16_t" | "int32_t" | "int64_t" | "uint8_t" | "uint16_t" | "uint32_t"
        | "uint64_t" | "bitfield" => "integer",
        "double" => "float",
        "string" | "char" | "path" => "string",
        "object" => "any",
        _ => ty,
    }
}

fn overlap(a: &str, b: &str) -> bool {
    match (
        inside(a, "optional"),
        inside(b, "optional"),
        element(a).zip(element(b)),
    ) {
        (Some(_), Some(_), _) => true,
        (Some(a), None, _) => overlap(a, b),
        (None, Some(b), _) => overlap(a, b),
        (None, None, Some((a, b))) => overlap(a, b),
        _ => kind(a) == kind(b),
    }
}
