//! Just enough HTTP for one request on each connection, and for ways to get it wrong.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

#[derive(Debug, Clone, Default)]
pub struct Sent {
    /// The request line and the headers, one to a line.
    pub head: String,
    pub body: String,
    pub bytes: Vec<u8>,
}

impl Sent {
    /// The method and the path, such as `GET /a?b=c`.
    pub fn target(&self) -> &str {
        self.head.split(" HTTP/").next().unwrap()
    }

    /// The method and the path, without the query.
    pub fn route(&self) -> &str {
        self.target().split('?').next().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

/// `None` unless a whole request arrives.
pub fn read(stream: &TcpStream) -> Option<Sent> {
    let (mut reader, mut sent) = (BufReader::new(stream), Sent::default());
    while !sent.head.ends_with("\r\n\r\n") {
        reader.read_line(&mut sent.head).ok().filter(|&length| length > 0)?;
    }
    let mut body = vec![0; sent.header("content-length").unwrap_or("0").parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    Some(Sent { body: String::from_utf8_lossy(&body).into(), bytes: body, ..sent })
}

/// `head` is the status, and any header lines after it.
pub fn response(head: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head = format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

pub fn write(mut stream: &TcpStream, head: &str, body: &str) {
    stream.write_all(&response(head, body.as_bytes())).ok();
}

/// Starts a stream of events, which ends when the connection is closed.
pub fn begin_events(stream: &TcpStream, head: &str) {
    let headers = "connection: close\r\ncontent-type: text/event-stream; charset=utf-8";
    send(stream, &format!("HTTP/1.1 {head}\r\n{headers}\r\n\r\n"));
}

/// Whether the client is still there.
pub fn send(mut stream: &TcpStream, text: &str) -> bool {
    stream.write_all(text.as_bytes()).is_ok()
}

pub fn hang(mut stream: &TcpStream) {
    io::copy(&mut stream, &mut io::sink()).ok();
}

pub fn break_off(mut stream: &TcpStream) {
    stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 500\r\n\r\n{\"id\":").ok();
}
