//! Writing and deleting documents: previewed first, then applied against the digest that was seen, after a backup.

use std::path::PathBuf;

use pappra_base::files::{self, Access};
use pappra_base::limits::at_most;
use pappra_base::{Code, Digest, Error, Result, Uuid, real_path};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::document::{Document, DocumentRequest, Maturity, Owner};
use crate::document_files::{LoadedDocument, require_document};
use crate::review::ReviewedDocument;
use crate::{DocumentChange, Knowledge, limits};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "DocumentWriteRequest")]
pub struct WriteRequest {
    /// An id or a path from the workspace's root. A new document's bare name goes under `newDocuments`.
    pub document: String,
    pub content: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteProposal {
    pub path: String,
    /// `null` for a new file.
    pub before_digest: Option<Digest>,
    pub next_digest: Digest,
    pub content: String,
    /// For a person to read.
    #[serde(default)]
    pub diff: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeletePreview {
    pub document_id: Uuid,
    pub path: String,
    /// Of the file; `null` if it is gone.
    pub digest: Option<Digest>,
    /// Documents whose records name this one. While there are any, it cannot be removed.
    pub referenced_by: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "DocumentDeleteRequest")]
pub struct DeleteRequest {
    pub document: String,
    /// The digest from the preview. With it the file is deleted too; without it only the record goes.
    #[serde(default)]
    pub file_digest: Option<Digest>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DocumentDeleted")]
pub struct Deleted {
    pub status: DeleteStatus,
    pub path: String,
    pub backup: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "DocumentDeleteStatus")]
pub enum DeleteStatus {
    /// Only the record was removed.
    Forgotten,
    /// The file was removed too.
    Deleted,
}

impl Knowledge<'_> {
    pub fn propose_write(
        &self,
        WriteRequest { document, content }: WriteRequest,
    ) -> Result<WriteProposal> {
        let known =
            self.registered(&self.catalog()?, &document).or_else(|_| self.existing(&document));
        let path = known.unwrap_or_else(|_| {
            if document.contains('/') {
                document
            } else {
                format!("{}/{document}", self.workspace.config.knowledge.new_documents)
            }
        });
        let path = self.shown(&self.location_of(&path)?);
        at_most("the content", content.len(), limits::DOCUMENT_BYTES as usize, "bytes")?;
        let before = self.writable(&path)?.exists().then(|| self.load(&path)).transpose()?;
        let old_text = before.as_ref().map_or("", |loaded| &loaded.text);
        let diff = similar::TextDiff::configure()
            .timeout(std::time::Duration::from_secs(1))
            .diff_lines(old_text, &content)
            .unified_diff()
            .header(&path, &path)
            .to_string();
        Ok(WriteProposal {
            path,
            before_digest: before.map(|loaded| loaded.digest()),
            next_digest: Digest::of(&content),
            content,
            diff,
        })
    }

    /// Registers the document if it is new. Either way it is a draft afterwards.
    pub fn apply_write(
        &self,
        WriteProposal { path, before_digest, next_digest, content, .. }: WriteProposal,
    ) -> Result<DocumentChange> {
        at_most("the content", content.len(), limits::DOCUMENT_BYTES as usize, "bytes")?;
        if Digest::of(&content) != next_digest {
            return Err(Error::invalid(
                Code::ProposalInvalid,
                "the content is not the one that was proposed",
            )
            .hint("propose it again"));
        }
        let path = self.shown(&self.location_of(&path)?);
        let place = self.writable(&path)?;
        self.change_catalog(|catalog| {
            let written = LoadedDocument { bytes: content.clone().into_bytes(), text: content };
            let mut record = Document {
                digest: next_digest,
                maturity: Maturity::Draft,
                ..self.record_or_draft(catalog, &path, &written, None)?
            };
            if before_digest.is_none() {
                record.owner = Owner::Agent;
            }
            // After a kill between the file and the catalog, applying again finishes the job.
            if !self.load(&path).is_ok_and(|now| now.digest() == next_digest) {
                self.back_up(&path, before_digest)?;
                files::write(&real_path(&place).unwrap_or(place), &written.bytes, Access::Shared)?;
            }
            self.extend_baseline(
                &self.document_files()?,
                &ReviewedDocument { path: &path, record: &record, text: &written.text },
            )?;
            Ok(catalog.put(path.clone(), record, crate::ChangeStatus::Written))
        })
    }

    pub fn preview_delete(&self, request: &DocumentRequest) -> Result<DeletePreview> {
        self.preview(&self.catalog()?, &request.document)
    }

    fn preview(&self, catalog: &Catalog, given: &str) -> Result<DeletePreview> {
        let path = self.registered(catalog, given)?;
        let document_id = catalog.records[&path].document_id;
        let referrers = catalog.select(|record| record.references().any(|id| id == document_id));
        let referenced_by = referrers.into_iter().map(|(path, _)| path.clone()).collect();
        Ok(DeletePreview {
            document_id,
            digest: self.load(&path).ok().map(|loaded| loaded.digest()),
            path,
            referenced_by,
        })
    }

    pub fn delete(&self, request: &DeleteRequest) -> Result<Deleted> {
        let (deleted, doomed) = self.change_catalog(|catalog| {
            let DeletePreview { path, referenced_by, .. } =
                self.preview(catalog, &request.document)?;
            if !referenced_by.is_empty() {
                let message =
                    format!("{path} is named by the record of {}", referenced_by.join(", "));
                return Err(Error::conflict(Code::DocumentReferenced, message)
                    .hint("archive it instead, or forget those first"));
            }
            let mut doomed = vec![self.baseline_path(&catalog.records[&path])?];
            let mut deleted =
                Deleted { status: DeleteStatus::Forgotten, path: path.clone(), backup: None };
            if request.file_digest.is_some() {
                doomed.push(self.writable(&path)?);
                deleted = Deleted {
                    status: DeleteStatus::Deleted,
                    backup: self.back_up(&path, request.file_digest)?,
                    ..deleted
                };
            }
            catalog.records.remove(&path);
            Ok((deleted, doomed))
        })?;
        doomed.iter().try_for_each(|path| files::remove(path)).map(|()| deleted)
    }

    fn writable(&self, path: &str) -> Result<PathBuf> {
        require_document(path)?;
        if let Some((repository, _)) = self.repository_of(path) {
            repository.require_write(&format!("{path} is in it"))?;
        }
        self.place_of(&self.location_of(path)?)
    }

    /// Refuses unless the file is as it was seen, and keeps a copy of it.
    fn back_up(&self, path: &str, seen: Option<Digest>) -> Result<Option<PathBuf>> {
        let bytes = files::read(&self.writable(path)?, limits::DOCUMENT_BYTES)?;
        if bytes.as_ref().map(Digest::of) != seen {
            return Err(Error::conflict(
                Code::DocumentWriteConflict,
                format!("{path} has changed since the preview, and was left alone"),
            )
            .hint("preview it again"));
        }
        let Some((bytes, digest)) = bytes.zip(seen) else { return Ok(None) };
        let name = path.rsplit(['/', ':']).next().unwrap_or(path);
        let backup = self
            .workspace
            .writable_local()?
            .join("backups/documents")
            .join(format!("{:.16}-{name}", digest.hex()));
        files::write(&backup, &bytes, Access::Private).map(|()| Some(backup))
    }
}
