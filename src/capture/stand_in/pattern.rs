//! Makes a string that a regular expression matches.

use regex_syntax::hir::{Class, Hir, HirKind};

/// In order of preference, so that the string is plain where it can be.
const PLAIN_CHARACTERS: &str = "a1A_- ";
const LONGEST: usize = 4096;

/// The shortest such string of at least `length` characters, as far as repeating can make one.
pub(super) fn matching(pattern: &str, length: usize) -> Option<String> {
    let expression = regex_syntax::parse(pattern).ok()?;
    let written = |mut spare| {
        let mut text = String::new();
        write(&expression, &mut text, &mut spare).map(|()| text)
    };
    let shortest = written(0)?;
    written(length.saturating_sub(shortest.chars().count()))
}

/// `spare` is how many characters are still wanted beyond the fewest. The parser bounds the depth.
fn write(expression: &Hir, text: &mut String, spare: &mut usize) -> Option<()> {
    match expression.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.push_str(str::from_utf8(&literal.0).ok()?),
        HirKind::Class(Class::Bytes(_)) => return None,
        HirKind::Class(Class::Unicode(class)) => {
            let is_in_class = |plain: &char| {
                class
                    .iter()
                    .any(|range| (range.start()..=range.end()).contains(plain))
            };
            let first = class.iter().next()?.start();
            text.push(PLAIN_CHARACTERS.chars().find(is_in_class).unwrap_or(first));
        }
        HirKind::Capture(group) => write(&group.sub, text, spare)?,
        HirKind::Alternation(choices) => write(choices.first()?, text, spare)?,
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| write(part, text, spare))?,
        HirKind::Repetition(repeated) => {
            let mut once = String::new();
            write(&repeated.sub, &mut once, &mut 0)?;
            let (fewest, width) = (repeated.min as usize, once.chars().count().max(1));
            let room = repeated
                .max
                .map_or(usize::MAX, |most| (most as usize).saturating_sub(fewest));
            let more = spare.div_ceil(width).min(room);
            *spare = spare.saturating_sub(more * width);
            text.push_str(&once.repeat((fewest + more).min(LONGEST)));
        }
    }
    (text.len() <= LONGEST).then_some(())
}
