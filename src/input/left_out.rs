//! What a walk leaves out, and why.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::Store;
use crate::os::paths;
use crate::outcome::Omission;
use crate::rules;

/// A script with this many calls to a line was not written by hand.
const MINIFIED_CALLS: usize = 25;
/// A generator's header is within this many bytes and lines of the top.
const HEADER_BYTES: usize = 512;
const HEADER_LINES: usize = 5;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    test_folders: Vec<String>,
    test_folders_with: BTreeMap<String, Vec<PathBuf>>,
    foreign_folders: Vec<String>,
    test_files: Vec<String>,
    generated_files: Vec<String>,
    generated_headers: Vec<String>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| rules::load("paths.toml"));
static TEST_FILE: LazyLock<Regex> = LazyLock::new(|| rules::any_of(&TABLE.test_files));
static GENERATED_FILE: LazyLock<Regex> = LazyLock::new(|| rules::any_of(&TABLE.generated_files));
static GENERATED_HEADER: LazyLock<Regex> =
    LazyLock::new(|| rules::any_of(&TABLE.generated_headers));

/// Whether a folder of this name holds other people's code or build output.
pub(crate) fn is_foreign(name: &OsStr) -> bool {
    TABLE.foreign_folders.iter().any(|it| name == it.as_str())
}

/// The outermost test folder between `root` and the file at `path`.
pub(super) fn test_folder<'a>(store: &dyn Store, root: &Path, path: &'a Path) -> Option<&'a Path> {
    let depth = path.strip_prefix(root).unwrap_or(path).iter().count();
    let folders = path.ancestors().take(depth).skip(1);
    folders.filter(|it| is_test_folder(store, it)).last()
}

fn is_test_folder(store: &dyn Store, folder: &Path) -> bool {
    let name = folder.file_name().and_then(OsStr::to_str).unwrap_or("");
    let exists = |sign: &PathBuf| store.entry(&paths::tidy(&folder.join(sign))).is_ok();
    let signs = TABLE.test_folders_with.get(name);
    TABLE.test_folders.iter().any(|it| it == name) || signs.is_some_and(|it| it.iter().any(exists))
}

/// Why a walk leaves out a source file of this name, if it does.
pub(crate) fn omitted_by_name(path: &Path) -> Option<Omission> {
    let name = path.file_name()?.to_string_lossy();
    if TEST_FILE.is_match(&name) {
        Some(Omission::Test)
    } else {
        GENERATED_FILE
            .is_match(&name)
            .then_some(Omission::Generated)
    }
}

/// Why a walk leaves out this source file, if it does.
pub(crate) fn omitted_source(path: &Path, text: &str) -> Option<Omission> {
    omitted_by_name(path)
        .or_else(|| has_generated_header(text).then_some(Omission::Generated))
        .or_else(|| is_minified(path, text).then_some(Omission::Minified))
}

fn has_generated_header(text: &str) -> bool {
    text[..text.floor_char_boundary(HEADER_BYTES)]
        .lines()
        .take(HEADER_LINES)
        .filter(|line| line.trim_start().starts_with(['#', '/', '*']))
        .map(|line| line.trim_start_matches(|it: char| !it.is_alphanumeric() && it != '@'))
        .any(|comment| GENERATED_HEADER.is_match(comment))
}

/// A long line may be a prompt. Hundreds of statements to a line are not.
fn is_minified(path: &Path, text: &str) -> bool {
    let count = |byte| memchr::memchr_iter(byte, text.as_bytes()).count();
    let is_script = path
        .extension()
        .is_some_and(|extension| extension.as_encoded_bytes().ends_with(b"js"));
    is_script && count(b'(') > MINIFIED_CALLS * (count(b'\n') + 8)
}
