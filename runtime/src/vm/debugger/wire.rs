//! The protocol's messages, and how they are framed.

use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{Error, Result};

pub(super) const MAX_MESSAGE: u64 = 1 << 20;
/// The limit before an editor has attached. A parsed message can take a hundred times its size.
pub(super) const MAX_GREETING: u64 = 16 << 10;
const MAX_HEADER: u64 = 256;

/// How many messages may wait for a slow editor before the game waits too.
const MAX_QUEUED: usize = 4096;
/// An editor that reads nothing for this long is dropped.
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Request {
    seq: i64,
    pub command: String,
    pub arguments: Value,
}

impl Request {
    /// Fails for anything that is not a request. An HTTP request is not, by its first line.
    pub fn read(input: &mut impl BufRead, limit: u64) -> io::Result<Self> {
        let malformed = || io::Error::from(ErrorKind::InvalidData);
        let mut header = input.by_ref().take(MAX_HEADER).lines();
        let first = header.next().ok_or_else(malformed)??;
        let length = first
            .strip_prefix("Content-Length: ")
            .and_then(|it| it.parse().ok());
        let length: u64 = length.filter(|&it| it <= limit).ok_or_else(malformed)?;
        while !header.next().ok_or_else(malformed)??.is_empty() {}
        let mut message: Value = serde_json::from_reader(input.take(length))?;
        match (
            message["type"].as_str(),
            message["seq"].as_i64(),
            message["command"].as_str(),
        ) {
            (Some("request"), Some(seq), Some(command)) => Ok(Self {
                seq,
                command: command.to_owned(),
                arguments: message["arguments"].take(),
            }),
            _ => Err(malformed()),
        }
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.arguments[name].as_u64()?.try_into().ok()
    }

    pub fn text(&self, name: &str) -> Result<&str> {
        let text = self.arguments[name].as_str();
        text.ok_or_else(|| Error::new(format_args!("`{name}` is missing")))
    }
}

/// Sends messages to one editor, through a thread that numbers and writes them.
#[derive(Clone)]
pub(super) struct Outbox(SyncSender<Option<Value>>);

impl Outbox {
    pub fn open(stream: TcpStream) -> io::Result<(Self, JoinHandle<()>)> {
        let (sender, receiver) = sync_channel(MAX_QUEUED);
        stream.set_write_timeout(Some(WRITE_TIMEOUT))?;
        let write = move || {
            // Closing both ways could discard what the editor has not read yet.
            let side = write_all(&stream, &receiver).map_or(Shutdown::Both, |()| Shutdown::Write);
            let _ = stream.shutdown(side);
        };
        let thread = std::thread::Builder::new()
            .name("yaga debugger".into())
            .spawn(write)?;
        Ok((Self(sender), thread))
    }

    pub fn event(&self, event: &str, body: Value) {
        let _ = self.0.send(Some(
            json!({ "type": "event", "event": event, "body": body }),
        ));
    }

    pub fn output(&self, category: &str, text: &str) {
        self.event("output", json!({ "category": category, "output": text }));
    }

    pub fn respond(&self, request: &Request, body: Result<Value>) {
        let mut response = json!({
            "type": "response",
            "request_seq": request.seq,
            "command": request.command,
            "success": body.is_ok(),
        });
        response["body"] = body.unwrap_or_else(|error| {
            response["message"] = json!(error.message());
            json!({})
        });
        let _ = self.0.send(Some(response));
    }

    /// Ends the thread, once it has written what was sent before.
    pub fn close(&self) {
        let _ = self.0.send(None);
    }
}

fn write_all(mut stream: &TcpStream, messages: &Receiver<Option<Value>>) -> io::Result<()> {
    for (mut message, seq) in messages.iter().map_while(|it| it).zip(1_u64..) {
        message["seq"] = json!(seq);
        let text = message.to_string();
        stream.write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes())?;
    }
    Ok(())
}
