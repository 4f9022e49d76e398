//! Keeps the user's text from acting on a terminal.

use crate::text::secrets;

/// One line with no key in it, and nothing that could move the cursor or reorder what is shown.
pub(crate) fn printable(text: impl ToString) -> String {
    let shown = escaped(&secrets::mask(&text.to_string()));
    // GitHub's runner obeys a line that starts with `::`, as one that starts with a path can.
    match shown.trim_start().starts_with("::") {
        true => shown.replacen("::", "\\::", 1),
        false => shown,
    }
}

/// Writes control characters as escapes. For text whose keys are already masked.
pub(crate) fn escaped(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let breaks_or_reorders =
            matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || breaks_or_reorders {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    // GitHub's runner obeys `##[command]`, and Azure's `##vso[command]`, anywhere in a log line.
    shown.replace("##[", "##\\[").replace("##vso[", "##vso\\[")
}
