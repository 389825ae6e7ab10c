//! A plain HTTP listener on loopback, which keeps each request.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::http::{self, Sent};

pub struct Listener {
    pub port: u16,
    requests: Arc<Mutex<Vec<Sent>>>,
}

impl Listener {
    /// Answers every request with `status`, which further header lines may follow, and `body`.
    pub fn answering(status: &str, body: &str) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let listener = Self { port: socket.local_addr().unwrap().port(), requests: Arc::default() };
        let (kept, status, body) =
            (Arc::clone(&listener.requests), status.to_owned(), body.to_owned());
        std::thread::spawn(move || {
            for stream in socket.incoming().flatten() {
                let sent = http::read(&stream).unwrap_or_default();
                kept.lock().unwrap().push(sent);
                http::write(&stream, &status, &body);
            }
        });
        listener
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// One for each connection so far.
    pub fn requests(&self) -> Vec<Sent> {
        self.requests.lock().unwrap().clone()
    }

    pub fn heads(&self) -> Vec<String> {
        self.requests().into_iter().map(|sent| sent.head).collect()
    }
}
