//! The files of a commit or of the index, with paths from the top of the repository.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::repository::{Repository, path_from};

const SUBMODULE_MODE: &str = "160000";

pub(super) struct Blob {
    pub id: String,
    /// The work tree holds this very content, so git need not be asked for it.
    pub on_disk: bool,
}

#[derive(Default)]
pub(super) struct Listing {
    pub files: BTreeMap<PathBuf, Blob>,
    /// Each symbolic link, with the id of where it leads.
    pub links: Vec<(PathBuf, String)>,
    pub untracked: Vec<PathBuf>,
    pub nested_repositories: Vec<PathBuf>,
    /// A file with a merge conflict.
    pub unmerged: Option<PathBuf>,
}

impl Listing {
    pub(super) fn of_commit(repository: &Repository, commit: Option<&str>) -> Result<Self> {
        let mut listing = Self::default();
        let Some(commit) = commit else {
            return Ok(listing);
        };
        let output = repository.output(&["ls-tree", "-r", "-z", commit])?;
        for (fields, path) in records(&output).filter_map(split_record) {
            if let Some((mode, _kind, id)) = fields.split(' ').collect_tuple() {
                listing.add(path, mode, id, false);
            }
        }
        Ok(listing)
    }

    pub(super) fn of_index(repository: &Repository, with_untracked: bool) -> Result<Self> {
        // `--modified` lists a file a second time, tagged `C`, if its content on disk differs.
        let mut arguments = vec!["ls-files", "-z", "-v", "--stage", "--cached", "--modified"];
        if with_untracked {
            arguments.extend(["--others", "--exclude-standard"]);
        }
        let mut listing = Self::default();
        for record in records(&repository.output(&arguments)?) {
            if let Some(name) = record.strip_prefix(b"? ") {
                match name.ends_with(b"/") {
                    true => listing.nested_repositories.push(path_from(name)),
                    false => listing.untracked.push(path_from(name)),
                }
            } else if let Some((fields, path)) = split_record(record)
                && let Some((tag, mode, id, stage)) = fields.split(' ').collect_tuple()
            {
                if stage != "0" {
                    listing.unmerged = Some(path.clone());
                }
                // Other tags mark a file that differs, or that git was told not to look at.
                listing.add(path, mode, id, tag == "H");
            }
        }
        Ok(listing)
    }

    /// Symbolic links are left out, as a walk of the disk leaves them out.
    fn add(&mut self, path: PathBuf, mode: &str, id: &str, on_disk: bool) {
        if mode == SUBMODULE_MODE {
            self.nested_repositories.push(path);
        } else if mode.starts_with("100") {
            let id = id.to_owned();
            self.files.insert(path, Blob { id, on_disk });
        } else {
            self.links.push((path, id.to_owned()));
        }
    }

    /// Marks the files that the work tree still holds unchanged.
    pub(super) fn find_on_disk(&mut self, index: &Self) {
        for (path, blob) in &mut self.files {
            let staged = index.files.get(path);
            blob.on_disk = staged.is_some_and(|staged| staged.on_disk && staged.id == blob.id);
        }
    }
}

/// The old and new path of each file that was renamed since `commit`.
pub(super) fn renames(
    repository: &Repository,
    commit: &str,
    staged: bool,
) -> Result<Vec<(PathBuf, PathBuf)>> {
    let mut arguments = vec!["diff-index", "-z", "-M", "--name-status", "--diff-filter=R"];
    arguments.extend(staged.then_some("--cached"));
    arguments.extend([commit, "--"]);
    let output = repository.output(&arguments)?;
    Ok(records(&output)
        .tuples()
        .map(|(_status, old, new)| (path_from(old), path_from(new)))
        .collect())
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0)
}

fn split_record(record: &[u8]) -> Option<(&str, PathBuf)> {
    let tab = memchr::memchr(b'\t', record)?;
    let fields = str::from_utf8(&record[..tab]).ok()?;
    Some((fields, path_from(&record[tab + 1..])))
}
