//! Path patterns in config, written as in `.gitignore`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::os::paths;

#[derive(Debug, Default)]
pub(crate) struct PathPatterns {
    matcher: Option<Gitignore>,
    working_directory: PathBuf,
    starts: Vec<PathBuf>,
}

impl PathPatterns {
    pub(super) fn new(root: &Path, patterns: &[String]) -> Result<Self> {
        if patterns.is_empty() {
            return Ok(Self::default());
        }
        let mut builder = GitignoreBuilder::new(root);
        let mut starts = Vec::new();
        for pattern in patterns {
            let pattern = pattern
                .strip_prefix('.')
                .filter(|rest| rest.starts_with('/'))
                .unwrap_or(pattern);
            builder.add_line(None, pattern)?;
            let literal = pattern
                .split('/')
                .take_while(|part| !part.contains(['*', '?', '[', '{']));
            starts.push(paths::tidy(&root.join(literal.collect::<PathBuf>())));
        }
        Ok(Self {
            matcher: Some(builder.build()?),
            working_directory: std::env::current_dir()?,
            starts,
        })
    }

    /// Whether a pattern matches the file at `path`, or a folder above it.
    pub(crate) fn matches(&self, path: &Path) -> bool {
        self.matcher.as_ref().is_some_and(|matcher| {
            let absolute = paths::tidy(&self.working_directory.join(path));
            absolute.strip_prefix(matcher.path()).is_ok_and(|inside| {
                matcher
                    .matched_path_or_any_parents(inside, false)
                    .is_ignore()
            })
        })
    }

    /// The paths at or below `folder` from which a search finds all that the patterns match there.
    pub(crate) fn starts_within<'a>(
        &'a self,
        folder: &'a Path,
    ) -> impl Iterator<Item = PathBuf> + 'a {
        let absolute = paths::tidy(&self.working_directory.join(folder));
        self.starts
            .iter()
            .filter_map(move |start| match start.strip_prefix(&absolute) {
                Ok(below) => Some(paths::tidy(&folder.join(below))),
                Err(_) => absolute.starts_with(start).then(|| folder.to_owned()),
            })
    }
}
