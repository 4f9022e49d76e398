//! The limits on input, set well above real use, and the reasons for giving up on a file.

use std::io;

use crate::text::humanize;

const MIB: usize = 1 << 20;

/// One JSON record, or a whole YAML file.
pub(super) const RECORD_BYTES: usize = 256 * MIB;
/// A little under what `serde_json` takes, so that any part of an accepted record parses.
pub(super) const NESTING: usize = 120;
pub(super) const ALIAS_BYTES: usize = 64 * MIB;
pub(super) const DECOMPRESSED_FILE_BYTES: u64 = 32 << 30;
pub(super) const DECOMPRESSED_BODY_BYTES: usize = 64 * MIB;
pub(super) const UNREADABLE_LINES_IN_A_ROW: usize = 100_000;

/// Why a file was not read to its end. It never quotes the file, which may hold keys.
#[derive(Debug, thiserror::Error)]
pub(super) enum ReadError {
    #[error("the record at line {0} is over the size limit of {mib} MiB", mib = RECORD_BYTES / MIB)]
    TooLarge(usize),
    #[error("one of its samples is over the size limit of {mib} MiB", mib = RECORD_BYTES / MIB)]
    SampleTooLarge,
    #[error("the record at line {0} is over the nesting limit of {NESTING} levels")]
    TooDeep(usize),
    #[error("at line {0}, YAML aliases expand past the limit of {mib} MiB", mib = ALIAS_BYTES / MIB)]
    TooManyAliases(usize),
    #[error("it decompresses past the limit of {gib} GiB", gib = DECOMPRESSED_FILE_BYTES >> 30)]
    FileExpandsTooFar,
    #[error(
        "the body at line {0} decompresses past the limit of {mib} MiB",
        mib = DECOMPRESSED_BODY_BYTES / MIB
    )]
    BodyExpandsTooFar(usize),
    #[error(
        "it is over the limit of {lines} unreadable lines in a row",
        lines = humanize::grouped(UNREADABLE_LINES_IN_A_ROW as u64)
    )]
    TooMuchDamage,
    #[error("line {0} is in a newer recording format than this prefixlint reads; upgrade it")]
    NewerFormat(usize),
    #[error("it is damaged: line {0} is not valid YAML")]
    InvalidYaml(usize),
    #[error("cannot sort its requests in a temporary file: {0}")]
    Unsortable(io::Error),
    #[error("cannot read it: {0}")]
    Unreadable(#[from] io::Error),
}
