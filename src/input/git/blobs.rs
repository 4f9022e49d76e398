//! Reads file content from git, all through one `git cat-file --batch`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::repository::Repository;

pub(super) struct Blobs {
    repository: Repository,
    batch: Mutex<Batch>,
}

#[derive(Default)]
struct Batch {
    /// Started when the first blob is wanted.
    git: Option<Child>,
    read: FxHashMap<String, Arc<[u8]>>,
}

impl Blobs {
    pub(super) fn new(repository: Repository) -> Self {
        Self {
            repository,
            batch: Mutex::default(),
        }
    }

    pub(super) fn read(&self, id: &str) -> io::Result<Arc<[u8]>> {
        let mut batch = self.batch.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(content) = batch.read.get(id) {
            return Ok(content.clone());
        }
        let git = match &mut batch.git {
            Some(git) => git,
            unstarted => {
                let mut command = self.repository.command(&["cat-file", "--batch"]);
                let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
                unstarted.insert(piped.spawn()?)
            }
        };
        let content: Arc<[u8]> = request(git, id)?.into();
        batch.read.insert(id.to_owned(), content.clone());
        Ok(content)
    }
}

/// Git answers `<id> blob <size>`, the content and a newline, and then waits.
fn request(git: &mut Child, id: &str) -> io::Result<Vec<u8>> {
    let missing = || io::Error::other(format!("git cannot supply the object {id}"));
    let (requests, answers) = git
        .stdin
        .as_mut()
        .zip(git.stdout.as_mut())
        .ok_or_else(missing)?;
    writeln!(requests, "{id}")?;
    let mut answers = BufReader::new(answers);
    let mut header = String::new();
    answers.read_line(&mut header)?;
    let size = header.split_whitespace().nth(2);
    let size: usize = size
        .and_then(|size| size.parse().ok())
        .ok_or_else(missing)?;
    let mut content = vec![0; size + 1];
    answers.read_exact(&mut content)?;
    content.pop();
    Ok(content)
}

impl Drop for Batch {
    fn drop(&mut self) {
        // Waiting closes git's input, which ends it. All that was asked for has been read.
        self.git.as_mut().map(Child::wait);
    }
}
