//! Reports of `replay`.
