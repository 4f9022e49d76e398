//! Describes rules and models.
