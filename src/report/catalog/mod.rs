//! Reports of the `catalog` commands.
