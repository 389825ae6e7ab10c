//! `planbox ui`, and bare requests to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::Value;

use super::Project;
use super::browser::Browser;

pub struct Ui {
    child: Child,
    /// As it was printed.
    pub address: String,
    pub host: String,
    pub token: String,
}

impl Ui {
    pub fn start(project: &Project) -> Self {
        Self::start_with(project, &["--no-open"])
    }

    pub fn start_with(project: &Project, args: &[&str]) -> Self {
        let mut child = project.command(&[&["ui"], args].concat()).spawn().unwrap();
        let address = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) =
            address.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { child, host: host.to_owned(), token: token.to_owned(), address }
    }

    pub fn browser(&self) -> Browser {
        Browser::visit(&self.address)
    }

    /// Gives the status and the body. `head` is the request line, and header lines after it.
    pub fn raw(&self, head: &str, body: &str) -> (u16, String) {
        let (mut stream, mut response) = (TcpStream::connect(&self.host).unwrap(), String::new());
        let length = body.len();
        write!(stream, "{head}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}")
            .unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    pub fn head(&self, method: &str, path: &str) -> String {
        let Self { host, token, .. } = self;
        format!(
            "{method} {path} HTTP/1.1\r\nhost: {host}\r\nauthorization: Bearer {token}\r\ncontent-type: application/json"
        )
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        self.raw(&self.head("GET", path), "")
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        let (status, body) = self.get(path);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    pub fn post(&self, path: &str, body: Value) -> (u16, String) {
        self.raw(&self.head("POST", path), &body.to_string())
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        _ = rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.child),
            rustix::process::Signal::TERM,
        );
        _ = self.child.wait();
    }
}
