//! The `.env` files from which a program may fill in the variables that are not set.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::{input, text};

/// A task runner or a module name can lead to a package this far below the working directory.
const DEPTH: usize = 3;
const TEMPLATE_ENDINGS: [&str; 4] = [".example", ".sample", ".template", ".dist"];

pub(super) struct Variable {
    pub file: PathBuf,
    pub name: String,
    pub value: String,
}

/// Every setting that the command `command_line` may load, the nearest first. Loaders start from the
/// working directory or from the script, and go up.
pub(super) fn settings(command_line: &[OsString]) -> Vec<Variable> {
    let here = input::absolute(Path::new("."));
    // A word may be `--env-file=PATH`, or a whole line for a shell.
    let texts = command_line.iter().filter_map(|word| word.to_str());
    let pieces = texts
        .flat_map(|word| word.split([' ', '=']))
        .map(OsStr::new);
    let named = command_line.iter().map(OsString::as_os_str).chain(pieces);
    let named = named.flat_map(|word| Path::new(word).canonicalize());
    let starts = std::iter::once(here.clone()).chain(named).collect_vec();
    let above = starts.iter().flat_map(|start| start.ancestors()).unique();
    let above = above.flat_map(|folder| input::files_near(folder, 0));
    let files = above.chain(input::files_near(&here, DEPTH));
    files
        .filter(|path| is_dotenv(path) && path.is_file())
        .unique()
        .flat_map(|path| read(&path, input::relative(&path, &here)))
        .collect()
}

fn is_dotenv(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    (name.starts_with(".env.") || name.ends_with(".env"))
        && !TEMPLATE_ENDINGS.iter().any(|end| name.ends_with(end))
}

fn read(path: &Path, shown: PathBuf) -> Vec<Variable> {
    let text = File::open(path).and_then(text::read).unwrap_or_default();
    let setting = |line: &str| {
        let (name, value) = line.split_once(['=', ':'])?;
        let name = name.trim();
        let name = name.strip_prefix("export").map_or(name, str::trim_start);
        let value = value.split(" #").next()?.trim();
        let is_in_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
        (!name.is_empty() && name.chars().all(is_in_name)).then(|| Variable {
            file: shown.clone(),
            name: name.to_owned(),
            value: value.trim_matches(['"', '\'']).to_owned(),
        })
    };
    let settings = text.split(['\n', '\r']).filter_map(setting);
    settings.filter(|it| !it.value.is_empty()).collect()
}
