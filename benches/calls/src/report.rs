//! The results, as Markdown or JSON.

use crate::case::{CASES, IN_MEAN, OURS};
use crate::measure::Row;

pub fn print_json(rows: &[Row]) {
    let objects: Vec<_> = rows
        .iter()
        .map(|Row { language, case, binding, ns }| {
            format!(
                r#"  {{"language": "{language}", "case": "{case}", "binding": "{binding}", "ns": {ns:.1}}}"#
            )
        })
        .collect();
    println!("[\n{}\n]", objects.join(",\n"));
}

/// Prints the rows of one language.
pub fn print_table(title: &str, rows: &[Row]) {
    let mut bindings = Vec::new();
    for row in rows {
        if !bindings.contains(&row.binding) {
            bindings.push(row.binding);
        }
    }
    let ns = |case: &str, binding: &str| {
        let found = rows
            .iter()
            .find(|it| it.case == case && it.binding == binding);
        found.map(|it| it.ns)
    };
    let ratio = |case: &str, peer: &str| Some(ns(case, peer)? / ns(case, OURS)?);

    println!("### {title}\n");
    println!("| ns | {} |", bindings.join(" | "));
    println!("|---|{}", "--:|".repeat(bindings.len()));
    for case in CASES
        .into_iter()
        .filter(|case| rows.iter().any(|it| it.case == *case))
    {
        let cell = |&binding: &&str| match (ns(case, binding), ratio(case, binding)) {
            (Some(ns), Some(ratio)) if binding != OURS => format!("{} ({ratio:.2}×)", figure(ns)),
            (Some(ns), _) => figure(ns),
            (None, _) => String::new(),
        };
        let cells: Vec<_> = bindings.iter().map(cell).collect();
        println!("| `{case}` | {} |", cells.join(" | "));
    }
    println!();
    let peers = bindings.into_iter().filter(|&it| it != OURS);
    let summaries: Vec<_> = peers
        .filter_map(|peer| {
            let ratios = CASES[..IN_MEAN]
                .iter()
                .filter_map(|&case| Some((case, ratio(case, peer)?)));
            summary(peer, &ratios.collect::<Vec<_>>())
        })
        .collect();
    if !summaries.is_empty() {
        println!("{}\n", summaries.join("\n"));
    }
}

/// `ratios` are the peer's times over ours.
fn summary(peer: &str, ratios: &[(&str, f64)]) -> Option<String> {
    let count = ratios.len();
    let (case, worst) = ratios
        .iter()
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .filter(|_| count > 1)?;
    let mean = (ratios.iter().map(|it| it.1.ln()).sum::<f64>() / count as f64).exp();
    let cost = mean.recip();
    Some(format!(
        "- Against `{peer}`, over {count} cases: {mean:.2} times as fast ({cost:.2} times the cost). \
         The worst is `{case}`, at {worst:.2}."
    ))
}

fn figure(ns: f64) -> String {
    if ns < 100.0 {
        return format!("{ns:.1}");
    }
    let mut digits = format!("{ns:.0}");
    for comma in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(comma, ',');
    }
    digits
}
