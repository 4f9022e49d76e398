//! Keeps the user's text from acting on a terminal.

use crate::secrets;

/// One line with no key in it, and nothing that could move the cursor or reorder what is shown.
pub(crate) fn printable(text: impl ToString) -> String {
    escaped(&secrets::mask(&text.to_string()))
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
    // GitHub's runner obeys `##[command]` anywhere in a log line.
    shown.replace("##[", "##\\[")
}
