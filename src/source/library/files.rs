//! Files that code reads into a prompt.

use std::path::Path;

use super::{Call, Evaluator, Reading};
use crate::rules::source::{API, Behaviour};
use crate::source::resolve::Site;
use crate::source::shape::Part;
use crate::source::shape::{
    Demand, Document, Flags, Kind, Mode, Spot, Text, Unseen, Value, Values,
};

/// A folder with more files that fit a path holds data, and not a choice of prompts.
const MOST_FILES: usize = 64;

impl<'p> dyn Evaluator<'p> + '_ {
    pub(super) fn read(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        let (shapes, site) = (self.shapes(), call.site);
        if !demand.wants_text() || demand.mode == Mode::Causes {
            return shapes.unseen(Unseen::File, site, demand);
        }
        let path = self.path_read_by(call);
        if let Some(texts) = self.listed(site, &path) {
            return texts;
        }
        let is_in_any_folder = |end: &String| {
            let name = end.trim_start_matches("./").trim_start_matches('/');
            API.workspace_files.iter().any(|it| it == name)
        };
        let documents = endings(&path)
            .into_iter()
            .filter(|end| !is_in_any_folder(end))
            .filter_map(|end| self.document(site, &end));
        let content = shapes.any(documents, site, false);
        let like = || {
            let (folder, end) = pattern(&path)?;
            let files = self.resolver().program.files;
            let found = files.like(&site.unit.module.path, &folder, &end);
            let texts = found.iter().filter_map(|it| self.text_of(site, it));
            (found.len() <= MOST_FILES).then(|| shapes.any(texts, site, false))
        };
        if !content.is_empty() {
            return content;
        }
        // A path that only settings decide names a file that is deployed with the program.
        let is_deployed = |part: &Part| part.kind().is_fixed() || part.kind() == Kind::Setting;
        let other = match path.iter().all(is_deployed) {
            true => shapes.unseen(Unseen::File, site, demand),
            false => shapes.opaque(Kind::Live, site, demand).with(Flags::GUESS),
        };
        like().unwrap_or_default().with(Flags::GUESS).then(other)
    }

    fn path_read_by(&self, call: Call<'p>) -> Value<'p> {
        // `loader.get_template(name)` is given the path, and `path.read_text()` is called on it.
        let is_method = call.subject.is_some() && call.subject == call.site.receiver();
        let is_name = |it: &Site<'p>| self.known_text(*it).is_none_or(|text| text.contains('.'));
        let path = call
            .operands()
            .next()
            .filter(|it| is_method && is_name(it))
            .or(call.subject);
        self.settle_for(Reading::Path, self.value_of(path, Reading::Path.demand()))
    }

    /// The texts of the project's files of one name, where `unread` stands for such a file in a folder that is not known.
    pub(super) fn namesakes(&self, unread: Part<'p>) -> Option<Value<'p>> {
        let site = unread.atom.site;
        let (behaviour @ Behaviour::Read, subject) = self.resolver().operands_of(site)? else {
            return None;
        };
        let call = Call {
            site,
            behaviour,
            subject,
        };
        let endings = (!unread.kind().is_fixed()).then(|| endings(&self.path_read_by(call)))?;
        let end = Path::new(endings.last()?.trim_start_matches('/'));
        let files = self.resolver().program.files;
        let all = files.anywhere(&site.unit.module.path, end.extension()?);
        let found = all.iter().filter(|it| it.ends_with(end));
        let texts = found.clone().filter_map(|it| self.text_of(site, it));
        (found.count() <= MOST_FILES).then(|| texts.flatten().collect())
    }

    /// The texts of all the files that fit a glob, where the path is an item of its result.
    fn listed(&self, site: Site<'p>, path: &Value<'p>) -> Option<Value<'p>> {
        let item = path
            .iter()
            .rfind(|it| !it.has(Flags::CONTROL | Flags::INDIRECT))?;
        let listing = item.atom.site;
        let (Behaviour::Listing, subject) = self.resolver().operands_of(listing)? else {
            return None;
        };
        let glob = Call {
            site: listing,
            behaviour: Behaviour::Path,
            subject,
        };
        let (folder, end) = pattern(&self.settle(self.text(glob, Demand::printed())))?;
        let found = self
            .resolver()
            .program
            .files
            .like(&site.unit.module.path, &folder, &end);
        let texts = found.iter().filter_map(|it| self.text_of(site, it));
        (1..=MOST_FILES)
            .contains(&found.len())
            .then(|| texts.flatten().collect())
    }

    /// The text of the project's file whose path ends so.
    pub fn document(&self, site: Site<'p>, end: &str) -> Option<Value<'p>> {
        // What comes before `://` says where a project keeps its own files.
        let end = end.rsplit("://").next().unwrap_or(end);
        let end = end.trim_start_matches("./").trim_start_matches('/');
        let files = self.resolver().program.files;
        self.text_of(
            site,
            &files.template(&site.unit.module.path, Path::new(end))?,
        )
    }

    pub(super) fn text_of(&self, site: Site<'p>, path: &Path) -> Option<Value<'p>> {
        let (files, arena) = (self.resolver().program.files, self.shapes().arena);
        let text = Text(arena.alloc_str(&files.text(path)?));
        let path = Path::new(arena.alloc_str(path.to_str()?));
        let spot = Spot {
            document: Document { path, text },
            start: 0,
            end: text.0.len(),
        };
        let content = Text(arena.alloc_str(&text.0.replace("\r\n", "\n")));
        Some(vec![self.shapes().part_at(
            Kind::Text(content),
            site,
            Some(spot),
        )])
    }
}

/// The ways that a path may end, as far as they are literal.
fn endings(path: &Value) -> Vec<String> {
    let literal = |part: &Part<'_>| match part.kind() {
        Kind::Text(text) => Some((text.0.to_owned(), part.has(Flags::OPTIONAL))),
        _ => None,
    };
    let known = path
        .iter()
        .rev()
        .filter(|part| !part.has(Flags::CONTROL | Flags::INDIRECT))
        // A setting may name another file in its place.
        .skip_while(|part| part.has(Flags::OPTIONAL) && literal(part).is_none());
    let mut tail: Vec<(String, bool)> = known.map_while(literal).collect();
    tail.reverse();
    let with = |chosen: Option<usize>| {
        let pieces = tail
            .iter()
            .enumerate()
            .filter(|(at, (_, is_optional))| !is_optional || chosen == Some(*at));
        pieces
            .map(|(_, (text, _))| text.as_str())
            .collect::<String>()
    };
    let alternatives = (0..tail.len()).filter(|&at| tail[at].1).map(Some);
    let all = alternatives.chain([None]).map(with);
    all.filter(|end| Path::new(end).extension().is_some())
        .collect()
}

/// The folder and the ending around the last piece of a path that is not literal, as in `prompts/{name}.md`.
fn pattern(path: &Value) -> Option<(String, String)> {
    let printed = path
        .iter()
        .filter(|it| !it.has(Flags::CONTROL | Flags::INDIRECT));
    let pieces = printed.map(|part| match part.kind() {
        Kind::Text(text) if !part.has(Flags::OPTIONAL) => text.0,
        _ => "*",
    });
    let whole: String = pieces.collect();
    let (head, end) = whole.rsplit_once('*')?;
    let (folders, _) = head.trim_end_matches('*').rsplit_once('/')?;
    let folder = folders.rsplit(['/', '*']).next()?;
    (end.contains('.') && folder.contains(char::is_alphabetic)).then(|| (folder.into(), end.into()))
}
