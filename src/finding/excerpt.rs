//! A short, masked piece of the user's text. It is the only way that prompt text enters a finding.

use std::ops::Range;

use serde::Serialize;

use crate::text::secrets;

/// Characters kept on each side of the focus, and of the focus itself.
const BEFORE: usize = 44;
const AFTER: usize = 24;
const FOCUS: usize = 48;
/// A line of code no longer than this is shown whole.
const WHOLE_LINE: usize = 110;
/// Bytes searched for keys on each side: one that is cut in half could not be recognised.
const KEY_REACH: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Excerpt {
    pub before: String,
    pub focus: String,
    pub after: String,
}

impl Excerpt {
    /// The bytes `focus` of `text`, with a little of what surrounds them. Any range is safe.
    pub(crate) fn around(text: &str, focus: Range<usize>) -> Self {
        Self::masked(text, focus).shortened()
    }

    /// The line of `file` on which `focus` starts.
    pub(crate) fn of_line(file: &str, focus: Range<usize>) -> Self {
        let start = file.floor_char_boundary(focus.start);
        let line_start = file[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line = file[line_start..].lines().next().unwrap_or_default();
        let line_end = line_start + line.len();
        let (start, end) = (start.min(line_end), focus.end.min(line_end));
        // The name that makes a value secret may stand on an earlier line.
        let mut whole = Self::masked(file, start..end);
        let earlier_lines = whole.before.len().saturating_sub(start - line_start);
        whole.before.drain(..earlier_lines);
        let rest_of_line = (line_end - start).saturating_sub(whole.focus.len());
        whole.after.truncate(rest_of_line);
        match line.chars().nth(WHOLE_LINE) {
            None => whole,
            Some(_) => whole.shortened(),
        }
    }

    fn shortened(self) -> Self {
        Self {
            before: keep_end(&self.before, BEFORE),
            focus: keep_ends(&self.focus),
            after: keep_start(&self.after, AFTER),
        }
    }

    /// For indented JSON, which reads better on one line.
    pub(crate) fn without_indentation(self) -> Self {
        let join = |text: String| {
            let mut lines = text.split('\n').map(|line| line.trim_end_matches('\r'));
            let first = lines.next().unwrap_or_default().to_owned();
            lines.fold(first, |joined, line| joined + " " + line.trim_start())
        };
        Self {
            before: join(self.before),
            focus: join(self.focus),
            after: join(self.after),
        }
    }

    fn masked(text: &str, focus: Range<usize>) -> Self {
        let start = text.floor_char_boundary(focus.start);
        let end = text.ceil_char_boundary(focus.end.max(start));
        let from = text.floor_char_boundary(start.saturating_sub(KEY_REACH));
        let to = text.ceil_char_boundary(end.saturating_add(KEY_REACH));
        let window = secrets::mask(&text[from..to]);
        Self {
            before: window[..start - from].to_owned(),
            focus: window[start - from..end - from].to_owned(),
            after: window[end - from..].to_owned(),
        }
    }
}

fn keep_start(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}

fn keep_end(text: &str, characters: usize) -> String {
    match text.char_indices().nth_back(characters - 1) {
        Some((cut, _)) if cut > 0 => format!("…{}", &text[cut..]),
        _ => text.to_owned(),
    }
}

fn keep_ends(text: &str) -> String {
    if text.chars().nth(FOCUS).is_none() {
        return text.to_owned();
    }
    let start: String = text.chars().take(FOCUS * 2 / 3).collect();
    start + &keep_end(text, FOCUS / 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_line_is_cut_on_character_boundaries() {
        let text = "한".repeat(200_000);
        let excerpt = Excerpt::around(&text, 300_001..300_004);
        assert_eq!(excerpt.focus, "한한");
        assert_eq!(excerpt.before.chars().count(), BEFORE + 1);
        assert_eq!(excerpt.after.chars().count(), AFTER + 1);
    }

    #[test]
    fn a_key_is_masked_though_its_start_is_cut_off() {
        let text = format!("sk-ant-{} now", "k3".repeat(50));
        let excerpt = Excerpt::around(&text, text.len() - 3..text.len());
        assert!(!excerpt.before.contains("k3"), "{excerpt:?}");
    }

    #[test]
    fn a_secret_is_masked_though_its_name_is_on_the_line_above() {
        let excerpt = Excerpt::of_line("password =\n  'hush' + now\nnext", 22..25);
        assert_eq!(
            [excerpt.before, excerpt.focus, excerpt.after],
            ["  '****' + ", "now", ""]
        );
    }

    #[test]
    fn a_focus_over_several_lines_shows_the_first() {
        let excerpt = Excerpt::of_line("a = 1\r\nb = f(\r\n  2)\r\n", 11..19);
        assert_eq!(
            [excerpt.before, excerpt.focus, excerpt.after],
            ["b = ", "f(", ""]
        );
    }
}
