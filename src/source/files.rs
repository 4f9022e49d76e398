//! The files around the code being checked: whatever its imports, manifests and templates may name.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::memo::Memo;
use crate::input::{Entry, Ignored, Project};
use crate::os::paths;
use crate::rules::source::API;

/// No template or manifest is larger.
const LARGEST_FILE: u64 = 1 << 20;

pub(super) const SETTINGS_EXTENSIONS: [&str; 3] = ["toml", "yaml", "yml"];

pub(super) struct Files<'a> {
    project: &'a Project<'a>,
    sources: FxHashSet<&'a Path>,
    working_directory: PathBuf,
    /// From the working directory's parent up to the root of its repository.
    outer_folders: Vec<PathBuf>,
    folders: OnceLock<FxHashMap<OsString, Vec<&'a Path>>>,
    packages: Memo<&'static str, Arc<[(String, PathBuf)]>>,
    exists: Memo<PathBuf, bool>,
    texts: Memo<PathBuf, Option<Arc<str>>>,
    documents: Memo<PathBuf, Arc<serde_json::Value>>,
    walks: Memo<PathBuf, Arc<[PathBuf]>>,
    /// By a pattern such as `prompts/*.md`, which stands for any depth.
    searches: Memo<PathBuf, Arc<[PathBuf]>>,
    listings: Memo<PathBuf, Vec<PathBuf>>,
}

/// The questions that were asked about files, by absolute path.
#[derive(Serialize, Deserialize)]
pub(super) struct FileReads {
    looked_for: FxHashSet<u64>,
    loaded: FxHashSet<u64>,
    searched: FxHashSet<u64>,
    listed: FxHashSet<u64>,
}

impl FileReads {
    /// Whether it matters that this file has come or gone.
    pub fn notices(&self, path: &Path) -> bool {
        let extensions = [path.extension().unwrap_or_default(), OsStr::new("")];
        let mut patterns = itertools::iproduct!(path.ancestors(), extensions);
        self.loads(path)
            || self.looked_for.contains(&key(path))
            || patterns.any(|(folder, it)| self.searched.contains(&key(&pattern(folder, it))))
    }

    /// Whether the source files of its folder were read as one package.
    pub fn lists(&self, path: &Path) -> bool {
        is_member(path)
            && path
                .parent()
                .is_some_and(|it| self.listed.contains(&key(it)))
    }

    pub fn loads(&self, path: &Path) -> bool {
        self.loaded.contains(&key(path))
    }
}

/// Whether a file with this text is small enough, even in UTF-16.
pub(super) fn is_surely_loaded(text: &str) -> bool {
    (text.len() as u64) < LARGEST_FILE / 2
}

fn is_member(path: &Path) -> bool {
    super::is_source(path) && crate::input::omitted_by_name(path).is_none()
}

fn pattern(folder: &Path, extension: &OsStr) -> PathBuf {
    folder.join("*").with_extension(extension)
}

/// An import's path may be spelled with any text of the code, so it is not kept.
fn key(path: &Path) -> u64 {
    xxh3_64(path.as_os_str().as_encoded_bytes())
}

impl<'a> Files<'a> {
    pub fn new(project: &'a Project<'a>, sources: impl Iterator<Item = &'a Path>) -> Self {
        let working_directory = std::env::current_dir().unwrap_or_default();
        let depth = working_directory
            .ancestors()
            .position(|folder| folder.join(".git").exists());
        Self {
            project,
            sources: sources.collect(),
            outer_folders: (1..=depth.unwrap_or(0))
                .map(|levels| paths::tidy("../".repeat(levels).as_ref()))
                .collect(),
            working_directory,
            folders: OnceLock::new(),
            packages: Memo::default(),
            exists: Memo::default(),
            texts: Memo::default(),
            documents: Memo::default(),
            walks: Memo::default(),
            searches: Memo::default(),
            listings: Memo::default(),
        }
    }

