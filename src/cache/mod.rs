//! The cache model.
