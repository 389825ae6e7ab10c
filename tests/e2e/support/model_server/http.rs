//! Just enough HTTP for one request on each connection, and for ways to get it wrong.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

pub struct Sent {
    pub path: String,
    pub body: Vec<u8>,
    headers: HashMap<String, String>,
}

impl Sent {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

pub fn read(stream: &TcpStream) -> Option<Sent> {
    let mut reader = BufReader::new(stream);
    let mut head = reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
    let path = head.next()?.strip_prefix("POST ")?.split(' ').next()?.to_owned();
    let header =
        |line: String| line.split_once(": ").map(|(name, it)| (name.to_lowercase(), it.into()));
    let headers: HashMap<_, String> = head.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    Some(Sent { path, body, headers })
}

pub fn write(mut stream: &TcpStream, status: u16, headers: &[(String, String)], body: &str) {
    let mut response = format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\n");
    response.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    response += &format!("content-length: {}\r\n\r\n{body}", body.len());
    stream.write_all(response.as_bytes()).ok();
}

pub fn hang(mut stream: &TcpStream) {
    io::copy(&mut stream, &mut io::sink()).ok();
}

pub fn break_off(mut stream: &TcpStream) {
    stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 500\r\n\r\n{\"id\":").ok();
}