    pub fn reads(&self) -> FileReads {
        let keys = |paths: Vec<PathBuf>| {
            let absolute = paths
                .iter()
                .map(|it| paths::tidy(&self.working_directory.join(it)));
            absolute.map(|path| key(&path)).collect()
        };
        FileReads {
            looked_for: keys(self.exists.keys()),
            loaded: keys(self.texts.keys()),
            searched: keys(self.searches.keys()),
            listed: keys(self.listings.keys()),
        }
    }

    /// The one spelling of `path`, if it is a file.
    pub fn existing(&self, path: &Path) -> Option<PathBuf> {
        let path = self.spelling(path);
        let find = || self.sources.contains(path.as_path()) || self.size(&path).is_some();
        self.exists.get(path.as_path(), find).then_some(path)
    }

    /// A path that leaves the working directory and comes back is spelled as if it had not.
    fn spelling(&self, path: &Path) -> PathBuf {
        let path = paths::tidy(path);
        if !path.starts_with("..") || self.sources.contains(path.as_path()) {
            return path;
        }
        let absolute = paths::tidy(&self.working_directory.join(&path));
        absolute
            .strip_prefix(&self.working_directory)
            .map_or(path, paths::tidy)
    }

    fn size(&self, path: &Path) -> Option<u64> {
        match self.project.store.entry(path) {
            Ok(Entry::File { bytes }) => Some(bytes),
            _ => None,
        }
    }

    pub fn text(&self, path: &Path) -> Option<Arc<str>> {
        let path = self.spelling(path);
        self.texts.get(path.as_path(), || self.load(&path))
    }

    /// The text of a module, whose own trace says how much of it is read.
    pub fn code(&self, path: &Path) -> Option<Arc<str>> {
        self.load(&self.spelling(path)).or_else(|| self.text(path))
    }

    fn load(&self, path: &Path) -> Option<Arc<str>> {
        self.size(path).filter(|&bytes| bytes <= LARGEST_FILE)?;
        self.project.read_text(path).ok().map(Into::into)
    }

    /// A file of YAML, TOML, or JSON that may have comments. One that is missing or broken is `null`.
    pub fn data(&self, path: &Path) -> Arc<serde_json::Value> {
        let parse = |text: Arc<str>| match path.extension().and_then(|it| it.to_str()) {
            Some("yaml" | "yml") => serde_saphyr::from_str(&text).ok(),
            Some("toml") => toml::from_str(&text).ok(),
            _ => crate::text::json_with_comments(&text).ok(),
        };
        self.documents.get(path, || {
            Arc::new(self.text(path).and_then(parse).unwrap_or_default())
        })
    }

    /// The folders that hold `file`, from the inside out.
    pub fn folders_above(&self, file: &Path) -> Vec<PathBuf> {
        let is_inside = file.is_relative() && !file.starts_with("..");
        let named = file
            .ancestors()
            .skip(1)
            .filter(|folder| is_inside || !folder.as_os_str().is_empty());
        named
            .map(paths::tidy)
            .chain(self.outer_folders.iter().filter(|_| is_inside).cloned())
            .collect()
    }

