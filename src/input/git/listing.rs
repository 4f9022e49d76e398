//! The files of a commit or of the index, with paths from the top of the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use itertools::{EitherOrBoth, Itertools};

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
        let files = records(&output)
            .filter_map(split_record)
            .filter_map(|(fields, path)| {
                let (mode, _kind, id) = fields.split(' ').collect_tuple()?;
                listing.file(path, mode, id, false)
            });
        listing.files = files.collect();
        Ok(listing)
    }

    pub(super) fn of_index(repository: &Repository, with_untracked: bool) -> Result<Self> {
        // `--modified` lists a file a second time, tagged `C`, if its content on disk differs.
        let mut arguments = vec!["ls-files", "-z", "-v", "--stage", "--cached", "--modified"];
        if with_untracked {
            arguments.extend(["--others", "--exclude-standard"]);
        }
        let (mut listing, mut files) = (Self::default(), Vec::new());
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
                files.extend(listing.file(path, mode, id, tag == "H"));
            }
        }
        listing.files = files.into_iter().collect();
        Ok(listing)
    }

    /// Nothing for a submodule or a symbolic link, which are kept apart as a walk of the disk leaves them out.
    fn file(
        &mut self,
        path: PathBuf,
        mode: &str,
        id: &str,
        on_disk: bool,
    ) -> Option<(PathBuf, Blob)> {
        let id = id.to_owned();
        match mode {
            SUBMODULE_MODE => self.nested_repositories.push(path),
            _ if mode.starts_with("100") => return Some((path, Blob { id, on_disk })),
            _ => self.links.push((path, id)),
        }
        None
    }

    /// Marks the files that the work tree still holds unchanged. Gives those that the index has added, and
    /// those that differ in the index or else on disk.
    pub(super) fn compare(&mut self, index: &Self, staged: bool) -> [BTreeSet<PathBuf>; 2] {
        let [mut added, mut edited] = [BTreeSet::new(), BTreeSet::new()];
        let both = self
            .files
            .iter_mut()
            .merge_join_by(&index.files, |(old, _), (new, _)| old.cmp(new));
        for pair in both {
            match pair {
                EitherOrBoth::Left((path, _)) => _ = edited.insert(path.clone()),
                EitherOrBoth::Right((path, _)) => _ = added.insert(path.clone()),
                EitherOrBoth::Both((path, old), (_, new)) => {
                    old.on_disk = new.on_disk && new.id == old.id;
                    if new.id != old.id || !staged && !old.on_disk {
                        edited.insert(path.clone());
                    }
                }
            }
        }
        let untracked = index
            .untracked
            .iter()
            .filter(|path| !self.files.contains_key(*path));
        added.extend(untracked.cloned());
        [added, edited]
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
