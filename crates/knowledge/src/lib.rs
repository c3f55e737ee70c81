//! Document catalogs, their freshness, and search.
