//! Reads the files of one stream, in the order that their requests were sent.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::collector::{BodyFiles, Collector};
use super::file::Opened;
use super::formats::Dispatcher;
use super::limits::ReadError;
use super::order::{Sorter, Strategy, Visit};
use super::sniff::RecordingKind;
use super::tally::ReadStatus;
use super::{Body, Exchange, Position, payload, siblings};
use crate::input::{InputFile, Project};
use crate::os::paths;
use crate::outcome::Skipped;

/// Files whose requests met one cache, which started cold.
pub(crate) struct Stream {
    pub files: Vec<InputFile>,
    /// Those that hold one request's body, whose response may be beside it.
    single_bodies: HashSet<PathBuf>,
    strategy: Strategy,
    /// The run has no other recording.
    is_alone: bool,
}

/// What came of reading a stream.
#[derive(Default)]
pub(crate) struct Reading {
    /// The files in which the exchanges are written.
    pub recordings: Vec<PathBuf>,
    pub skipped: Vec<Skipped>,
}

impl Stream {
    /// An index comes first, since it reads the bodies that it lists. The rest is in natural order.
    pub(super) fn new(mut members: Vec<(InputFile, RecordingKind)>, is_alone: bool) -> Self {
        members.sort_by(|(a, a_kind), (b, b_kind)| {
            let by_name = || natord::compare(&a.path.to_string_lossy(), &b.path.to_string_lossy());
            let is_index = |kind: &RecordingKind| *kind == RecordingKind::BodyIndex;
            is_index(b_kind).cmp(&is_index(a_kind)).then_with(by_name)
        });
        let logs = members
            .iter()
            .filter(|(_, kind)| *kind != RecordingKind::SingleBody);
        let bodies = members
            .iter()
            .filter(|(_, kind)| *kind == RecordingKind::SingleBody);
        Self {
            single_bodies: bodies.map(|(file, _)| file.path.clone()).collect(),
            strategy: match logs.count() {
                0 | 1 => Strategy::Undecided,
                _ => Strategy::Whole,
            },
            is_alone,
            files: members.into_iter().map(|(file, _)| file).collect(),
        }
    }

    /// Hands each exchange to `visit`, in the order sent, with the path of its file.
    pub(crate) fn read(&self, project: &Project, visit: Visit) -> Reading {
        let mut reader = StreamReader {
            project,
            is_alone: self.is_alone,
            sorter: Sorter::new(visit, self.strategy),
            reading: Reading::default(),
            done: HashSet::new(),
            dispatcher: Dispatcher::default(),
        };
        for file in &self.files {
            reader.read(file, self.single_bodies.contains(&file.path));
        }
        let mut reading = reader.reading;
        if let (Err(error), Some(file)) = (reader.sorter.finish(), self.files.first()) {
            let failure = Skipped::failure(&file.path, ReadError::Unsortable(error));
            reading.skipped.push(failure);
        }
        reading
    }
}

struct StreamReader<'a> {
    project: &'a Project<'a>,
    is_alone: bool,
    sorter: Sorter<'a>,
    reading: Reading,
    done: HashSet<PathBuf>,
    dispatcher: Dispatcher,
}

impl StreamReader<'_> {
    fn read(&mut self, file: &InputFile, is_single_body: bool) {
        let (project, path) = (self.project, file.path.as_path());
        if !self.done.insert(path.to_owned()) {
            return;
        }
        let shared_path = Rc::from(path);
        let mut missing_at = Vec::new();
        let mut has_own_calls = false;
        let mut emit = |mut exchange: Exchange, files: Option<BodyFiles>| {
            let mut written_in = Rc::clone(&shared_path);
            if let Some(files) = files {
                match add_bodies(project, path, &files, &mut exchange) {
                    Some(request_path) => {
                        written_in = Rc::from(request_path.as_path());
                        if self.done.insert(request_path.clone()) {
                            self.reading.recordings.push(request_path);
                        }
                    }
                    None => missing_at.push(exchange.position.line),
                }
            }
            if is_single_body && exchange.reply.is_empty() {
                exchange.reply = siblings::reply(project, path).unwrap_or_default();
            }
            has_own_calls |= Rc::ptr_eq(&written_in, &shared_path);
            exchange.dropped.order |= has_random_name(path) && exchange.time_ms.is_none();
            self.sorter
                .push(&written_in, exchange)
                .map_err(ReadError::Unsortable)
        };
        let mut collector = Collector::new(&mut emit);
        self.dispatcher = std::mem::take(&mut self.dispatcher).for_next_file();
        let result = open(project, path)
            .and_then(|file| file.read_into(&mut self.dispatcher, &mut collector));
        let mut tally = collector.tally;
        missing_at
            .into_iter()
            .for_each(|line| tally.bodiless.add(line..=line));
        tally.calls += self.dispatcher.claude_code.repeats();
        if has_own_calls {
            self.reading.recordings.push(path.to_owned());
        }
        let status = match result {
            Ok(()) => tally.status(),
            Err(error) => ReadStatus::Unreadable(error.to_string()),
        };
        self.reading.skipped.extend(self.skipped(file, status));
    }

    fn skipped(&self, file: &InputFile, status: ReadStatus) -> Option<Skipped> {
        match status {
            ReadStatus::Whole => None,
            ReadStatus::Partial(reason) => Some(Skipped::warning(&file.path, reason)),
            ReadStatus::Unreadable(reason) => Some(Skipped::failure(&file.path, reason)),
            // Among the many cassettes of a shell's glob, some are bound to be for other services.
            ReadStatus::NoRequest(reason) => file.named.then(|| Skipped {
                fatal: self.is_alone,
                ..Skipped::warning(&file.path, reason)
            }),
        }
    }
}

/// Gives the path of the request's file, if that could be read.
fn add_bodies(
    project: &Project,
    log: &Path,
    files: &BodyFiles,
    exchange: &mut Exchange,
) -> Option<PathBuf> {
    let read = |relative: &Path| {
        let path = paths::tidy(&log.parent()?.join(relative));
        let text = open(project, &path).ok()?.into_text().ok()?;
        Some((path, Body::verbatim(text, Position::START)))
    };
    if let Some((_, response)) = files.response.as_deref().and_then(read) {
        exchange.reply = payload::reply(response.root()).unwrap_or_default();
    }
    let is_request = |body: &Body| body.root().is_object() && body.is_valid().unwrap_or(false);
    let (path, body) = read(&files.request).filter(|(_, body)| is_request(body))?;
    exchange.position = Position::START;
    exchange.body = Some(body);
    Some(path)
}

fn open<'a>(project: &Project, path: &Path) -> Result<Opened<'a>, ReadError> {
    Ok(Opened::new(project.store.open(path)?)?)
}

/// Claude Code names raw bodies so, and only its index gives their order.
fn has_random_name(path: &Path) -> bool {
    const UUID_LENGTH: usize = 36;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix(".request.json")
        .is_some_and(|id| id.len() == UUID_LENGTH)
}

/// Whether this is a body that is read by way of the log that points to it.
pub(super) fn belongs_to_a_log(project: &Project, file: &InputFile) -> bool {
    let name = file.path.to_string_lossy();
    let index = file.path.with_file_name("index.jsonl");
    let is_in_data = file.path.parent().is_some_and(|it| it.ends_with("data"));
    (name.ends_with(".response.json") && project.store.entry(&index).is_ok())
        || (name.ends_with("_input.json.gz") && is_in_data && !file.named)
}
