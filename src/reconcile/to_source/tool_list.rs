//! Finds where the tools of a recorded request are listed in source.

use itertools::Itertools;
use regex::Regex;

use super::span::SourceSpan;
use super::texts::Texts;
use crate::finding::Excerpt;

/// The whole names in an excerpt of a list such as `[a, b, c]`.
pub(super) fn names(list: &Excerpt) -> Vec<String> {
    let list = format!("{}{}{}", list.before, list.focus, list.after);
    let names = list.trim_matches(['[', ']']).split(", ");
    names
        .filter(|name| !name.is_empty() && !name.contains('…'))
        .map(str::to_owned)
        .collect()
}

/// The one place where all the names stand together, as strings or identifiers.
pub(super) fn find<'a>(names: &[String], texts: &'a Texts) -> Option<SourceSpan<'a>> {
    let name = names.iter().map(|name| regex::escape(name)).join("|");
    let item = format!(r#"["'`]?\b(?:{name})\b["'`]?"#);
    let list = Regex::new(&format!(r"{item}(?:\s*,\s*{item})+")).ok()?;
    let lists = texts.code.iter().flat_map(|file| {
        let whole = list.find_iter(&file.content).filter(|found| {
            let line = file.content[..found.start()]
                .rsplit('\n')
                .next()
                .unwrap_or_default();
            // An import, a comment or a sentence opens no bracket.
            file.content[..found.start()]
                .trim_end()
                .ends_with(['[', '{', '(', ','])
                && !line.contains("import")
                && names.iter().all(|name| found.as_str().contains(name))
        });
        whole.map(move |found| SourceSpan {
            file,
            span: found.range(),
        })
    });
    lists.exactly_one().ok()
}
