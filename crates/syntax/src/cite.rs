//! The paths and symbols that a text cites.
