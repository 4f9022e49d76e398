//! Reads the files of one stream, in the order that their requests were sent.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::file::{self, Opened};
use super::formats::{ClaudeCodeSession, IndexedBody};
use super::limits::Refusal;
use super::order::{Plan, Sorter, Visit};
use super::sink::Sink;
use super::sniff::Kind;
use super::{Body, Exchange, Position, payload};
use crate::input::{InputFile, Project};
use crate::outcome::Skipped;
use crate::paths;

/// Files whose requests met one cache, which started cold.
pub(crate) struct Stream {
    pub files: Vec<InputFile>,
    plan: Plan,
}

/// What came of reading a stream.
#[derive(Default)]
pub(crate) struct Reading {
    /// The files that proved to be recordings.
    pub recordings: Vec<PathBuf>,
    pub skipped: Vec<Skipped>,
}

impl Stream {
    /// An index comes first, since it reads the bodies that it lists. The rest is in natural order.
    pub(super) fn new(mut members: Vec<(InputFile, Kind)>) -> Self {
        members.sort_by(|(a, a_kind), (b, b_kind)| {
            let by_name = || natord::compare(&a.path.to_string_lossy(), &b.path.to_string_lossy());
            let is_index = |kind: &Kind| *kind == Kind::BodyIndex;
            is_index(b_kind).cmp(&is_index(a_kind)).then_with(by_name)
        });
        let logs = members.iter().filter(|(_, kind)| *kind != Kind::SingleBody);
        Self {
            plan: match logs.count() {
                0 | 1 => Plan::Undecided,
                _ => Plan::Whole,
            },
            files: members.into_iter().map(|(file, _)| file).collect(),
        }
    }

    /// Hands each exchange to `visit`, in the order sent, with the path of its file.
    pub(crate) fn read(&self, project: &Project, visit: Visit) -> Reading {
        let mut reader = Reader {
            project,
            sorter: Sorter::new(visit, self.plan),
            reading: Reading::default(),
            done: HashSet::new(),
            claude_code: ClaudeCodeSession::default(),
        };
        for file in &self.files {
            for indexed in reader.read(&file.path, &|_| {}) {
                reader.read_indexed(&file.path, &indexed);
            }
        }
        let mut reading = reader.reading;
        if let (Err(error), Some(file)) = (reader.sorter.finish(), self.files.first()) {
            let failure = Skipped::failure(&file.path, Refusal::Unsortable(error));
            reading.skipped.push(failure);
        }
        reading
    }
}

struct Reader<'a> {
    project: &'a Project<'a>,
    sorter: Sorter<'a>,
    reading: Reading,
    done: HashSet<PathBuf>,
    claude_code: ClaudeCodeSession,
}

impl Reader<'_> {
    /// Reads a file once, adding to each exchange what is known of it from elsewhere. If the file
    /// is an index, gives the bodies that it lists.
    fn read(&mut self, path: &Path, complete: &dyn Fn(&mut Exchange)) -> Vec<IndexedBody> {
        if !self.done.insert(path.to_owned()) {
            return Vec::new();
        }
        let shared_path = Rc::from(path);
        let mut emit = |mut exchange: Exchange| {
            // Claude Code names these files at random, and only its index gives their order.
            exchange.lost.order |= is_unordered(path) && exchange.time_ms.is_none();
            complete(&mut exchange);
            (self.sorter.push(&shared_path, exchange)).map_err(Refusal::Unsortable)
        };
        let mut sink = Sink::new(&mut emit);
        sink.claude_code = std::mem::take(&mut self.claude_code).for_next_file();
        let progress = open(self.project, path).and_then(|file| file.read_into(&mut sink));
        if sink.tally.calls > 0 {
            self.reading.recordings.push(path.to_owned());
        }
        // These records are calls too, though they are handed over under another file's name.
        sink.tally.calls += sink.indexed_bodies.len() + sink.claude_code.repeats();
        match progress {
            Ok(()) => (self.reading.skipped).extend(file::problem(path, &sink.tally)),
            Err(refusal) => self.reading.skipped.push(Skipped::failure(path, refusal)),
        }
        self.claude_code = sink.claude_code;
        sink.indexed_bodies
    }

    fn read_indexed(&mut self, index: &Path, entry: &IndexedBody) {
        let beside_index = |name: &str| paths::tidy(&index.with_file_name(name));
        let request = beside_index(&entry.request_file);
        if self.project.store.entry(&request).is_err() {
            let reason = format!("the body that line {} lists is missing", entry.line);
            return self.reading.skipped.push(Skipped::warning(index, reason));
        }
        let reply = entry.response_file.as_deref().and_then(|name| {
            let text = open(self.project, &beside_index(name)).ok()?.into_text();
            payload::reply(Body::verbatim(text.ok()?, Position::START).root()).ok()
        });
        self.read(&request, &|exchange| {
            exchange.time_ms = entry.time_ms;
            exchange.conversation.clone_from(&entry.conversation);
            exchange.reply = reply.clone().unwrap_or_default();
            exchange.lost.order = false;
        });
    }
}

fn open<'a>(project: &Project, path: &Path) -> Result<Opened<'a>, Refusal> {
    Ok(Opened::new(project.store.open(path)?)?)
}

fn is_unordered(path: &Path) -> bool {
    const UUID_LENGTH: usize = 36;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix(".request.json")
        .is_some_and(|id| id.len() == UUID_LENGTH)
}

/// A response in a folder of raw bodies is read by way of the index.
pub(super) fn is_raw_response(project: &Project, path: &Path) -> bool {
    let index = path.with_file_name("index.jsonl");
    path.to_string_lossy().ends_with(".response.json") && project.store.entry(&index).is_ok()
}
