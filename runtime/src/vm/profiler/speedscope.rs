//! Writes a profile in the format of speedscope, a viewer of flame graphs.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::profile::{Kind, Profile, Spender};

fn frame(spender: &Spender) -> Value {
    let name = match spender.kind {
        Kind::Function | Kind::Native => spender.name.clone(),
        Kind::Script => format!("Script {}", spender.name),
        Kind::Task => format!("task {}", spender.name),
    };
    let mut frame = json!({ "name": name });
    if let Some(file) = &spender.file {
        frame["file"] = json!(file);
    }
    if let Some(line) = spender.line {
        frame["line"] = json!(line);
    }
    frame
}

impl Profile {
    /// The text of a `.json` file that [speedscope](https://www.speedscope.app) opens. Samples with
    /// the same stack are joined, so it does not show their order in time.
    #[must_use]
    pub fn to_speedscope(&self) -> String {
        let spenders = Vec::from_iter(BTreeSet::from_iter(self.stacks.keys().flatten()));
        let index = |spender| spenders.partition_point(|it| *it < spender);
        let samples = self
            .stacks
            .keys()
            .map(|it| Vec::from_iter(it.iter().map(index)));
        let weights = self.stacks.values().map(|it| it.as_nanos() as u64);
        json!({
            "$schema": "https://www.speedscope.app/file-format-schema.json",
            "exporter": concat!("yagagen ", env!("CARGO_PKG_VERSION")),
            "name": "Scripts",
            "shared": { "frames": Vec::from_iter(spenders.iter().copied().map(frame)) },
            "profiles": [{
                "type": "sampled",
                "name": "Scripts",
                "unit": "nanoseconds",
                "startValue": 0,
                "endValue": self.total().as_nanos() as u64,
                "samples": Vec::from_iter(samples),
                "weights": Vec::from_iter(weights),
            }],
        })
        .to_string()
    }
}
