//! Blanks out the code around syntax errors until the rest parses. Every offset stays as it is.

use std::ops::Range;

use itertools::Itertools;

/// A file is parsed again at most this many times, and fewer if that would pass `MOST_BYTES`.
const MOST_TRIES: usize = 200;
const MOST_BYTES: usize = 64 << 20;

/// How many lines that leave something open are tried for each error, of each kind.
const SUSPECTS: usize = 3;

/// A line with code on it.
struct Line<'a> {
    span: Range<usize>,
    code: &'a str,
    /// The text of a template counts as further in than any code.
    indent: usize,
}

impl Line<'_> {
    fn closes(&self) -> bool {
        self.code.starts_with([')', ']', '}', '>']) || self.code.starts_with("</")
    }

    fn has_odd_backtick(&self) -> bool {
        (self.code.matches('`').count() - self.code.matches("\\`").count()) % 2 == 1
    }
}

/// Calls `parse` with less and less of `text`, until it succeeds or the tries run out. Like
/// `error`, what it fails with is the offset at which it stopped.
pub(super) fn recover(
    text: &str,
    mut error: usize,
    mut parse: impl FnMut(&str) -> Result<(), usize>,
) {
    let mut tries = 0..MOST_TRIES.min(MOST_BYTES / text.len().max(1));
    let mut code = text.to_owned();
    loop {
        // With several errors, the first suspect that gets past this one is kept, or else the widest.
        let (mut kept, mut is_past) = (None, false);
        for stretches in suspects(&lines(&code), error) {
            let rest = blanked(&code, &stretches);
            let end = stretches.iter().fold(error, |end, it| end.max(it.end));
            let Some(Err(next)) = tries.next().map(|_| parse(&rest)) else {
                return;
            };
            if !is_past {
                // An error at the very end only says that a bracket has lost its partner.
                is_past = next > end && next < rest.trim_end().len();
                kept = Some((rest, next));
            }
        }
        let Some(kept) = kept else {
            return;
        };
        (code, error) = kept;
    }
}

fn blanked(code: &str, stretches: &[Range<usize>]) -> String {
    let blank = |byte| match byte {
        b'\n' | b'\r' => char::from(byte),
        _ => ' ',
    };
    let mut rest = code.to_owned();
    for stretch in stretches {
        let blanks: String = code[stretch.clone()].bytes().map(blank).collect();
        rest.replace_range(stretch.clone(), &blanks);
    }
    rest
}

fn lines(code: &str) -> Vec<Line<'_>> {
    let (mut lines, mut start, mut in_template) = (Vec::new(), 0, false);
    for whole in code.split(['\n', '\r']) {
        let indent = whole.len() - whole.trim_start().len();
        let line = Line {
            span: start..start + whole.len(),
            code: whole.trim(),
            indent: if in_template { usize::MAX } else { indent },
        };
        start = line.span.end + 1;
        if !line.code.is_empty() && !line.code.starts_with("//") {
            in_template ^= line.has_odd_backtick();
            lines.push(line);
        }
    }
    lines
}

/// What may be at fault for an error: single lines from the shortest, then all the lines left
/// open, as in a file that is cut short, and then the statements around it from the inside out.
fn suspects(lines: &[Line], error: usize) -> Vec<Vec<Range<usize>>> {
    let begun = lines.partition_point(|line| line.span.start <= error);
    let Some(own) = begun.checked_sub(1) else {
        return Vec::new();
    };
    // The parser notices an unfinished line only at a later one.
    let earlier = || (0..=own).rev();
    let brackets = earlier().filter(|&line| is_left_open(lines, line));
    let brackets = brackets.collect_vec();
    let span = |line: usize| lines[line].span.clone();
    let templates = earlier().filter(|&line| lines[line].has_odd_backtick());
    let single = (earlier().take(2))
        .chain(brackets.iter().copied().take(SUSPECTS))
        .chain(templates.take(SUSPECTS))
        .map(span)
        .sorted_by_key(Range::len)
        .map(|line| vec![line]);
    let open = brackets.iter().copied().map(span).collect_vec();
    let with_own = open.iter().cloned().chain([span(own)]).collect();
    let together = [open, with_own].into_iter().filter(|it| it.len() > 1);
    let mut outside = None;
    let heads = earlier().filter(|&line| {
        let is_head = !lines[line].closes() && outside.is_none_or(|it| lines[line].indent < it);
        let is_head = is_head && lines[line].indent <= lines[own].indent;
        outside = is_head.then_some(lines[line].indent).or(outside);
        is_head
    });
    let statements = heads.map(|head| vec![statement(lines, head)]);
    single.chain(together).chain(statements).unique().collect()
}

/// Whether a line ends in an opening bracket that no line at its own indentation closes.
fn is_left_open(lines: &[Line], line: usize) -> bool {
    let (own, mut later) = (&lines[line], lines[line + 1..].iter());
    own.code.ends_with(['(', '[', '{'])
        && later
            .find(|next| next.indent <= own.indent)
            .is_none_or(|next| next.indent < own.indent || !next.closes())
}

/// A line with those indented under it, and those that close its brackets.
fn statement(lines: &[Line], head: usize) -> Range<usize> {
    let first = &lines[head];
    let belongs = |it: &&Line| it.indent > first.indent || it.indent == first.indent && it.closes();
    let last = lines[head + 1..].iter().take_while(belongs).last();
    first.span.start..last.unwrap_or(first).span.end
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use oxc_ast::ast::Statement;

    use super::super::{parsing::with_statements, range};

    /// The statements that are read of a damaged file, and of its functions.
    fn read(text: &str) -> Vec<&str> {
        let mut read = Vec::new();
        let is_sound = with_statements(Path::new("app.ts"), text, |statements| {
            for statement in statements {
                let inner = match statement {
                    Statement::FunctionDeclaration(it) => &it.body.as_ref().unwrap().statements[..],
                    other => std::slice::from_ref(other),
                };
                read.extend(inner.iter().map(|it| &text[range(it)]));
            }
        });
        assert!(!is_sound);
        read
    }

    #[test]
    fn a_half_typed_line_hides_only_itself() {
        for line in ["é = = 1", "const x =", "send({", "if (a) {", "a = `b", "'a"] {
            let text = format!("function f() {{\n  {line}\n  return ask(`a`);\n}}\nlast();\n");
            assert_eq!(read(&text), ["return ask(`a`);", "last();"], "{line}");
        }
    }

    #[test]
    fn each_of_several_errors_is_blanked() {
        let text = "a();\nb = = 1;\nc();\nd = = 2;\ne();\n";
        assert_eq!(read(text), ["a();", "c();", "e();"]);
    }

    #[test]
    fn a_statement_goes_where_no_line_is_enough() {
        let text = "a();\nclass {{ B {\n  c = `\ntext\n`;\n}\nd();\n";
        assert_eq!(read(text), ["a();", "d();"]);
    }

    #[test]
    fn a_function_that_is_cut_short_keeps_its_statements() {
        let text = "function f() {\n  if (a) {\n    ask();\n    send(b";
        assert_eq!(read(text), ["ask();"]);
    }

    #[test]
    fn a_comment_left_open_is_an_error() {
        assert_eq!(read("a();\n/* b\nc();\n"), ["a();", "c();"]);
    }
}
