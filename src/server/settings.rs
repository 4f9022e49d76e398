//! A workspace's config and baseline, read again when their files change.

use std::path::{Path, PathBuf};

use crate::config::{self, Config};
use crate::gate::baseline::Baseline;
use crate::input::FileStamp;

#[derive(Clone)]
pub(crate) enum ConfigSource {
    Nearest,
    File(PathBuf),
    Isolated,
}

pub(super) struct Settings {
    source: ConfigSource,
    pub config: Config,
    pub baseline: Option<Baseline>,
    /// Why a file could not be used.
    pub problems: Vec<String>,
    has_read_config: bool,
    /// The files that were read, or would be if they were there.
    watched: Vec<(PathBuf, FileStamp)>,
}

impl Settings {
    /// `root` is the working directory.
    pub(super) fn load(source: ConfigSource, root: &Path) -> Self {
        let mut settings = Self {
            source,
            config: Config {
                root: root.to_owned(),
                ..Config::default()
            },
            baseline: None,
            problems: Vec::new(),
            has_read_config: false,
            watched: Vec::new(),
        };
        settings.reload(root);
        settings
    }

    pub(super) fn are_stale(&self) -> bool {
        let mut watched = self.watched.iter();
        watched.any(|(path, stamp)| FileStamp::of(path) != *stamp)
    }

    /// What cannot be read stays as it was, so that a slip does not bring back waived findings.
    pub(super) fn reload(&mut self, root: &Path) {
        let stamped = |path: PathBuf| (path.clone(), FileStamp::of(&path));
        let in_folder =
            |folder: &Path| [config::FILE_NAME, "pyproject.toml"].map(|it| folder.join(it));
        let candidates = match &self.source {
            ConfigSource::Nearest => root.ancestors().flat_map(in_folder).collect(),
            ConfigSource::File(path) => vec![path.clone()],
            ConfigSource::Isolated => Vec::new(),
        };
        self.watched = candidates.into_iter().map(stamped).collect();
        self.problems.clear();
        let config = match &self.source {
            ConfigSource::Nearest => Config::discover(),
            ConfigSource::File(path) => Config::at(path),
            ConfigSource::Isolated => Config::isolated(),
        };
        match config {
            Ok(config) => (self.config, self.has_read_config) = (config, true),
            Err(error) => {
                let used = match self.has_read_config {
                    true => "the last config that worked is used",
                    false => "the defaults are used",
                };
                let error = format!("{error:#}");
                self.problems
                    .push(format!("{}\nUntil it is mended, {used}.", error.trim_end()));
            }
        }
        self.watched
            .extend(self.config.baseline.clone().map(stamped));
        match self
            .config
            .baseline
            .as_deref()
            .map(Baseline::read)
            .transpose()
        {
            Ok(baseline) => self.baseline = baseline,
            Err(error) => {
                self.baseline
                    .take_if(|_| !self.config.baseline.as_deref().is_some_and(Path::exists));
                self.problems.push(format!("{error:#}"));
            }
        }
    }
}
