use pappra_base::limits::MIB;

pub const DOCUMENT_BYTES: u64 = 4 * MIB;
pub const CATALOG_BYTES: u64 = 128 * MIB;
pub const CATALOG_RECORDS: usize = 100_000;
pub const DECLARED_SOURCES: usize = 64;
pub const CITATIONS: usize = 1000;
/// A cited file that is larger is only checked for still being there.
pub const CITED_FILE_BYTES: u64 = 16 * MIB;
/// Searched for one anchor, through includes.
pub const INCLUDED_DOCUMENTS: usize = 1000;
pub const QUERY_CHARS: usize = 1024;
pub const HITS: usize = 100;
/// Problems with single files that one result names.
pub const LISTED_PROBLEMS: usize = 20;
