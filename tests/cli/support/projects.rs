//! The small projects in `fixtures/source/`, and careless edits of them.

use proptest::prelude::*;
use proptest::sample::Index;
use regex::Regex;

use super::{Scratch, fixture};

pub struct Project {
    pub title: String,
    /// Each path with its content.
    pub files: Vec<(String, String)>,
}

impl Project {
    /// Each section of a language's page is one, with a fenced block for each file.
    pub fn all_in(language: &str) -> Vec<Self> {
        let page = std::fs::read_to_string(fixture(&format!("source/{language}.md"))).unwrap();
        let file = |fenced: &str| {
            let (heading, code) = fenced.split_once('\n').unwrap();
            let (_language, path) = heading.trim().split_once(' ').unwrap();
            (path.to_owned(), code.to_owned())
        };
        let project = |section: &str| Self {
            title: section.lines().next().unwrap().to_owned(),
            files: section.split("```").skip(1).step_by(2).map(file).collect(),
        };
        page.split("\n## ").skip(1).map(project).collect()
    }

    pub fn write(&self, scratch: &Scratch) {
        for (path, code) in &self.files {
            scratch.write(path, code);
        }
    }

    /// Changes a file, and gives its path and its new text.
    pub fn apply(&mut self, edit: &Edit) -> (&str, &str) {
        let (path, code) = edit.file.get_mut(&mut self.files);
        let mut lines: Vec<String> = code.split_inclusive('\n').map(str::to_owned).collect();
        let (at, other) = (edit.line.index(lines.len()), edit.other.get(&lines).clone());
        let word = Regex::new(r"\w+").unwrap();
        let with_word = |line: &str, new: &str| match &word.find_iter(line).collect::<Vec<_>>()[..]
        {
            [] => line.to_owned(),
            words => {
                let old = edit.other.get(words);
                [
                    &line[..old.start()],
                    &new.replace('$', old.as_str()),
                    &line[old.end()..],
                ]
                .concat()
            }
        };
        lines[at] = match edit.kind {
            0 => "\n".to_owned(),
            1 => other + &lines[at],
            2 => with_word(&lines[at], "$s"),
            3 => with_word(&lines[at], "checked($)"),
            4 => with_word(&lines[at], word.find(&other).map_or("", |it| it.as_str())),
            _ => format!("\n{}", lines[at]),
        };
        *code = lines.concat();
        (path, code)
    }
}

#[derive(Clone, Debug)]
pub struct Edit {
    kind: u8,
    file: Index,
    line: Index,
    other: Index,
}

/// Which project of each language, and what is done to it in turn.
pub fn edited_projects() -> impl Strategy<Value = (Index, Vec<Edit>)> {
    let edit = (0..7u8, any::<[Index; 3]>());
    let edit = edit.prop_map(|(kind, [file, line, other])| Edit {
        kind,
        file,
        line,
        other,
    });
    (any::<Index>(), prop::collection::vec(edit, 5))
}

pub fn one_in_each_language(which: Index) -> [Project; 4] {
    ["python", "typescript", "go", "rust"].map(|language| {
        let mut projects = Project::all_in(language);
        projects.swap_remove(which.index(projects.len()))
    })
}
