use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{Output, Project, Ran};

/// A running `rig serve`, whose trials go to the project's folder `served`.
pub struct Served<'p> {
    project: &'p Project,
    child: Child,
    stdout: BufReader<ChildStdout>,
    pub address: String,
}

impl Project {
    pub fn serve(&self, arguments: &[&str]) -> Served<'_> {
        self.suite();
        let mut command = self.binary(
            &[&["serve", "suite.yaml", "--port", "0", "--out", "served"], arguments].concat(),
        );
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let mut line = String::new();
        stdout.read_line(&mut line).unwrap();
        let address = line.trim().strip_prefix("Listening on http://").expect("it listens").into();
        Served { project: self, child, stdout, address }
    }
}

impl Served<'_> {
    pub fn post(&self, path: &str, body: Value) -> (u16, String) {
        self.send(&format!("POST {path} HTTP/1.1\r\nhost: {}", self.address), &body.to_string())
    }

    pub fn send(&self, head: &str, body: &str) -> (u16, String) {
        send(&self.address, head, body)
    }

    pub fn stop(mut self) -> Ran {
        kill_process(Pid::from_child(&self.child), Signal::INT).unwrap();
        let mut stdout = String::new();
        self.stdout.read_to_string(&mut stdout).unwrap();
        let code = self.child.wait().unwrap().code().unwrap();
        Ran::read(
            Output { code, stdout, stderr: String::new() },
            self.project.path("served"),
            self.project,
        )
    }
}

impl Drop for Served<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The response's status and body.
pub fn send(address: &str, head: &str, body: &str) -> (u16, String) {
    let mut stream = TcpStream::connect(address).unwrap();
    let mut response = String::new();
    write!(stream, "{head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
        .unwrap();
    stream.read_to_string(&mut response).unwrap();
    (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
}
