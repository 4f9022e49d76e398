//! Paths, and the content of the template files that they name.

use std::path::{Path, PathBuf};

use super::Flow;
use super::frames::At;
use super::library::Operands;
use super::value::{Piece, Text, Value};

impl<'p> Flow<'p> {
    pub(super) fn path(&mut self, parts: impl IntoIterator<Item = At<'p>>) -> Text<'p> {
        let parts = parts.into_iter().enumerate().flat_map(|(place, part)| {
            let value = self.value(part);
            let separator = (place > 0).then(|| Text::literal(part.site, "/"));
            separator.into_iter().chain([self.text(&value, part)])
        });
        parts.collect()
    }

    pub(super) fn read(&mut self, operands: &Operands<'p>) -> Value<'p> {
        // A loader is given the name, and a path is its own.
        let takes_name = operands.name.to_lowercase().contains("template")
            || (operands.name == "ReadFile" && !operands.subject.is_text());
        let name = operands
            .first()
            .filter(|_| takes_name)
            .map(|name| self.value(name));
        self.content(name.as_ref().unwrap_or(&operands.subject), operands.at)
    }

    /// The content of each file that `name` may name.
    pub(super) fn content(&mut self, name: &Value<'p>, at: At<'p>) -> Value<'p> {
        let contents = name.0.iter().map(|variant| {
            let path = variant
                .text()
                .and_then(|name| self.file_named(&name.known(), &at.site.unit.module.path));
            match path.and_then(|path| self.program.files.text(&path)) {
                Some(content) => Text::literal(at.site, content.replace("\r\n", "\n")).into(),
                None => Value::from(Text {
                    pieces: vec![Piece::Document],
                    taints: Vec::new(),
                }),
            }
        });
        contents.collect::<Value>().or_unknown()
    }

    /// `written` has a NUL for each part that is not known.
    fn file_named(&self, written: &str, from: &Path) -> Option<PathBuf> {
        let end = match written.rsplit_once('\0') {
            Some((_, end)) => end.split_once('/')?.1,
            None => written,
        };
        let end = Path::new(end.trim_start_matches('/'));
        end.extension()
            .filter(|_| written.len() < 512 && !written.starts_with('/'))?;
        self.program.files.template(from, end)
    }
}
