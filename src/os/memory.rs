//! Returns freed memory to the system.

/// The allocator keeps what was freed for a second or so, and does not always reuse it meanwhile.
/// On a long log, the old halves of lists that have doubled then add a tenth to the peak.
pub(crate) fn release_freed() {
    mimalloc::collect(true);
}
