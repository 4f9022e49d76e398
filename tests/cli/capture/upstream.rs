//! A provider on loopback. It holds back the end of a reply until the program has seen the start.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::support::eventually;

pub const START: &str = "data: {\"message\":{\"usage\":{\"input_tokens\":12,\"cache_read_input_tokens\":2000,\"output_tokens\":1}}}\n\n";
pub const END: &str = "data: {\"usage\":{\"output_tokens\":7}}\n\n";

pub struct Upstream {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Upstream {
    pub fn start(folder: &Path) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (heard, signal) = (Arc::clone(&requests), folder.join("first-line"));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = read_request(&stream);
                heard.lock().unwrap().push(request.clone());
                if request.contains("hang up") {
                    continue;
                }
                let status = if request.contains("refuse me") {
                    429
                } else {
                    200
                };
                write!(
                    stream,
                    "HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{START}"
                )
                .ok();
                if eventually(|| signal.exists()) {
                    stream.write_all(END.as_bytes()).ok();
                }
            }
        });
        Self { url, requests }
    }

    /// Each request's head and body, as they were sent.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> String {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map(Result::unwrap);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut request = head.join("\n") + "\n\n";
    reader
        .take(length.unwrap_or(0))
        .read_to_string(&mut request)
        .unwrap();
    request
}
