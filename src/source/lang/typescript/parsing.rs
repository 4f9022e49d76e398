//! Runs oxc's parser.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_ast::ast::Statement;
use oxc_parser::Parser;
use oxc_span::{GetSpan, SourceType};

use super::recovery;

/// A text that could need more is not parsed. Only the part of a stack that is used takes memory.
const LARGEST_STACK: usize = 3 << 30;

/// The parser tries each `<` as the start of type arguments, so a chain with no `>` takes quadratic time.
const LONGEST_CHAIN: usize = 1000;

/// `<T>value` is a cast in a `.ts` file and markup anywhere else.
pub(super) fn dialect(path: &Path) -> SourceType {
    let extension = path.extension().and_then(|extension| extension.to_str());
    let dialect = match extension {
        Some("ts" | "mts" | "cts") => SourceType::ts(),
        _ => SourceType::tsx(),
    };
    dialect.with_module(true)
}

pub(super) fn parses(path: &Path, text: &str) -> bool {
    with_stack_for(text, || parse(path, text, |_| ()).is_ok())
}

/// Reads as much of `text` as can be made to parse, and says whether that is all of it.
pub(super) fn with_statements(path: &Path, text: &str, mut read: impl FnMut(&[Statement])) -> bool {
    with_stack_for(text, || {
        let Err(error) = parse(path, text, &mut read) else {
            return true;
        };
        recovery::recover(text, error, |code| parse(path, code, &mut read));
        false
    })
}

/// The parser recurses with no limit of its own, so each byte gets room for the frames that it
/// could add, as each `!` of a chain does.
fn with_stack_for(text: &str, parse: impl FnOnce() -> bool) -> bool {
    let room = |byte| match byte {
        b'(' | b'[' | b'{' | b'<' | b'@' => 3 << 10,
        b'=' | b'?' | b':' => 1 << 10,
        _ => 256,
    };
    let stack = (text.bytes().map(room)).fold(256 << 10, usize::saturating_add);
    let is_chain = |run: &str| memchr::memchr_iter(b'<', run.as_bytes()).count() > LONGEST_CHAIN;
    stack <= LARGEST_STACK
        && !text.split(['>', ';']).any(is_chain)
        && stacker::maybe_grow(stack, stack, parse)
}

/// Reads all of `code`, or gives the offset at which the parser stopped. An error that it goes on
/// from, such as a `return` outside a function, hides nothing.
fn parse(path: &Path, code: &str, read: impl FnOnce(&[Statement])) -> Result<(), usize> {
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, code, dialect(path)).parse();
    let statements = &parsed.program.body;
    let end = statements.last().map_or(0, |last| last.span().end);
    let errors = parsed.diagnostics.iter();
    let offsets = errors.map(|error| error.labels.iter().map(|label| label.offset()).max());
    let furthest = offsets.map(|offset| offset.unwrap_or(end)).max();
    // An error past the last statement, as at a comment left open, ends the text early.
    if parsed.panicked || furthest.is_some_and(|offset| offset >= end) {
        return Err(furthest.unwrap_or(end) as usize);
    }
    read(statements);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn javascript_may_hold_markup_decorators_and_what_belongs_in_a_function() {
        let text = "@sealed class A {}\nmodule.exports = <b>{await (a)}</b>;\nreturn;\n";
        assert!(parses(Path::new("app.js"), text));
    }

    #[test]
    fn an_endless_chain_of_comparisons_is_refused() {
        let chain = |length| format!("{}1", "a<".repeat(length));
        assert!(parses(Path::new("app.ts"), &chain(100)));
        assert!(!parses(Path::new("app.ts"), &chain(100_000)));
    }

    #[test]
    fn no_nesting_overflows_the_stack() {
        let nestings = [("[", "]"), ("`${", "}`"), ("a=", ""), ("a+", ""), ("!", "")];
        for (opening, closing) in nestings {
            let text = format!("{}1{}", opening.repeat(20_000), closing.repeat(20_000));
            assert!(parses(Path::new("app.ts"), &text), "{opening}");
        }
    }
}
