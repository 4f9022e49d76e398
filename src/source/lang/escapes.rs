//! Decodes the backslash escapes that the four languages share.

pub(super) fn unescape(written: &str) -> String {
    let written = written.replace("\r\n", "\n");
    let mut text = String::with_capacity(written.len());
    let mut rest = written.as_str();
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        let mut characters = after.chars();
        let escape = characters.next();
        rest = characters.as_str();
        match escape {
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('r') => text.push('\r'),
            Some('\n') | None => {}
            Some(quoted @ ('\\' | '"' | '\'' | '`' | '$')) => text.push(quoted),
            Some(other) => match code_point(other, rest) {
                Some((character, length)) => {
                    text.push(character);
                    rest = &rest[length..];
                }
                None => text.extend(['\\', other]),
            },
        }
    }
    text + rest
}

/// The character that `\x41`, `\u0041` or `\u{41}` names, and the length of what follows the letter.
fn code_point(letter: char, rest: &str) -> Option<(char, usize)> {
    let length = match letter {
        'u' if rest.starts_with('{') => rest.bytes().take(9).position(|byte| byte == b'}')? + 1,
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    let digits = rest.get(..length)?.trim_matches(['{', '}']);
    Some((
        char::from_u32(u32::from_str_radix(digits, 16).ok()?)?,
        length,
    ))
}
