//! Just enough of an editor to attach and set breakpoints.

use std::io::{BufRead, BufReader, Error, Read, Result, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::PathBuf;

use serde_json::{Value, json};

pub struct Editor {
    stream: BufReader<TcpStream>,
    seq: u64,
    is_initialized: bool,
}

impl Editor {
    pub fn attach(port: u16) -> Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        let mut editor = Self {
            stream: BufReader::new(stream),
            seq: 0,
            is_initialized: false,
        };
        editor.ask(
            "initialize",
            json!({ "adapterID": "benchmark", "pathFormat": "path" }),
        )?;
        // debugpy answers this only after the configuration.
        editor.send("attach", json!({ "request": "attach" }))?;
        while !editor.is_initialized {
            editor.receive()?;
        }
        Ok(editor)
    }

    pub fn configure(&mut self, breakpoints: &[(PathBuf, Vec<usize>)]) -> Result<()> {
        self.set_breakpoints(breakpoints)?;
        self.ask(
            "setExceptionBreakpoints",
            json!({ "filters": ["uncaught"] }),
        )?;
        self.ask("configurationDone", json!({})).map(drop)
    }

    pub fn set_breakpoints(&mut self, breakpoints: &[(PathBuf, Vec<usize>)]) -> Result<()> {
        for (path, lines) in breakpoints {
            let lines = Vec::from_iter(lines.iter().map(|it| json!({ "line": it })));
            let answer = self.ask(
                "setBreakpoints",
                json!({ "source": { "path": path }, "breakpoints": lines }),
            )?;
            if (0..lines.len()).any(|it| answer["body"]["breakpoints"][it]["verified"] != true) {
                return Err(Error::other(format!("a breakpoint was refused: {answer}")));
            }
        }
        Ok(())
    }

    fn send(&mut self, command: &str, arguments: Value) -> Result<()> {
        self.seq += 1;
        let text = json!({ "seq": self.seq, "type": "request", "command": command, "arguments": arguments }).to_string();
        let framed = format!("Content-Length: {}\r\n\r\n{text}", text.len());
        self.stream.get_mut().write_all(framed.as_bytes())
    }

    fn receive(&mut self) -> Result<Value> {
        let mut header = String::new();
        self.stream.read_line(&mut header)?;
        self.stream.read_line(&mut header)?;
        let length = header
            .trim_start_matches("Content-Length:")
            .trim()
            .parse()
            .map_err(Error::other)?;
        let message: Value = serde_json::from_reader(self.stream.by_ref().take(length))?;
        self.is_initialized |= message["event"] == "initialized";
        Ok(message)
    }

    fn ask(&mut self, command: &str, arguments: Value) -> Result<Value> {
        self.send(command, arguments)?;
        loop {
            match self.receive()? {
                other if other["request_seq"] != self.seq => {}
                answer if answer["success"] == true => return Ok(answer),
                failure => return Err(Error::other(failure.to_string())),
            }
        }
    }
}
