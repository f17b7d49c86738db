//! A game that does what each line of its standard input says, and answers each with a line that
//! starts with `ok` or `error`. Tabs separate a line's words.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use playground::game::{Entity, EntityExt};
use yaga::{Debugger, Error, Handle, Language, Metered, Profile, Profiler, Result, Script, Vm};

#[global_allocator]
static ALLOCATOR: Metered = Metered(std::alloc::System);

#[derive(Default)]
struct Game {
    scripts: Vec<Script>,
    vms: BTreeMap<String, Vm>,
    debugger: Option<Debugger>,
    profiler: Option<Profiler>,
}

fn main() -> Result<()> {
    let mut game = Game::default();
    for line in std::io::stdin().lines() {
        match game.obey(&Vec::from_iter(line?.split('\t'))) {
            Ok(answer) => println!("ok {answer}"),
            Err(error) => println!("error {}", error.to_string().replace('\n', " ")),
        }
    }
    Ok(())
}

fn start(name: &str, is_sandbox: bool) -> Result<Vm> {
    let language = match name.rsplit('.').next() {
        Some("lua") => Language::Lua,
        Some("py") => Language::Python,
        _ => Language::Rhai,
    };
    let builder = Vm::builder(language);
    let vm = if is_sandbox {
        builder.sandbox()
    } else {
        builder
    }
    .start()?;
    playground::install(&vm).map(|()| vm)
}

fn names(profile: &Profile) -> String {
    let groups = [
        profile.functions(),
        profile.natives(),
        profile.scripts(),
        profile.tasks(),
    ];
    groups
        .map(|all| Vec::from_iter(all.into_iter().map(|it| it.name)).join(","))
        .join("\t")
}

impl Game {
    fn vm(&self, name: &str) -> Result<&Vm> {
        self.vms.get(name).ok_or_else(|| Error::new("no such VM"))
    }

    fn debugger(&self) -> Result<&Debugger> {
        self.debugger
            .as_ref()
            .ok_or_else(|| Error::new("no debugger"))
    }

    /// A VM's name ends with its language's extension.
    fn obey(&mut self, words: &[&str]) -> Result<String> {
        let no_profiler = || Error::new("no profiler");
        match *words {
            ["listen"] => {
                return Ok(self
                    .debugger
                    .insert(Debugger::listen(0)?)
                    .address()
                    .to_string());
            }
            ["listen", token] => {
                let debugger = Debugger::listen_on("127.0.0.1:0", token)?;
                return Ok(self.debugger.insert(debugger).address().to_string());
            }
            [kind @ ("start" | "sandbox"), name] => drop(
                self.vms
                    .insert(name.to_owned(), start(name, kind == "sandbox")?),
            ),
            ["join", vm] => self.debugger()?.join(self.vm(vm)?, vm)?,
            ["drop", vm] => drop(self.vms.remove(vm)),
            ["limit", vm, milliseconds] => {
                let limit = Duration::from_millis(milliseconds.parse().map_err(Error::new)?);
                self.vm(vm)?.set_time_limit(Some(limit))?;
            }
            ["pak", vm, folder] => {
                let folder = Path::new(folder).to_owned();
                self.vm(vm)?
                    .set_file_source(move |path| std::fs::read(folder.join(path)));
            }
            ["console", vm] => self
                .vm(vm)?
                .on_report(|message| println!("console: {message}"))?,
            ["run", vm, file] => self.vm(vm)?.run_file(file)?,
            ["load", vm, file] => self.scripts.push(self.vm(vm)?.load(file)?),
            ["hook", name] => {
                for script in &self.scripts {
                    script
                        .function::<(), ()>(name)?
                        .map_or(Ok(()), |it| it.call(()))?;
                }
            }
            ["eval", vm, text] => return self.vm(vm)?.eval::<yaga::Object>(text)?.inspect(),
            ["call", vm, name] => self.vm(vm)?.function::<(), ()>(name)?.call(())?,
            ["reload", vm] => drop(self.vm(vm)?.reload()?),
            ["advance", vm] => self.vm(vm)?.advance(1.0)?,
            ["share", from, name, to] => self
                .vm(to)?
                .set(name, self.vm(from)?.get::<Handle<Entity>>(name)?)?,
            ["update", vm, name] => self.vm(vm)?.get::<Handle<Entity>>(name)?.update(0.5)?,
            ["hp", vm, name] => {
                return Ok(self
                    .vm(vm)?
                    .get::<Handle<Entity>>(name)?
                    .borrow()?
                    .hp
                    .to_string());
            }
            ["call borrowing", vm, function, name] => {
                let entity = self.vm(vm)?.get::<Handle<Entity>>(name)?;
                let _borrowed = entity.borrow_mut()?;
                self.vm(vm)?.function::<(), ()>(function)?.call(())?;
            }
            ["thread", file] => {
                let (file, debugger) = (file.to_owned(), self.debugger()?.clone());
                std::thread::spawn(move || {
                    let vm = start(&file, false)?;
                    debugger.join(&vm, "worker")?;
                    vm.run_file(&file)
                });
            }
            ["profile"] => self.profiler = Some(Profiler::start()?),
            ["frame"] => {
                return Ok(names(
                    &self.profiler.as_ref().ok_or_else(no_profiler)?.frame(),
                ));
            }
            ["save", file] => std::fs::write(
                file,
                self.profiler
                    .take()
                    .ok_or_else(no_profiler)?
                    .stop()
                    .to_speedscope(),
            )?,
            _ => return Err(Error::new("no such command")),
        }
        Ok(String::new())
    }
}
