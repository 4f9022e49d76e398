//! File formats for recorded requests. Each is read into the same `Exchange`.
//!
//! `file` turns bytes into JSON records, by way of `yaml` for cassettes. The readers in `formats`
//! turn records into exchanges, and `order` puts those in the order sent.

mod archive;
mod body;
mod collector;
mod compression;
mod exchange;
mod file;
mod formats;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod json;
mod limits;
mod order;
mod payload;
mod request;
mod siblings;
mod sniff;
mod spans;
mod stream;
mod tally;
mod time;
mod yaml;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rayon::prelude::*;

pub(crate) use body::{Body, Position};
pub(crate) use compression::decompress;
pub(crate) use exchange::{Dropped, Exchange};
pub(crate) use formats::FORMAT_VERSION;
pub(crate) use payload::{aws_events, events_in_text};
use sniff::RecordingKind;
pub(crate) use stream::Stream;

use crate::input::{Entry, InputFile, Project};

const EXTENSIONS: [&str; 8] = [
    "jsonl", "ndjson", "json", "har", "zhar", "yaml", "yml", "eval",
];
const COMPRESSED: [&str; 3] = ["gz", "zst", "zstd"];

/// Whether a walk should look inside a file of this name.
pub(crate) fn is_candidate(path: &Path) -> bool {
    extension(path).is_some()
}

/// The extension of a recording, which may be compressed or rotated: `calls.jsonl.2.gz`,
/// `calls.jsonl-20260310`.
fn extension(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let is_rotation = |part: &str| {
        let stamp = part.trim_start_matches(['-', '_']);
        stamp.is_empty() || stamp.starts_with(|it: char| it.is_ascii_digit())
    };
    let (_, extensions) = name.split_once('.')?;
    let last = extensions
        .rsplit('.')
        .find(|part| !COMPRESSED.contains(part) && !is_rotation(part))?;
    EXTENSIONS
        .into_iter()
        .find(|extension| last.strip_prefix(extension).is_some_and(is_rotation))
}

/// Whether the file looks like a recording. It is quick, and never fails.
pub(crate) fn sniff(project: &Project, file: &InputFile) -> bool {
    kind(project, file).is_some()
}

fn kind(project: &Project, file: &InputFile) -> Option<RecordingKind> {
    // Standard input and pipes have no size, and can be read only once.
    if matches!(
        project.store.entry(&file.path),
        Ok(Entry::File { bytes: 0 })
    ) {
        return None;
    }
    let Ok(bytes) = project.store.open(&file.path) else {
        // It may be a recording, so reading it must report the error.
        return Some(RecordingKind::Other);
    };
    let Ok(opened) = file::Opened::new(bytes) else {
        return (extension(&file.path) == Some("eval")).then_some(RecordingKind::Other);
    };
    let is_log =
        matches!(extension(&file.path), Some("jsonl" | "ndjson")) || opened.head().contains("}\n{");
    sniff::kind(opened).or_else(|| {
        let again = is_log.then(|| project.store.open(&file.path))?;
        sniff::has_a_later_call(file::Opened::new(again.ok()?).ok()?)
            .then_some(RecordingKind::Other)
    })
}

#[derive(PartialEq, Eq, Hash)]
enum StreamKey {
    Merged,
    Bodies(PathBuf),
    /// A resumed session repeats lines of the earlier one, which must count once.
    Transcripts(PathBuf),
    Alone(PathBuf),
}

/// Groups `files` into streams, leaving out walked files that are plainly not recordings.
pub(crate) fn streams(project: &Project, files: &[InputFile], merge: bool) -> Vec<Stream> {
    let kinds: Vec<_> = files.par_iter().map(|file| kind(project, file)).collect();
    let mut groups = IndexMap::<StreamKey, Vec<(InputFile, RecordingKind)>>::new();
    for (file, kind) in files.iter().zip(kinds) {
        let folder = file.path.parent().unwrap_or(Path::new(""));
        let group = match kind {
            None if !file.named => continue,
            _ if stream::belongs_to_a_log(project, file) => continue,
            None if siblings::is_response(project, &file.path) => continue,
            _ if merge => StreamKey::Merged,
            Some(RecordingKind::SingleBody | RecordingKind::BodyIndex) => {
                StreamKey::Bodies(folder.to_owned())
            }
            Some(RecordingKind::Transcript) => {
                StreamKey::Transcripts(project_folder(folder).to_owned())
            }
            Some(RecordingKind::Other) | None => StreamKey::Alone(file.path.clone()),
        };
        let member = (file.clone(), kind.unwrap_or(RecordingKind::Other));
        groups.entry(group).or_default().push(member);
    }
    let stream = |members| Stream::new(members, files.len() == 1);
    groups.into_values().map(stream).collect()
}

/// Claude Code keeps the transcripts of subagents in `<project>/<session>/subagents`.
fn project_folder(folder: &Path) -> &Path {
    let mut ancestors = folder.ancestors();
    ancestors
        .find(|it| it.file_name() == Some(OsStr::new("subagents")))
        .and_then(|_| ancestors.nth(1))
        .unwrap_or(folder)
}
