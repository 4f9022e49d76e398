//! Runs the binary in a scratch folder.

mod git;
pub mod programs;
pub mod projects;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

pub use git::git;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn fixture(path: &str) -> PathBuf {
    repository().join("fixtures").join(path)
}

/// A temporary project folder, and one for the cache of the runs in it.
pub struct Scratch(TempDir, TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap(), TempDir::new().unwrap())
    }

    /// A copy of a file, or of a folder's content.
    pub fn copy_of(original: &Path) -> Self {
        let scratch = Self::new();
        let base = if original.is_dir() {
            original
        } else {
            original.parent().unwrap()
        };
        for entry in walkdir::WalkDir::new(original) {
            let path = entry.unwrap().into_path();
            if path.is_file() {
                scratch.write(path.strip_prefix(base).unwrap(), fs::read(&path).unwrap());
            }
        }
        scratch
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn cache(&self) -> &Path {
        self.1.path()
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path().join(path)).unwrap()
    }

    /// The binary, set to run here with none of the caller's provider or colour settings.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_prefixlint"));
        command.current_dir(self.path()).args(arguments).env_clear();
        command.env("PREFIXLINT_CACHE_DIR", self.cache());
        for kept in ["PATH", "SYSTEMROOT", "TMPDIR", "TEMP"] {
            command.envs(std::env::var_os(kept).map(|value| (kept, value)));
        }
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    pub fn run_in(&self, folder: &str, arguments: &[&str]) -> Run {
        Run::of(
            self.command(arguments)
                .current_dir(self.path().join(folder)),
        )
    }

    /// The findings of `check --format json` with these further arguments.
    pub fn findings(&self, arguments: &[&str]) -> Vec<Value> {
        let run = self.run(&[&["check", "--format", "json"], arguments].concat());
        assert!(run.status < 2, "{}", run.stderr);
        run.json()["findings"].as_array().unwrap().clone()
    }

    /// Each finding as `severity[rule]`.
    pub fn tags(&self, arguments: &[&str]) -> Vec<String> {
        self.findings(arguments).iter().map(tag).collect()
    }
}

pub fn tag(finding: &Value) -> String {
    format!(
        "{}[{}]",
        finding["severity"].as_str().unwrap(),
        finding["rule"].as_str().unwrap()
    )
}

/// `path:line`
pub fn place(finding: &Value) -> String {
    format!("{}:{}", finding["path"].as_str().unwrap(), finding["line"])
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

#[track_caller]
pub fn assert_refused(run: Run, reason: &str) {
    assert!(run.status == 2 && run.stderr.contains(reason), "{run:?}");
}

/// The text with a byte-order mark.
pub fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    let units = "\u{feff}".encode_utf16().chain(text.encode_utf16());
    units.flat_map(to_bytes).collect()
}

/// The command that starts this test binary again, on one ignored test.
pub fn ignored_test(name: &str) -> Vec<String> {
    let this = std::env::current_exe().unwrap().display().to_string();
    [&this, name, "--exact", "--ignored", "--nocapture"]
        .map(str::to_owned)
        .into()
}

/// Waits for a condition, but not for ever, and tells whether it came true.
#[must_use]
pub fn eventually(condition: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    condition()
}
