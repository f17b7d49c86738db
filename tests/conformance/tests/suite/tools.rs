//! The parts of the debugger and the profiler that depend on the system and on the interpreter's
//! version. `tests/debugger` checks the rest.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc::channel;

use yaga::{Debugger, Profiler, Result};

use super::stage::{Stage, drivers};

drivers![a_loop_is_sampled, a_breakpoint_stops_a_running_script];

fn a_loop_is_sampled(vm: Stage) -> Result<()> {
    vm.run(vm.pick(
        "function spin() for i = 1, 100000 do end end function play() coroutine.wrap(spin)() end",
        "def spin():\n for i in range(30000): pass\ndef play(): spin()",
        "fn spin() { for i in 0..3000 {} } fn play() { spin(); }",
    ))?;
    let (play, profiler) = (vm.function::<(), ()>("play")?, Profiler::start()?);
    for _ in 0..10_000 {
        play.call(())?;
        if profiler.frame().functions().len() == 2 {
            break;
        }
    }
    let profile = profiler.stop();
    assert!(
        profile
            .functions()
            .iter()
            .any(|it| it.name == "play" && it.total > it.own),
        "{profile}"
    );
    Ok(())
}

struct Editor(BufReader<TcpStream>);

impl Editor {
    /// Sends a request, and gives the first message after it that contains `awaited`.
    fn ask(&mut self, command: &str, arguments: &str, awaited: &str) -> Result<String> {
        let text = format!(
            r#"{{"seq":1,"type":"request","command":"{command}","arguments":{{{arguments}}}}}"#
        );
        write!(
            self.0.get_mut(),
            "Content-Length: {}\r\n\r\n{text}",
            text.len()
        )?;
        loop {
            let (mut header, mut message) = (String::new(), String::new());
            self.0.read_line(&mut header)?;
            self.0.read_line(&mut header)?;
            let length = header
                .trim_start_matches("Content-Length:")
                .trim()
                .parse()
                .unwrap();
            self.0.by_ref().take(length).read_to_string(&mut message)?;
            if message.contains(awaited) {
                return Ok(message);
            }
        }
    }
}

fn a_breakpoint_stops_a_running_script(vm: Stage) -> Result<()> {
    let (debugger, (started, has_started)) = (Debugger::listen(0)?, channel());
    vm.on_report(move |_| _ = started.send(()))?;
    debugger.join(&vm, "game")?;
    let editor = std::thread::spawn(move || {
        has_started.recv().unwrap();
        let mut editor = Editor(BufReader::new(TcpStream::connect(debugger.address())?));
        editor.ask("initialize", "", "initialized")?;
        let breakpoint =
            r#""source":{"path":"loop"},"breakpoints":[{"line":4,"condition":"turns > 0"}]"#;
        editor.ask("setBreakpoints", breakpoint, "stopped")?;
        editor.ask("evaluate", r#""expression":"limit = 0""#, "evaluate")
    });
    vm.run_named("loop", vm.pick(
            "limit, turns = 1, 0\nprint('started')\nwhile limit > 0 do\n turns = turns + 1\nend",
            "limit, turns = 1, 0\nprint('started')\nwhile limit > 0:\n turns += 1",
            "let limit = 1; let turns = 0;\nprint(\"started\");\nwhile limit > 0 {\n turns += 1;\n}",
        ))?;
    assert!(editor.join().unwrap()?.contains(r#""success":true"#));
    assert!(vm.get::<i64>("turns")? > 1);
    Ok(())
}
