//! A plain HTTP listener on loopback, which keeps the head of each request.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

pub struct Listener {
    pub port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Listener {
    /// Answers every request with `status`, which further header lines may follow, and `body`.
    pub fn answering(status: &str, body: &str) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, heads) = (socket.local_addr().unwrap().port(), Arc::<Mutex<Vec<_>>>::default());
        let length = body.len();
        let response = format!(
            "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        let kept = Arc::clone(&heads);
        std::thread::spawn(move || {
            for mut stream in socket.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                kept.lock().unwrap().push(head.join("\n"));
                _ = stream.write_all(response.as_bytes());
                // Closing with a body unread would reset the connection.
                _ = std::io::copy(&mut stream, &mut std::io::sink());
            }
        });
        Self { port, heads }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// One for each connection so far.
    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}
