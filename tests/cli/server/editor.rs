//! Just enough of an editor to drive the server.

use std::collections::BTreeMap;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use reqwest::Url;
use serde_json::{Value, json};

pub struct Editor {
    root: PathBuf,
    server: Child,
    input: ChildStdin,
    output: Receiver<Value>,
    counter: i32,
    /// The last `publishDiagnostics` for each URI.
    published: BTreeMap<String, Value>,
    /// Every message from the server.
    pub received: Vec<Value>,
}

pub fn uri(path: &Path) -> String {
    Url::from_file_path(path).unwrap().into()
}

impl Editor {
    /// The server starts in another folder, as editors start it.
    pub fn start(root: &Path, arguments: &[&str]) -> Self {
        let mut server = Command::new(env!("CARGO_BIN_EXE_prefixlint"))
            .arg("server")
            .args(arguments)
            .current_dir(std::env::temp_dir())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stream = BufReader::new(server.stdout.take().unwrap());
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            while let Some(message) = Message::read(&mut stream).unwrap() {
                sender.send(json!(message)).ok();
            }
        });
        Self {
            root: root.to_owned(),
            input: server.stdin.take().unwrap(),
            server,
            output,
            counter: 0,
            published: BTreeMap::new(),
            received: Vec::new(),
        }
    }

    pub fn on(root: &Path) -> Self {
        let capabilities = json!({"textDocument": {
            "publishDiagnostics": {"relatedInformation": true},
            "hover": {"contentFormat": ["markdown"]},
        }});
        Self::start(root, &[])
            .initialize(json!({"rootUri": uri(root), "capabilities": capabilities}))
    }

    pub fn initialize(mut self, parameters: Value) -> Self {
        self.request("initialize", parameters);
        self.notify("initialized", json!({}));
        self
    }

    pub fn uri(&self, path: &str) -> String {
        uri(&self.root.join(path))
    }

    pub fn send_raw(&mut self, body: &str) {
        write!(self.input, "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    }

    pub fn notify(&mut self, method: &str, parameters: Value) {
        let notification = Notification::new(method.to_owned(), parameters);
        Message::from(notification).write(&mut self.input).unwrap();
    }

    /// The whole response.
    pub fn request(&mut self, method: &str, parameters: Value) -> Value {
        self.counter += 1;
        let id = self.counter;
        let request = Request::new(id.into(), method.to_owned(), parameters);
        Message::from(request).write(&mut self.input).unwrap();
        self.until(|message| message["id"] == id && message["method"].is_null())
    }

    /// The next message that fits.
    pub fn until(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        loop {
            let next = self.output.recv_timeout(Duration::from_secs(120));
            let message = next.unwrap_or_else(|error| panic!("{error} after {:#?}", self.received));
            if message["method"] == "textDocument/publishDiagnostics" {
                let uri = message["params"]["uri"].as_str().unwrap().to_owned();
                self.published.insert(uri, message["params"].clone());
            }
            self.received.push(message.clone());
            if fits(&message) {
                return message;
            }
        }
    }

    /// Opens a file with this text, and waits for its diagnostics.
    pub fn open(&mut self, path: &str, text: &str) -> Vec<Value> {
        self.counter += 1;
        let document =
            json!({"uri": self.uri(path), "languageId": "", "version": self.counter, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
        self.settle(path)
    }

    pub fn start_typing(&mut self, path: &str, text: &str) {
        self.counter += 1;
        let document = json!({"uri": self.uri(path), "version": self.counter});
        let change = json!({"textDocument": document, "contentChanges": [{"text": text}]});
        self.notify("textDocument/didChange", change);
    }

    /// Replaces a file's text, and waits for its diagnostics.
    pub fn edit(&mut self, path: &str, text: &str) -> Vec<Value> {
        self.start_typing(path, text);
        self.settle(path)
    }

    pub fn close(&mut self, path: &str) {
        let document = json!({"textDocument": {"uri": self.uri(path)}});
        self.notify("textDocument/didClose", document);
    }

    fn settle(&mut self, path: &str) -> Vec<Value> {
        let version = self.counter;
        self.until(|message| message["params"]["version"] == version);
        // The answer follows the diagnostics of all other files.
        self.request("ping", Value::Null);
        self.diagnostics(path)
    }

    pub fn diagnostics(&self, path: &str) -> Vec<Value> {
        let published = self.published.get(&self.uri(path));
        published.map_or(Vec::new(), |it| {
            it["diagnostics"].as_array().unwrap().clone()
        })
    }

    /// Waits until a file's diagnostics have these codes.
    pub fn expect(&mut self, path: &str, wanted: &[&str]) {
        while codes(&self.diagnostics(path)) != wanted {
            self.until(|_| true);
        }
    }

    pub fn hover(&mut self, path: &str, line: u32, character: u32) -> Value {
        let position = json!({"line": line, "character": character});
        let asked = json!({"textDocument": {"uri": self.uri(path)}, "position": position});
        self.request("textDocument/hover", asked)["result"].clone()
    }

    pub fn actions(&mut self, path: &str, range: &Value, only: Value) -> Vec<Value> {
        let context = json!({"diagnostics": [], "only": only});
        let asked =
            json!({"textDocument": {"uri": self.uri(path)}, "range": range, "context": context});
        let response = self.request("textDocument/codeAction", asked);
        response["result"].as_array().cloned().unwrap_or_default()
    }

    pub fn exit(mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

pub fn codes(diagnostics: &[Value]) -> Vec<&str> {
    diagnostics
        .iter()
        .filter_map(|it| it["code"].as_str())
        .collect()
}

fn bytes_of(text: &str, range: &Value) -> std::ops::Range<usize> {
    let offset = |position: &Value| {
        let number = |field: &str| position[field].as_u64().unwrap() as usize;
        let start: usize = text
            .split_inclusive('\n')
            .take(number("line"))
            .map(str::len)
            .sum();
        let units: Vec<_> = text[start..]
            .encode_utf16()
            .take(number("character"))
            .collect();
        start + String::from_utf16(&units).unwrap().len()
    };
    offset(&range["start"])..offset(&range["end"])
}

pub fn underlined<'a>(text: &'a str, place: &Value) -> &'a str {
    &text[bytes_of(text, &place["range"])]
}

pub fn applied(text: &str, action: &Value) -> String {
    let edits = action["edit"]["changes"]
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap();
    let mut edits: Vec<_> = edits.as_array().unwrap().iter().collect();
    edits.sort_by_key(|edit| bytes_of(text, &edit["range"]).start);
    let mut edited = text.to_owned();
    for edit in edits.into_iter().rev() {
        edited.replace_range(
            bytes_of(text, &edit["range"]),
            edit["newText"].as_str().unwrap(),
        );
    }
    edited
}
