//! The options of every command that writes files.

use std::path::PathBuf;

use clap::Args;

use super::{INVALID, WRONG_CALL, print};
use crate::builder::Error;
use crate::output::{Drift, Output};

pub(super) const EXIT_STATUS: &str = "Exit status: 0 on success, 1 when the IDL is invalid or \
    --check finds a difference, 2 for a wrong call, such as a FILE that does not exist or a DIR \
    that cannot be written.";

#[derive(Args)]
pub(super) struct Destination {
    /// The directory to write to; it is created if need be, and files that an earlier run left
    /// over are removed
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Write nothing, and fail if a file in DIR is stale, missing or left over
    #[arg(long)]
    check: bool,
}

fn failed(error: Error) -> u8 {
    print(&format!("{error}\n"));
    WRONG_CALL
}

impl Destination {
    /// Delivers stubs with the hand-written additions that lie beside them.
    pub fn deliver_stubs(&self, mut stubs: Output) -> Result<(), u8> {
        crate::editor::merge_additions(&mut stubs, &self.out).map_err(failed)?;
        self.deliver(&stubs)
    }

    /// The error is the exit status.
    pub fn deliver(&self, output: &Output) -> Result<(), u8> {
        if !self.check {
            return output.write(&self.out).map_err(failed);
        }
        let drift = output.drift(&self.out).map_err(failed)?;
        if drift.is_empty() {
            return Ok(());
        }
        for (name, drift) in drift {
            let state = match drift {
                Drift::Missing => "missing",
                Drift::Stale => "stale",
                Drift::LeftOver => "left over",
            };
            print(&format!(
                "error: `{}` is {state}\n",
                self.out.join(name).display()
            ));
        }
        print("help: run the same command without `--check`\n");
        Err(INVALID)
    }
}
