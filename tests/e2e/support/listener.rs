//! A plain HTTP listener on loopback, which keeps each request.

use std::io::Write;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

pub use super::http::response;
use super::http::{self, Sent};

pub struct Listener {
    pub port: u16,
    requests: Arc<Mutex<Vec<Sent>>>,
}

impl Listener {
    /// Answers every request with `status`, which further header lines may follow, and `body`.
    pub fn answering(status: &str, body: &str) -> Self {
        let response = response(status, body.as_bytes());
        Self::responding(move |_| response.clone())
    }

    /// Sends the bytes that `respond` gives for each request's path.
    pub fn responding(respond: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let listener = Self { port: socket.local_addr().unwrap().port(), requests: Arc::default() };
        let kept = Arc::clone(&listener.requests);
        std::thread::spawn(move || {
            for mut stream in socket.incoming().flatten() {
                let sent = http::read(&stream).unwrap_or_default();
                let response = respond(sent.target().split_once(' ').unwrap_or_default().1);
                kept.lock().unwrap().push(sent);
                stream.write_all(&response).ok();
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
