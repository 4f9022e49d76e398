//! Usage from the two ways in which formats count input tokens.

use crate::prompt::Usage;

/// Usage from a count of input tokens that leaves out those read from or written to the cache.
pub(super) fn exclusive_usage(input: u64, read: u64, write: u64) -> Usage {
    inclusive_usage(
        input.saturating_add(read).saturating_add(write),
        read,
        write,
    )
}

/// Usage from a count of input tokens that should include the cached ones. Some instruments pass
/// Anthropic's count on unchanged, which shows when it is too small to include them.
pub(super) fn inclusive_usage(input: u64, read: u64, write: u64) -> Usage {
    let [input, read, write] = [input, read, write].map(|count| count.min(Usage::LARGEST_COUNT));
    let cached = read + write;
    Usage {
        read,
        write,
        long_write: 0,
        total: match input < cached {
            true => input + cached,
            false => input,
        },
    }
}
