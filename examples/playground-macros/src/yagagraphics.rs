//! The module `yagagraphics`.

use yaga::script_export;

#[script_export(value, module = "yagagraphics")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

/// The smallest rectangle that holds them all; all zeros for none.
#[script_export(module = "yagagraphics")]
pub fn bounds(rects: &[Rect]) -> yaga::Result<Rect> {
    let (x, width) = extent(rects.iter().map(|rect| (rect.x, rect.width)))?;
    let (y, height) = extent(rects.iter().map(|rect| (rect.y, rect.height)))?;
    Ok(Rect {
        x,
        y,
        width,
        height,
    })
}

/// The start and length of the shortest span that holds them all.
fn extent(spans: impl Iterator<Item = (i32, i32)> + Clone) -> yaga::Result<(i32, i32)> {
    let ends =
        spans.flat_map(|(start, length)| [i64::from(start), i64::from(start) + i64::from(length)]);
    let (low, high) = (ends.clone().min().unwrap_or(0), ends.max().unwrap_or(0));
    match (i32::try_from(low), i32::try_from(high - low)) {
        (Ok(start), Ok(length)) => Ok((start, length)),
        _ => Err(yaga::Error::new("the bounds do not fit in a Rect")),
    }
}
