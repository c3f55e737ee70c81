//! Brings a draft's images from the agent's disk into the store.
//!
//! Invariant: a path never leaves the agent, and a gallery is attached whole or not at all.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use image::ImageFormat;
use pappra_base::{Code, Context, Error, Result, Status, Uuid, files, text};
use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::{AgentTransaction, Call};
use crate::client::SerializedError;
use crate::images::sanitise::{self, SanitisedImage};
use crate::transaction::TxResult;
use crate::{Image, limits};

/// A draft's staged images, or why not. It matters only if the draft turns out to be new.
pub(crate) type Gallery = Result<Vec<Uuid>, SerializedError>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Upload {
    base64: String,
    #[serde(skip)]
    clean: Option<SanitisedImage>,
}

impl Call for Upload {
    const NAME: &'static str = "upload";
    type Reply = Uuid;

    fn prepare(&mut self) -> Result<()> {
        self.clean = Some(sanitise::sanitise(&decode(&std::mem::take(&mut self.base64))?)?);
        Ok(())
    }

    fn run(self, caller: &AgentTransaction) -> TxResult<Uuid> {
        caller.tx.stage_image(&self.clean.expect("`prepare` has run"))
    }
}

pub(super) fn decode(base64: &str) -> Result<Vec<u8>> {
    BASE64.decode(base64).map_err(|_| limits::refuse("/base64", "it is not base64"))
}

/// One gallery for each draft, whose paths are then blank.
pub(crate) fn upload_galleries(
    context: &Context,
    drafts: &mut [Draft],
    upload: impl Fn(Upload) -> Result<Uuid>,
) -> Result<Vec<Gallery>> {
    let gallery = |draft: &mut Draft| {
        let paths: Vec<_> =
            draft.images.iter_mut().flatten().map(|it| std::mem::take(&mut it.path)).collect();
        let one = |(at, path): (usize, &std::path::PathBuf)| {
            context.check()?;
            let base64 = read(&context.cwd.join(path)).map(|bytes| BASE64.encode(bytes));
            base64.and_then(|base64| upload(Upload { base64, clean: None })).map_err(|problem| {
                Error { message: format!("image {}: {}", at + 1, problem.message), ..problem }
            })
        };
        match paths.iter().take(limits::IMAGES).enumerate().map(one).collect() {
            Ok(ids) => Ok(Ok(ids)),
            Err(problem @ Error { status: Status::Invalid, .. }) => Ok(Err(problem.into())),
            Err(problem) => Err(problem),
        }
    };
    drafts.iter_mut().map(gallery).collect()
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let unreadable = || {
        Error::invalid(Code::ImageFileUnreadable, "it is not a file that can be read")
            .hint("give the path of a file on this machine; URLs are not fetched")
    };
    let before = path.metadata().map_err(|_| unreadable())?;
    sanitise::within_byte_limit(before.len())?;
    let bytes = files::read(path, limits::IMAGE_BYTES).ok().flatten().ok_or_else(unreadable)?;
    let after = path.metadata().map_err(|_| unreadable())?;
    if (bytes.len() as u64, after.modified().ok()) != (before.len(), before.modified().ok()) {
        return Err(Error::invalid(Code::ImageFileChanged, "it changed while it was read")
            .hint("try again"));
    }
    let format = sanitise::format_of(&bytes)?;
    if ImageFormat::from_path(path).ok() != Some(format) {
        return Err(Error::invalid(
            Code::ImageExtensionMismatch,
            format!("it is {}, and its name says otherwise", format.to_mime_type()),
        )
        .hint(format!("end its name in .{}", format.extensions_str()[0])));
    }
    Ok(bytes)
}

/// `None` if the draft says nothing of images. Nothing is written unless all are in order.
pub(super) fn attach(
    caller: &AgentTransaction,
    draft: &Draft,
    gallery: &Gallery,
) -> TxResult<Option<Vec<Image>>> {
    let Some(described) = &draft.images else { return Ok(None) };
    let ids = gallery.as_ref().map_err(|refusal| Error::from(refusal.clone()))?;
    limits::count("/images", ids.len(), described.len(), described.len())?;
    let mut images = Vec::new();
    for (id, described) in ids.iter().zip(described) {
        let alt = described.alt.clone();
        let caption = described.caption.clone();
        images.push(Image { alt, caption, ..caller.tx.staged_image(*id)? });
    }
    let total: u64 = images.iter().map(|image| image.byte_size).sum();
    if total > limits::GALLERY_BYTES {
        let message = format!(
            "the images have {}; the limit is {}",
            text::size(total),
            text::size(limits::GALLERY_BYTES)
        );
        return Err(Error::invalid(Code::ImageTotalByteLimit, message)
            .hint("give fewer or smaller ones")
            .into());
    }
    ids.iter().try_for_each(|id| caller.tx.keep_image(*id))?;
    Ok(Some(images))
}
