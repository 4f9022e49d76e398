//! Blanks IPython's own syntax in a cell, and leaves the Python where it stands.

use std::sync::LazyLock;

use regex::Regex;

use super::table::TABLE;
use crate::rules;

/// `%time ` and `%timeit -n 5 `, ahead of a statement.
static WRAPPER: LazyLock<Regex> = LazyLock::new(|| {
    let names = TABLE.python_line_magics.join("|");
    rules::any_of(&[format!(r"^%({names})( +-\w+( +\d+)?)* +")])
});

/// `%env`, `!ls`, `?len`, `len?` and `pip install`.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let automagic = format!(r"^({}) +[\w/~$-]", TABLE.automagics.join("|"));
    rules::any_of(&[r"^[%!?]", r"^[\w.*]+\?\??\s*$", &automagic])
});

/// `files = !ls`, up to the `!`.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| rules::any_of(&[r"^[\w.][\w., ]*= *[%!]"]));

/// The cell with the same lines and the same length in bytes.
pub(super) fn blanked(cell: &str) -> String {
    let name = cell.trim_start().strip_prefix("%%");
    let name = name.and_then(|magic| magic.split_whitespace().next());
    if name.is_some_and(|name| !TABLE.python_cell_magics.iter().any(|it| it == name)) {
        return spaces(cell);
    }
    let (mut python, mut open) = (String::with_capacity(cell.len()), Open::default());
    let mut continues_magic = false;
    for line in cell.split_inclusive('\n') {
        let statement = line.trim_start();
        let indent = line.len() - statement.len();
        let magic = match open.is_nothing() {
            true => magic_in(statement),
            false => None,
        };
        match magic {
            _ if continues_magic => python += &spaces(line),
            Some(Magic::Wrapper(length)) => {
                // An empty statement keeps what follows at the line's indentation.
                python += &format!(
                    "{}{:length$}{}",
                    &line[..indent],
                    "_;",
                    &statement[length..]
                );
                open.read(&statement[length..]);
                continue;
            }
            Some(Magic::Command(start)) => {
                // A name keeps a block from being empty, and an assignment from lacking a value.
                let start = indent + start;
                python += &format!("{}_{}", &line[..start], spaces(&line[start + 1..]));
            }
            None => {
                python += line;
                open.read(line);
                continue;
            }
        }
        continues_magic = line.trim_end().ends_with('\\');
    }
    python
}

enum Magic {
    /// So many bytes, and then Python.
    Wrapper(usize),
    /// From this byte to the end of the line.
    Command(usize),
}

fn magic_in(statement: &str) -> Option<Magic> {
    if let Some(wrapper) = WRAPPER.find(statement) {
        return Some(Magic::Wrapper(wrapper.end()));
    }
    let assigned = || Some(ASSIGNMENT.find(statement)?.end() - 1);
    let start = COMMAND.is_match(statement).then_some(0).or_else(assigned);
    start.map(Magic::Command)
}

fn spaces(text: &str) -> String {
    let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
    text.bytes().map(blank).collect()
}

/// What the lines so far have left open. Inside a prompt or a bracket, `%` and `!` start no magic.
#[derive(Default)]
struct Open {
    brackets: usize,
    quote: Option<&'static str>,
    backslash: bool,
}

impl Open {
    fn is_nothing(&self) -> bool {
        self.brackets == 0 && self.quote.is_none() && !self.backslash
    }

    fn read(&mut self, line: &str) {
        let mut rest = line.trim_end().as_bytes();
        self.backslash = false;
        while let [first, after @ ..] = rest {
            let starts = |quote: &&str| rest.starts_with(quote.as_bytes());
            let mut length = 1;
            match (self.quote, first) {
                (_, b'\\') => (self.backslash, length) = (after.is_empty(), 2),
                (Some(quote), _) if starts(&quote) => (self.quote, length) = (None, quote.len()),
                (Some(_), _) => {}
                (None, b'#') => break,
                (None, b'(' | b'[' | b'{') => self.brackets += 1,
                (None, b')' | b']' | b'}') => self.brackets = self.brackets.saturating_sub(1),
                (None, _) => {
                    self.quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(starts);
                    length = self.quote.map_or(1, str::len);
                }
            }
            rest = rest.get(length..).unwrap_or_default();
        }
        self.quote = self.quote.filter(|quote| quote.len() > 1 || self.backslash);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::blanked;

    #[test]
    fn magics_go() {
        for (cell, python) in [
            ("%pip install a\nb = 1", "_\nb = 1"),
            ("pip install -q a", "_"),
            (
                "if a:\n    !echo it's \\\n  more\n%env",
                "if a:\n    _\n\n_",
            ),
            ("a, b = !ls", "a, b = _"),
            ("len?\n??len", "_\n_"),
            ("%timeit -n 5 a(\n% b)", "_;           a(\n% b)"),
            ("%%time\na()", "_\na()"),
            ("\n%%bash\na()", "\n\n"),
        ] {
            let blanked = blanked(cell);
            let lines: Vec<_> = blanked.split('\n').map(str::trim_end).collect();
            assert_eq!(lines.join("\n"), python);
        }
    }

    #[test]
    fn python_that_looks_like_a_magic_stays() {
        for cell in [
            "a = '''it's\n% of\n!\nwhy?\npip install a'''",
            "a = (b\n% c\n!= d)",
            "a = b \\\n% c",
            "a = 'b\\\n!c'",
            "run = 1\nenv [0]\na != b\n# why?",
        ] {
            assert_eq!(blanked(cell), cell);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_offset_holds(cell in r#"(%time |%%|a = |[%!?'"\\(\n\r é\u{a0}#])*"#) {
            let breaks = |text: &str| text.match_indices('\n').map(|it| it.0).collect::<Vec<_>>();
            let blanked = blanked(&cell);
            prop_assert_eq!((blanked.len(), breaks(&blanked)), (cell.len(), breaks(&cell)));
        }
    }
}
