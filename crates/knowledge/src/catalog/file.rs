//! One catalog file, laid out so that branches merge.
//!
//! Each record is one line, no line changes that need not, and Git is told to keep both sides' lines.

use std::collections::HashMap;
use std::path::Path;

use pappra_base::json::{self, Record};
use pappra_base::{Digest, Result, Timestamp, Uuid, files};
use serde::{Deserialize, Serialize};

use crate::document::{Document, Visibility};
use crate::limits;

const ATTRIBUTES: &str = "# Records are one a line, so two branches' additions can both be kept.\n/catalog.json merge=union\n";

#[derive(Default)]
pub struct CatalogFile {
    pub records: Vec<Document>,
    pub digest: Option<Digest>,
    /// A merge left out a comma, which we can read and beta.10 cannot.
    pub needs_mending: bool,
    updated_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct StoredCatalog {
    #[serde(default)]
    schema: String,
    workspace_id: Uuid,
    updated_at: Timestamp,
    records: Vec<Document>,
}

impl Record for StoredCatalog {
    const SCHEMA: &'static str = "pappra/document-catalog/1";
}

impl CatalogFile {
    pub fn read(path: &Path) -> Result<Self> {
        let Some(bytes) = files::read(path, limits::CATALOG_BYTES)? else {
            return Ok(Self::default());
        };
        let source = path.display().to_string();
        // A catalog can be large, and reading strict JSON straight into records is several times quicker.
        let direct = serde_json::from_slice::<StoredCatalog>(&bytes)
            .ok()
            .filter(|stored| stored.schema == StoredCatalog::SCHEMA);
        let (stored, needs_mending) =
            match direct.map_or_else(|| StoredCatalog::from_bytes(&bytes, &source), Ok) {
                Ok(stored) => (stored, false),
                Err(error) => (with_missing_commas(&bytes, &source).ok_or(error)?, true),
            };
        Ok(Self {
            records: stored.records,
            digest: Some(Digest::of(&bytes)),
            needs_mending,
            updated_at: Some(stored.updated_at),
        })
    }

    /// Sorts by id, but leaves the order in which a merge put two neighbours: if both sides of
    /// the next merge moved a line, it would come out twice.
    pub fn arrange(&self, records: &mut [&Document]) {
        let mut highest = None;
        let places: HashMap<_, _> = (self.records.iter().zip(1..))
            .map(|(record, line)| {
                highest = highest.max(Some(record.document_id));
                (record.document_id, (highest, line))
            })
            .collect();
        records.sort_by_key(|record| {
            places.get(&record.document_id).copied().unwrap_or((Some(record.document_id), 0))
        });
    }

    pub fn write(
        &self,
        path: &Path,
        workspace: Uuid,
        records: &[&Document],
        visibility: Visibility,
    ) -> Result<()> {
        let updated_at = match visibility {
            Visibility::Private => Timestamp::now(),
            // Any real time would differ between branches. Git knows when the file changed.
            Visibility::Shareable => self.updated_at.unwrap_or(Timestamp::from_millis(0)),
        };
        let lines: Vec<_> =
            records.iter().map(|record| format!("\n    {}", serde_json::json!(record))).collect();
        let header = format!(
            "\"schema\": \"{}\",\n  \"workspaceId\": \"{workspace}\",\n  \"updatedAt\": \"{updated_at}\"",
            StoredCatalog::SCHEMA
        );
        let attributes = path.with_file_name(".gitattributes");
        if visibility == Visibility::Shareable && attributes.symlink_metadata().is_err() {
            files::write(&attributes, ATTRIBUTES.as_bytes(), visibility.access())?;
        }
        files::write(
            path,
            format!("{{\n  {header},\n  \"records\": [{}\n  ]\n}}\n", lines.join(",")).as_bytes(),
            visibility.access(),
        )
    }
}

/// Two branches that each changed the last line, or each made the file, leave two lines with no comma between.
fn with_missing_commas(bytes: &[u8], source: &str) -> Option<StoredCatalog> {
    let options = json::ParseOptions { allow_missing_commas: true, ..json::jsonc_options() };
    StoredCatalog::from_value(json::parse_with(bytes, source, &options).ok()?, source).ok()
}
