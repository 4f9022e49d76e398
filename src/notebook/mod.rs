//! A Jupyter notebook as one Python module, and the way back from that module to cells and to the file.

mod magics;
mod table;

use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::finding::{Edit, Location};
use crate::text;
use table::TABLE;

/// The version of the format that Jupyter has written since 2015.
const FORMAT: u32 = 4;

pub(crate) fn is_notebook(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "ipynb")
}

#[derive(Debug, Default)]
pub(crate) struct Notebook {
    /// The code cells in order. Magics are blanked byte for byte, so that offsets hold.
    pub code: String,
    /// Each code cell's number among all cells, and its first line in `code`. Both count from 1.
    cells: Vec<(usize, usize)>,
    strings: Vec<JsonString>,
}

/// One string of a cell's `source`.
#[derive(Debug)]
struct JsonString {
    /// Between the quotes, with its escapes.
    written: Box<str>,
    in_code: usize,
    in_file: FilePosition,
}

#[derive(Clone, Copy, Debug)]
struct FilePosition {
    offset: usize,
    line: usize,
    column: usize,
}

#[derive(Deserialize)]
struct Document<'a> {
    nbformat: Option<u32>,
    #[serde(borrow)]
    cells: Option<Vec<Cell<'a>>>,
    #[serde(default)]
    metadata: serde_json::Value,
}

#[derive(Deserialize)]
struct Cell<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: Option<&'a RawValue>,
}

impl Notebook {
    /// A file that is no Python notebook gives an error of the kind `InvalidData`.
    pub(crate) fn read(file: impl Read) -> io::Result<Self> {
        Self::parse(&text::read(file)?)
    }

    pub(crate) fn parse(file: &str) -> io::Result<Self> {
        // Editors make a new notebook as an empty file.
        if file.trim().is_empty() {
            return Ok(Self::default());
        }
        let document: Document = serde_json::from_str(file).map_err(malformed)?;
        let language = ["/kernelspec/language", "/language_info/name"]
            .iter()
            .find_map(|pointer| document.metadata.pointer(pointer)?.as_str());
        let is_python = |name: &str| TABLE.languages.iter().any(|it| name.starts_with(it));
        if let Some(other) = language.filter(|name| !is_python(&name.to_lowercase())) {
            return Err(invalid(format!(
                "its kernel's language is {other}, and only Python notebooks are analysed"
            )));
        }
        match (document.cells, document.nbformat) {
            (Some(cells), _) => Self::of_cells(file, &cells).map_err(malformed),
            (None, Some(old @ ..FORMAT)) => Err(invalid(format!(
                "it is in notebook format {old}; save it with Jupyter, which writes format {FORMAT}"
            ))),
            (None, _) => Err(malformed("it has no `cells`")),
        }
    }

    fn of_cells(file: &str, cells: &[Cell]) -> serde_json::Result<Self> {
        let (mut notebook, mut line) = (Self::default(), 1);
        let mut in_file = FilePosition {
            offset: 0,
            line: 1,
            column: 1,
        };
        for (number, cell) in (1..).zip(cells).filter(|(_, it)| it.cell_type == "code") {
            let strings = match cell.source {
                Some(list) if list.get().starts_with('[') => serde_json::from_str(list.get())?,
                one => Vec::from_iter(one),
            };
            let mut code = String::new();
            for string in strings.into_iter().map(RawValue::get) {
                let in_code = notebook.code.len() + code.len();
                code += &serde_json::from_str::<String>(string)?;
                let written = &string[1..string.len() - 1];
                let offset = written.as_ptr().addr() - file.as_ptr().addr();
                in_file = in_file.after(&file[in_file.offset..offset]);
                notebook.strings.push(JsonString {
                    written: written.into(),
                    in_code,
                    in_file,
                });
            }
            let code = magics::blanked(&code) + "\n";
            notebook.cells.push((number, line));
            line += code.matches('\n').count();
            notebook.code += &code;
        }
        Ok(notebook)
    }

    /// For a line of the code: its cell's number, and its line in that cell.
    pub(crate) fn cell_at(&self, line: usize) -> Option<(usize, usize)> {
        let next = self.cells.partition_point(|(_, first)| *first <= line);
        let (number, first) = self.cells[..next].last()?;
        Some((*number, line - first + 1))
    }

    /// The same place in the notebook's JSON.
    pub(crate) fn in_file(&self, place: &Location) -> Option<Location> {
        let position = self.position(place.offset_in(&self.code))?;
        Some(Location {
            path: place.path.clone(),
            line: position.line,
            column: position.column,
        })
    }

    pub(crate) fn offset_in_file(&self, offset: usize) -> Option<usize> {
        Some(self.position(offset)?.offset)
    }

    /// The same edit, made to the notebook's JSON. It must lie within one of its strings.
    pub(crate) fn edit_in_file(&self, edit: &Edit) -> Option<Edit> {
        let (start, end) = (edit.range.start, edit.range.end);
        let quoted = serde_json::to_string(&edit.text).ok()?;
        std::ptr::eq(self.string_at(start)?, self.string_at(end)?).then_some(Edit {
            range: self.offset_in_file(start)?..self.offset_in_file(end)?,
            text: quoted[1..quoted.len() - 1].to_owned(),
        })
    }

    fn string_at(&self, offset: usize) -> Option<&JsonString> {
        let next = self.strings.partition_point(|it| it.in_code <= offset);
        self.strings[..next].last()
    }

    fn position(&self, offset: usize) -> Option<FilePosition> {
        let string = self.string_at(offset)?;
        let (mut decoded, mut rest) = (string.in_code, &*string.written);
        while decoded < offset && !rest.is_empty() {
            let (written, length) = first_character(rest)?;
            (decoded, rest) = (decoded + length, rest.get(written..)?);
        }
        let passed = &string.written[..string.written.len() - rest.len()];
        Some(string.in_file.after(passed))
    }
}

impl FilePosition {
    fn after(self, text: &str) -> Self {
        let end = Location::at_offset(Path::new(""), text, text.len());
        Self {
            offset: self.offset + text.len(),
            line: self.line + end.line - 1,
            column: end.column + if end.line == 1 { self.column - 1 } else { 0 },
        }
    }
}

/// The bytes that a JSON string's first character takes as written, and in UTF-8.
fn first_character(written: &str) -> Option<(usize, usize)> {
    let Some(digits) = written.strip_prefix("\\u") else {
        let length = written.chars().next()?.len_utf8();
        return Some((length + usize::from(written.starts_with('\\')), length));
    };
    let unit = u32::from_str_radix(digits.get(..4)?, 16).ok()?;
    // What is no character by itself is half of a surrogate pair.
    Some(char::from_u32(unit).map_or((12, 4), |character| (6, character.len_utf8())))
}

fn malformed(reason: impl std::fmt::Display) -> io::Error {
    invalid(format!("it is not a valid notebook: {reason}"))
}

fn invalid(reason: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}
