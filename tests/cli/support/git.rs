//! Makes a scratch folder a git repository.

use std::path::Path;
use std::process::Command;

use super::Scratch;

/// Runs git with none of the caller's settings.
pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new("git");
    command.current_dir(folder).env_clear();
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.args([
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
    ]);
    let output = command.args(arguments).output().unwrap();
    assert!(output.status.success(), "git {arguments:?}: {output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

impl Scratch {
    /// A repository whose branch `main` has one commit, of these files.
    pub fn repository_of(files: &[(&str, &str)]) -> Self {
        let scratch = Self::new();
        scratch.git(&["init", "-qb", "main"]);
        for (path, content) in files {
            scratch.write(path, content);
        }
        scratch.commit();
        scratch
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        git(self.path(), arguments)
    }

    pub fn stage(&self) -> &Self {
        self.git(&["add", "--all"]);
        self
    }

    pub fn commit(&self) {
        self.stage()
            .git(&["commit", "--allow-empty", "-qm", "Change"]);
    }
}
