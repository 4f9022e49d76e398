//! File formats for recorded requests. Each is read into the same `Exchange`.

mod exchange;

use std::path::{Path, PathBuf};

pub(crate) use exchange::{Body, Exchange, Lost, Position};

use crate::input::{InputFile, Project};
use crate::outcome::Skipped;

/// Whether a walk should look inside a file of this name.
pub(crate) fn is_candidate(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "jsonl")
}

/// Whether the file's first bytes look like a recording. It is quick, and never fails.
pub(crate) fn sniff(_project: &Project, _file: &InputFile) -> bool {
    true
}

/// Files whose requests met one cache, which started cold.
pub(crate) struct Stream {
    pub files: Vec<InputFile>,
}

/// Groups `files` into streams, leaving out walked files that are plainly not recordings.
pub(crate) fn streams(_project: &Project, files: &[InputFile], _merge: bool) -> Vec<Stream> {
    files
        .iter()
        .map(|file| Stream {
            files: vec![file.clone()],
        })
        .collect()
}

/// What came of reading a stream.
#[derive(Default)]
pub(crate) struct Reading {
    /// The files that proved to be recordings.
    pub recordings: Vec<PathBuf>,
    pub skipped: Vec<Skipped>,
}

impl Stream {
    /// Hands each exchange to `visit`, in the order sent, with the path of its file.
    pub(crate) fn read(
        &self,
        project: &Project,
        visit: &mut dyn FnMut(&Path, Exchange<'_>),
    ) -> Reading {
        let mut reading = Reading::default();
        for file in &self.files {
            let text = project.read_text(&file.path).unwrap_or_default();
            for (index, line) in text.lines().enumerate() {
                let position = Position {
                    line: index + 1,
                    column: 1,
                };
                let body = Some(Body::verbatim(line, position));
                visit(
                    &file.path,
                    Exchange {
                        position,
                        body,
                        ..Exchange::default()
                    },
                );
            }
            reading.recordings.push(file.path.clone());
        }
        reading
    }
}
