//! A file as it was analysed, and its places as the protocol counts them: from 0, in UTF-16 units.

use std::path::Path;

use gen_lsp_types::{Position, Range, TextEdit};

use crate::finding::{Edit, Excerpt, Location};
use crate::input::Store;
use crate::notebook::{Notebook, is_notebook};
use crate::text;

pub(super) struct Document {
    text: String,
    line_starts: Vec<usize>,
    /// Where each line of `code` starts, as findings count lines.
    code_lines: Vec<usize>,
    /// An editor that has a notebook open as text shows its JSON.
    notebook: Option<Notebook>,
}

impl Document {
    /// A file that cannot be read is empty, so that all its places are at its top.
    pub(super) fn read(store: &dyn Store, path: &Path) -> Self {
        let mut text = store
            .open_raw(path)
            .and_then(text::read)
            .unwrap_or_default();
        if !text.contains('\n') {
            text = text.replace('\r', "\n");
        }
        let breaks = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes());
        let breaks = breaks.filter(|&at| !text[at..].starts_with("\r\n"));
        let notebook = is_notebook(path).then(|| Notebook::parse(&text).unwrap_or_default());
        let code = notebook.as_ref().map_or(&text, |it| &it.code);
        Self {
            line_starts: starts_after(breaks),
            code_lines: starts_after(memchr::memchr_iter(b'\n', code.as_bytes())),
            notebook,
            text,
        }
    }

    /// The text that findings and fixes count in.
    pub(super) fn code(&self) -> &str {
        self.notebook.as_ref().map_or(&self.text, |it| &it.code)
    }

    /// The expression at `place`. Where the excerpt does not tell its end, the rest of the line.
    pub(super) fn range(&self, place: &Location, excerpt: Option<&Excerpt>) -> Range {
        let from = self.code_lines.get(place.line.saturating_sub(1));
        let from = from.copied().unwrap_or(self.code().len());
        let on_line = Location {
            line: 1,
            ..place.clone()
        };
        let start = from + on_line.offset_in(&self.code()[from..]);
        let line = self.code()[start..].lines().next().unwrap_or_default();
        let focus = excerpt.map(|excerpt| excerpt.focus.as_str());
        let focus = focus.filter(|focus| !focus.is_empty() && line.starts_with(focus));
        let position = |offset| {
            let in_file = self.notebook.as_ref().map(|it| it.offset_in_file(offset));
            self.position(in_file.map_or(offset, Option::unwrap_or_default))
        };
        Range::new(
            position(start),
            position(start + focus.unwrap_or(line).len()),
        )
    }

    pub(super) fn text_edit(&self, edit: &Edit) -> Option<TextEdit> {
        let edit = match &self.notebook {
            Some(notebook) => notebook.edit_in_file(edit)?,
            None => edit.clone(),
        };
        Some(TextEdit {
            range: Range::new(
                self.position(edit.range.start),
                self.position(edit.range.end),
            ),
            new_text: edit.text,
        })
    }

    fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let column = self.text[self.line_starts[line]..offset]
            .encode_utf16()
            .count();
        let narrow = |number| u32::try_from(number).unwrap_or(u32::MAX);
        Position::new(narrow(line), narrow(column))
    }
}

fn starts_after(breaks: impl Iterator<Item = usize>) -> Vec<usize> {
    [0].into_iter().chain(breaks.map(|at| at + 1)).collect()
}
