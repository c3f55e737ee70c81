//! Stored images. A file is named after its content, so the same image is kept once.
//!
//! Invariant: a file is written before its row, and only a sanitised one.

pub(crate) mod sanitise;

use std::path::PathBuf;

use pappra_base::files::{self, Access};
use pappra_base::{Code, Error, Result, Uuid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::sanitise::SanitisedImage;
use crate::transaction::{Tx, TxResult, to_json};
use crate::{Postbox, Profile, limits};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "QuestionImage")]
pub struct Image {
    pub image_id: Uuid,
    pub media_type: String,
    pub byte_size: u64,
    pub width: u32,
    pub height: u32,
    pub alt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caption: Option<String>,
}

pub struct StoredImage {
    pub media_type: String,
    pub bytes: Vec<u8>,
}

impl Postbox {
    /// Only one that a question or a project refers to.
    pub fn image(&self, id: &str) -> Result<StoredImage> {
        let missing = || Error::not_found(Code::ImageNotFound, "there is no such image");
        let sql = "SELECT body FROM images WHERE id = ? AND staged_at IS NULL";
        let image: Image = self.read(|tx| tx.record(sql, [id]))?.ok_or_else(missing)?;
        let bytes = files::read(&path(self.profile(), image.image_id), limits::IMAGE_BYTES)?;
        Ok(StoredImage { media_type: image.media_type, bytes: bytes.ok_or_else(missing)? })
    }
}

impl Tx<'_> {
    pub fn stage_image(
        &self,
        SanitisedImage { bytes, media_type, width, height }: &SanitisedImage,
    ) -> TxResult<Uuid> {
        self.drop_lapsed_images()?;
        let image = Image {
            image_id: Uuid::derived(bytes),
            media_type: (*media_type).into(),
            byte_size: bytes.len() as u64,
            width: *width,
            height: *height,
            alt: String::new(),
            caption: None,
        };
        let file = path(self.profile, image.image_id);
        if files::read(&file, limits::IMAGE_BYTES).ok().flatten().as_ref() != Some(bytes) {
            files::write(&file, bytes, Access::Private)?;
        }
        self.execute(
            "INSERT INTO images VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET staged_at = ?2 WHERE staged_at IS NOT NULL",
            (image.image_id.to_string(), self.now.millis(), to_json(&image)?),
        )?;
        Ok(image.image_id)
    }

    pub fn staged_image(&self, id: Uuid) -> TxResult<Image> {
        let image = self.record("SELECT body FROM images WHERE id = ?", [id.to_string()])?;
        Ok(image.ok_or_else(|| {
            Error::invalid(Code::ImageUploadExpired, "the image's upload has lapsed")
                .hint("try again")
        })?)
    }

    pub fn keep_image(&self, id: Uuid) -> TxResult<()> {
        self.execute("UPDATE images SET staged_at = NULL WHERE id = ?", [id.to_string()])?;
        Ok(())
    }

    pub fn drop_lapsed_images(&self) -> TxResult<()> {
        let sql = "DELETE FROM images WHERE staged_at < ? RETURNING body";
        for image in self.records::<Image>(sql, [self.ago(limits::STAGED_FOR)])? {
            files::remove(&path(self.profile, image.image_id))?;
        }
        Ok(())
    }
}

fn path(profile: &Profile, id: Uuid) -> PathBuf {
    profile.beside_database("images").join(id.to_string())
}
