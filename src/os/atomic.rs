//! Atomic writes, for the files that users keep.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

/// Replaces the file in one step, so that a crash leaves the old content or the new. It keeps its
/// owner and permissions, and links to it stay links. Where a new file could not keep those, the old
/// one is written over.
pub(crate) fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut options = tempfile::Builder::new();
    // A temporary file is private by default; a new file should follow the umask like any other.
    #[cfg(unix)]
    options.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut draft = options.tempfile_in(path.parent().unwrap_or(&path))?;
    if let Ok(existing) = fs::metadata(&path) {
        #[cfg(unix)]
        if !can_replace(draft.as_file(), &existing) {
            return fs::write(&path, content);
        }
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.write_all(content)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    Ok(())
}

/// Gives `draft` the owner of `existing`, which only root may do for another user's file.
#[cfg(unix)]
fn can_replace(draft: &fs::File, existing: &fs::Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};

    existing.nlink() == 1 && fchown(draft, Some(existing.uid()), Some(existing.gid())).is_ok()
}
