//! Stubs, the debugger and the profiler.

#![cfg_attr(
    not(all(feature = "stubs", feature = "debugger", feature = "profiler")),
    allow(unused_variables, clippy::ptr_arg)
)]

use yaga::{Result, Vm};

use crate::YagaPlugin;

pub(super) struct Tools {
    #[cfg(feature = "debugger")]
    debugger: Option<yaga::Debugger>,
    #[cfg(feature = "profiler")]
    profiler: Option<(yaga::Profiler, std::path::PathBuf)>,
}

impl Tools {
    /// A tool that cannot start is no reason to stop the game.
    pub fn start(
        plugin: &YagaPlugin,
        api: impl FnOnce() -> String,
        problems: &mut Vec<String>,
    ) -> Self {
        #[cfg(feature = "stubs")]
        if let Some(folder) = &plugin.stubs {
            let languages = Vec::from_iter(yaga::Language::enabled().map(|it| match it {
                yaga::Language::Lua => yagagen::Language::Lua,
                yaga::Language::Python => yagagen::Language::Python,
                _ => yagagen::Language::Rhai,
            }));
            problems.extend(
                yagagen::write_stubs(&api(), folder, &languages)
                    .err()
                    .map(|it| format!("cannot write the stubs: {it}")),
            );
        }
        Self {
            #[cfg(feature = "debugger")]
            debugger: plugin.debugger.and_then(|port| {
                yaga::Debugger::listen(port)
                    .map_err(|it| problems.push(format!("cannot start the debugger: {it}")))
                    .ok()
            }),
            #[cfg(feature = "profiler")]
            profiler: plugin.profiler.clone().and_then(|file| {
                Some((
                    yaga::Profiler::start()
                        .map_err(|it| problems.push(format!("cannot start the profiler: {it}")))
                        .ok()?,
                    file,
                ))
            }),
        }
    }

    pub fn join(&self, vm: &Vm, name: &str) -> Result<()> {
        #[cfg(feature = "debugger")]
        self.debugger.iter().try_for_each(|it| it.join(vm, name))?;
        Ok(())
    }
}

#[cfg(feature = "profiler")]
impl Drop for Tools {
    fn drop(&mut self) {
        if let Some((profiler, file)) = self.profiler.take()
            && let Err(error) = std::fs::write(&file, profiler.stop().to_speedscope())
        {
            log::error!("cannot write {}: {error}", file.display());
        }
    }
}
