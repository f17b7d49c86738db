//! The results, as a Markdown table and as a chart.

use yaga::Language;

use crate::{IN_MEAN, PROGRAMS, Row};

impl Row {
    /// How many times as fast as the peer we are.
    fn ratio(&self) -> f64 {
        self.peer.div_duration_f64(self.ours)
    }

    fn is_in_mean(&self) -> bool {
        PROGRAMS[..IN_MEAN].contains(&self.program)
    }
}

/// Each language's rows.
fn columns(rows: &[Row]) -> Vec<&[Row]> {
    rows.chunk_by(|a, b| a.language == b.language).collect()
}

pub fn table(rows: &[Row]) -> String {
    let columns = columns(rows);
    let line = |first: &str, cell: &dyn Fn(&[Row]) -> String| {
        let cells: Vec<_> = columns.iter().map(|it| cell(it)).collect();
        format!("| {first} | {} |\n", cells.join(" | "))
    };
    let mut text = line("Our speed over the peer's (our ms)", &|it| {
        it[0].language.to_string()
    });
    text += &line("---", &|_| "--:".to_owned());
    for (index, row) in columns[0].iter().enumerate() {
        text += &line(&format!("`{}`", row.program), &|it| {
            format!(
                "{:.2} ({:.1})",
                it[index].ratio(),
                it[index].ours.as_secs_f64() * 1e3
            )
        });
    }
    let count = columns[0].iter().filter(|it| it.is_in_mean()).count();
    if count > 1 {
        text += &line(&format!("**Geometric mean of the first {count}**"), &|it| {
            let logarithms = it[..count].iter().map(|it| it.ratio().ln());
            format!("**{:.2}**", (logarithms.sum::<f64>() / count as f64).exp())
        });
    }
    text
}

/// A panel of bars for each language, with a line where we are level with the peer.
pub fn chart(rows: &[Row]) -> String {
    const LABELS: f64 = 80.0;
    const PANEL: f64 = 230.0;
    const BAR: f64 = 24.0;
    const TOP: f64 = 56.0;
    let columns = columns(rows);
    let unit = (PANEL - 50.0) / rows.iter().map(Row::ratio).fold(1.0, f64::max);
    let width = LABELS + PANEL * columns.len() as f64;
    let bottom = TOP + BAR * columns[0].iter().filter(|it| it.is_in_mean()).count() as f64;
    let mut parts = vec![
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{}" font-family="sans-serif" font-size="13">"#, bottom + 10.0),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
        r#"<text x="8" y="18">Speed of yagagen over hand-written bindings. Past the line, yagagen is faster.</text>"#.to_owned(),
    ];
    for (index, column) in columns.iter().enumerate() {
        let left = LABELS + PANEL * index as f64;
        let title = match column[0].language {
            Language::Lua => "Lua, against mlua",
            Language::Python => "Python, against PyO3",
            _ => "Rhai, against plain Rhai",
        };
        parts.push(format!(
            r#"<text x="{left}" y="46" font-weight="bold">{title}</text>"#
        ));
        for (index_of_bar, row) in column.iter().filter(|it| it.is_in_mean()).enumerate() {
            let (top, ratio) = (TOP + BAR * index_of_bar as f64, row.ratio());
            let (baseline, fill) = (top + 14.0, if ratio < 1.0 { "#d95f02" } else { "#1b7fb4" });
            if index == 0 {
                parts.push(format!(
                    r#"<text x="8" y="{baseline}">{}</text>"#,
                    row.program
                ));
            }
            parts.push(format!(
                r#"<rect x="{left}" y="{top}" width="{:.1}" height="18" fill="{fill}"/>"#,
                ratio * unit
            ));
            let label = left + ratio.max(1.0) * unit + 4.0;
            parts.push(format!(
                r#"<text x="{label:.1}" y="{baseline}">{ratio:.2}</text>"#
            ));
        }
        parts.push(format!(
            r#"<path d="M{:.1} {}V{bottom}" stroke="black"/>"#,
            left + unit,
            TOP - 4.0
        ));
    }
    parts.join("\n") + "\n</svg>\n"
}
