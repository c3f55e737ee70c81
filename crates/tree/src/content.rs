//! How a file's content is named.
//!
//! A content id is a Git blob id, so a file compares with the index and with any commit
//! without being read again.

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use pappra_base::{Code, Context, Error, IoContext, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::Digest as _;

/// One state of one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub mode: Mode,
    pub id: ContentId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    File,
    Executable,
    /// Its content is its target.
    Symlink,
    /// Its id is the commit that is checked out.
    Submodule,
}

impl Mode {
    pub fn from_git(mode: u32) -> Self {
        match mode {
            0o120000 => Self::Symlink,
            0o160000 => Self::Submodule,
            _ if mode & 0o100 != 0 => Self::Executable,
            _ => Self::File,
        }
    }

    pub fn to_git(self) -> u32 {
        match self {
            Self::File => 0o100644,
            Self::Executable => 0o100755,
            Self::Symlink => 0o120000,
            Self::Submodule => 0o160000,
        }
    }

    pub fn is_regular(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ObjectFormat {
    #[default]
    Sha1,
    Sha256,
}

impl ObjectFormat {
    pub fn id_of(self, content: &[u8]) -> ContentId {
        let mut hasher = Hasher::new(self, content.len() as u64);
        hasher.update(content);
        hasher.finish()
    }

    /// Streams the file, so that its size costs no memory and the deadline holds.
    pub fn id_of_file(self, context: &Context, path: &Path, size: u64) -> Result<ContentId> {
        Ok(self.hash_file(context, path, size)?.0)
    }

    /// The file's id, and whether it has a carriage return.
    pub(crate) fn hash_file(
        self,
        context: &Context,
        path: &Path,
        size: u64,
    ) -> Result<(ContentId, bool)> {
        let mut hasher = Hasher::new(self, size);
        let mut has_carriage_return = false;
        read_in_parts(context, path, size, |part| {
            hasher.update(part);
            has_carriage_return = has_carriage_return || memchr::memchr(b'\r', part).is_some();
        })?;
        Ok((hasher.finish(), has_carriage_return))
    }
}

pub(crate) fn read_in_parts(
    context: &Context,
    path: &Path,
    size: u64,
    mut on_part: impl FnMut(&[u8]),
) -> Result<()> {
    let mut file = std::fs::File::open(path).at("read", path)?.take(size);
    let mut buffer = vec![0; size.min(1 << 16) as usize];
    loop {
        context.check()?;
        match file.read(&mut buffer).at("read", path)? {
            0 => return Ok(()),
            count => on_part(&buffer[..count]),
        }
    }
}

enum Hasher {
    Sha1(sha1::Sha1),
    Sha256(sha2::Sha256),
}

impl Hasher {
    fn new(format: ObjectFormat, size: u64) -> Self {
        let mut hasher = match format {
            ObjectFormat::Sha1 => Self::Sha1(sha1::Sha1::new()),
            ObjectFormat::Sha256 => Self::Sha256(sha2::Sha256::new()),
        };
        hasher.update(format!("blob {size}\0").as_bytes());
        hasher
    }

    fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Sha1(hasher) => hasher.update(bytes),
            Self::Sha256(hasher) => hasher.update(bytes),
        }
    }

    fn finish(self) -> ContentId {
        match self {
            Self::Sha1(hasher) => ContentId::from_bytes(&hasher.finalize()),
            Self::Sha256(hasher) => ContentId::from_bytes(&hasher.finalize()),
        }
    }
}

/// A Git object id of either format: hex in JSON, bytes in caches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContentId {
    bytes: [u8; 32],
    len: u8,
}

impl ContentId {
    /// Stands for content that could not be read.
    pub const UNKNOWN: Self = Self { bytes: [0; 32], len: 20 };

    pub(crate) fn from_bytes(id: &[u8]) -> Self {
        let (mut bytes, len) = ([0; 32], id.len().min(32));
        bytes[..len].copy_from_slice(&id[..len]);
        Self { bytes, len: len as u8 }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }

    pub fn is_of(&self, content: &[u8]) -> bool {
        let format = if self.len == 20 { ObjectFormat::Sha1 } else { ObjectFormat::Sha256 };
        format.id_of(content) == *self
    }

    pub fn short(&self) -> String {
        format!("{self:.7}")
    }
}

impl FromStr for ContentId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut bytes = [0; 32];
        if matches!(text.len(), 40 | 64)
            && hex::decode_to_slice(text, &mut bytes[..text.len() / 2]).is_ok()
        {
            return Ok(Self { bytes, len: (text.len() / 2) as u8 });
        }
        Err(Error::invalid(Code::IdInvalid, "a Git object id has 40 or 64 hex digits"))
    }
}

impl fmt::Display for ContentId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let digits = &mut [0; 64][..usize::from(self.len) * 2];
        hex::encode_to_slice(self.as_bytes(), digits).map_err(|_| fmt::Error)?;
        out.pad(std::str::from_utf8(digits).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for ContentId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl Serialize for ContentId {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() {
            out.collect_str(self)
        } else {
            out.serialize_bytes(self.as_bytes())
        }
    }
}

impl<'de> Deserialize<'de> for ContentId {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if input.is_human_readable() {
            return String::deserialize(input)?.parse().map_err(serde::de::Error::custom);
        }
        <&[u8]>::deserialize(input).map(Self::from_bytes)
    }
}

impl schemars::JsonSchema for ContentId {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "ContentId".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}