    /// The folders that have source below them, the shallowest first.
    fn folders(&self) -> impl Iterator<Item = &'a Path> {
        let folders = self
            .sources
            .iter()
            .flat_map(|file| file.ancestors().skip(1))
            .unique();
        folders.sorted_by_key(|folder| (folder.components().count(), *folder))
    }

    /// Those of them that have this name.
    pub fn folders_named(&self, name: &str) -> impl Iterator<Item = &Path> + use<'_, 'a> {
        let folders = self.folders.get_or_init(|| {
            let named = self
                .folders()
                .filter_map(|it| Some((it.file_name()?.to_owned(), it)));
            named.into_group_map().into_iter().collect()
        });
        folders.get(OsStr::new(name)).into_iter().flatten().copied()
    }

    /// The folder of a workspace's package, which need not bear its name. `name_in` reads that from a manifest.
    pub fn package(
        &self,
        manifest: &'static str,
        name_in: fn(&serde_json::Value) -> Option<String>,
        name: &str,
    ) -> Option<PathBuf> {
        let packages = self.packages.get(&manifest, || {
            let folders = self
                .folders()
                .map(paths::tidy)
                .chain(self.outer_folders.iter().cloned());
            let named =
                folders.filter_map(|it| Some((name_in(&self.data(&it.join(manifest)))?, it)));
            named.collect()
        });
        packages
            .iter()
            .find(|(own, _)| own == name)
            .map(|(_, folder)| folder.clone())
    }

    /// The source files directly in `folder`, apart from tests.
    pub fn sources_in(&self, folder: &Path) -> Vec<PathBuf> {
        let folder = self.spelling(folder);
        let is_inside = |path: &&PathBuf| paths::tidy(&path.join("..")) == folder;
        self.listings.get(folder.as_path(), || {
            let below = self.walk(&folder);
            below
                .iter()
                .filter(is_inside)
                .filter(|it| is_member(it))
                .cloned()
                .collect()
        })
    }

    /// The YAML and TOML files in the folders of settings that stand beside a file, or above it.
    pub fn settings_near(&self, file: &Path) -> Vec<PathBuf> {
        let folders = self
            .folders_above(file)
            .into_iter()
            .filter(|it| !it.starts_with(".."));
        let inner = itertools::iproduct!(folders, &API.settings_folders)
            .map(|(outer, name)| paths::tidy(&outer.join(name)));
        let searches = itertools::iproduct!(inner, SETTINGS_EXTENSIONS);
        searches
            .flat_map(|(folder, it)| self.below(&folder, it.as_ref()).to_vec())
            .collect()
    }

    /// The files anywhere in the project of `from` that have this extension.
    pub fn anywhere(&self, from: &Path, extension: &OsStr) -> Arc<[PathBuf]> {
        let is_inside = from.is_relative() && !from.starts_with("..");
        let holds_all = |folder: &&Path| self.sources.iter().all(|it| it.starts_with(folder));
        let root = match is_inside {
            true => Some(Path::new(".")),
            false => from.ancestors().skip(1).find(holds_all),
        };
        let root = root.filter(|it| it.parent().is_some());
        root.map(|it| self.below(&paths::tidy(it), extension))
            .unwrap_or_default()
    }

    /// The files at any depth that have this extension, or all of them if it is empty.
    fn below(&self, folder: &Path, extension: &OsStr) -> Arc<[PathBuf]> {
        self.searches.get(pattern(folder, extension).as_path(), || {
            let fits =
                |path: &&PathBuf| extension.is_empty() || path.extension() == Some(extension);
            self.walk(folder).iter().filter(fits).cloned().collect()
        })
    }

    fn walk(&self, folder: &Path) -> Arc<[PathBuf]> {
        self.walks.get(folder, || {
            let found = self
                .project
                .store
                .walk(folder, Ignored::Skip)
                .unwrap_or_default();
            found
                .iter()
                .map(|path| paths::tidy(path))
                .sorted()
                .collect()
        })
    }

    /// The files in a folder of this name, at any depth, whose paths end so. It lies beside `from`, or above it.
    pub fn like(&self, from: &Path, folder: &str, end: &str) -> Vec<PathBuf> {
        let ending = PathBuf::from(format!("*{end}"));
        let within = |above: &Path| {
            let below = self.below(&above.join(folder), ending.extension().unwrap_or_default());
            let found = below.iter().filter(|it| paths::portable(it).ends_with(end));
            Some(found.cloned().collect_vec()).filter(|it| !it.is_empty())
        };
        let folders = self.folders_above(from);
        folders.iter().find_map(|it| within(it)).unwrap_or_default()
    }

    /// The file that code in `from` most likely means by a path of which only the end is known.
    pub fn template(&self, from: &Path, end: &Path) -> Option<PathBuf> {
        let folders = self.folders_above(from);
        let usual = || std::iter::once("").chain(API.template_folders.iter().map(String::as_str));
        let mut near = folders
            .iter()
            .flat_map(|folder| usual().map(move |inner| folder.join(inner).join(end)));
        near.find_map(|path| self.existing(&path)).or_else(|| {
            let below = self.below(folders.first()?, end.extension().unwrap_or_default());
            below
                .iter()
                .filter(|path| path.ends_with(end))
                .exactly_one()
                .ok()
                .cloned()
        })
    }
}
