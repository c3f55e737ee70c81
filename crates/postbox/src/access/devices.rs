//! Devices, their tokens, and the one-time codes that let a browser in.

use std::collections::HashSet;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use pappra_base::{Code, Digest, Error, Result, Timestamp, Uuid, text};
use rusqlite::{Connection, OptionalExtension, Row, params};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Postbox;
use crate::limits::NAME_CHARS;
use crate::transaction::{Tx, TxResult};

pub const INVITATION_LIFE: Duration = Duration::from_secs(10 * 60);
/// Reading the inbox should seldom cost a write.
const SEEN_PRECISION: Duration = Duration::from_secs(5 * 60);
/// Crockford's base 32, which has no letters that look alike.
const CODE_ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

const LIVE_DEVICES: &str = "SELECT id, name, kind, created_at, last_seen_at,
    EXISTS (SELECT 1 FROM push_subscriptions WHERE device_id = id)
    FROM devices WHERE revoked_at IS NULL";

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Device {
    pub device_id: String,
    pub name: String,
    pub kind: DeviceKind,
    pub created_at: Timestamp,
    pub last_seen_at: Option<Timestamp>,
    /// Whether it gets Web Push.
    pub notified: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    /// A person's, let in by `open` or `serve`.
    Browser,
    /// A person's, let in by `pair`.
    Paired,
    Agent,
}

impl DeviceKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Browser => "browser",
            Self::Paired => "paired",
            Self::Agent => "agent",
        }
    }

    /// A kind that a later version adds can never answer here.
    fn from_stored(kind: &str) -> Self {
        let known = [Self::Browser, Self::Paired].into_iter().find(|known| known.as_str() == kind);
        known.unwrap_or(Self::Agent)
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Admitted {
    pub device: Device,
    pub token: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Invitation {
    pub code: String,
    pub expires_at: Timestamp,
}

impl Postbox {
    /// Makes a code that lets one browser in. `name` overrides what the browser calls itself.
    pub fn invite(&self, kind: DeviceKind, name: Option<&str>) -> Result<Invitation> {
        let name = name.map(checked_name).transpose()?;
        let letters = random_bytes().map(|byte| char::from(CODE_ALPHABET[usize::from(byte % 32)]));
        let groups: Vec<String> = letters[..16].chunks(4).map(String::from_iter).collect();
        let code = groups.join("-");
        let now = Timestamp::now().millis();
        let expires_at = now + INVITATION_LIFE.as_millis() as i64;
        self.write(|db| {
            db.execute("DELETE FROM invitations WHERE expires_at <= ?", [now])?;
            db.execute(
                "INSERT INTO invitations (code_digest, kind, name, expires_at) VALUES (?, ?, ?, ?)",
                params![code_digest(&code), kind.as_str(), name, expires_at],
            )?;
            Ok(())
        })?;
        Ok(Invitation { code, expires_at: Timestamp::from_millis(expires_at) })
    }

    pub fn is_invited(&self, code: &str) -> Result<bool> {
        self.read(|db| {
            let mut open =
                db.prepare("SELECT 1 FROM invitations WHERE code_digest = ? AND expires_at > ?")?;
            Ok(open.exists(params![code_digest(code), Timestamp::now().millis()])?)
        })
    }

    pub fn withdraw_invitation(&self, code: &str) -> Result<()> {
        self.write(|db| {
            db.execute("DELETE FROM invitations WHERE code_digest = ?", [code_digest(code)])?;
            Ok(())
        })
    }

    /// Spends a code on a token, or gives `None` if it is unknown, spent or out of date.
    /// A browser that still `holds` a good token keeps it, and so stays one device.
    pub fn redeem(&self, code: &str, name: &str, holds: Option<&str>) -> Result<Option<Admitted>> {
        let name = checked_name(name)?;
        self.write(|db| {
            let invited: Option<(String, Option<String>)> = db
                .query_row(
                    "DELETE FROM invitations WHERE code_digest = ? AND expires_at > ?
                     RETURNING kind, name",
                    params![code_digest(code), Timestamp::now().millis()],
                    |row| Ok((row.get(0)?, row.get(1)?)),
                )
                .optional()?;
            let Some((kind, chosen_name)) = invited else { return Ok(None) };
            let kind = DeviceKind::from_stored(&kind);
            if let Some(token) = holds {
                db.execute(
                    "UPDATE devices SET kind = iif(?1, 'paired', kind), name = coalesce(?2, name)
                     WHERE token_digest = ?3 AND kind IN ('browser', 'paired')",
                    params![kind == DeviceKind::Paired, chosen_name, Digest::of(token).hex()],
                )?;
            }
            let name = chosen_name.map_or_else(|| unused_name(db, &name), Ok)?;
            Ok(Some(admit(db, kind, &name, holds)?))
        })
    }

    /// Makes a device without a code. `holds` is as in [`Self::redeem`].
    pub fn admit(&self, kind: DeviceKind, name: &str, holds: Option<&str>) -> Result<Admitted> {
        let name = checked_name(name)?;
        self.write(|db| {
            let name = if kind == DeviceKind::Agent { name } else { unused_name(db, &name)? };
            admit(db, kind, &name, holds)
        })
    }

    /// The device that a token belongs to, unless it was revoked.
    pub fn authenticate(&self, token: &str) -> Result<Option<Device>> {
        let Some(device) = self.read(|db| Ok(holder(db, token)?))? else { return Ok(None) };
        if device.last_seen_at.is_none_or(|seen| seen.age() > SEEN_PRECISION) {
            let seen = params![Timestamp::now().millis(), device.device_id];
            // A full disk must not lock people out of reading.
            _ = self.write(|db| {
                Ok(db.execute("UPDATE devices SET last_seen_at = ? WHERE id = ?", seen)?)
            });
        }
        Ok(Some(device))
    }

    /// Oldest first, without the revoked.
    pub fn devices(&self) -> Result<Vec<Device>> {
        self.read(|db| {
            let mut all = db.prepare(&format!("{LIVE_DEVICES} ORDER BY created_at"))?;
            Ok(all.query_map([], device)?.collect::<rusqlite::Result<_>>()?)
        })
    }

    /// Takes a device's id, or its name if no other has that name.
    pub fn revoke(&self, named: &str) -> Result<Device> {
        let mut found = self.devices()?;
        let is_id = found.iter().any(|device| device.device_id == named);
        found.retain(|device| named == if is_id { &device.device_id } else { &device.name });
        let named = text::clip(named, NAME_CHARS);
        let device = match <[Device; 1]>::try_from(found) {
            Ok([device]) => device,
            Err(found) if found.is_empty() => {
                return Err(Error::not_found(
                    Code::DeviceUnknown,
                    format!("no device is `{named}`"),
                )
                .hint("list them with `pappra postbox devices`"));
            }
            Err(found) => {
                let message = format!("{} devices are named `{named}`", found.len());
                return Err(Error::needs_input(Code::DeviceAmbiguous, message)
                    .hint("name one by its id, from `pappra postbox devices`"));
            }
        };
        self.write(|db| {
            let now = Timestamp::now().millis();
            let id = &device.device_id;
            // This makes the server look at the store, and close the device's connections.
            db.next_seq()?;
            db.execute("DELETE FROM push_subscriptions WHERE device_id = ?", [id])?;
            Ok(db.execute("UPDATE devices SET revoked_at = ? WHERE id = ?", params![now, id])?)
        })?;
        Ok(device)
    }

    pub fn was_revoked(&self, token: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM devices WHERE token_digest = ? AND revoked_at IS NOT NULL";
        self.read(|db| Ok(db.value::<i64>(sql, [Digest::of(token).hex()])?.is_some()))
    }

    pub fn revoked_device_ids(&self) -> Result<HashSet<String>> {
        self.read(|db| {
            let mut ids = db.prepare("SELECT id FROM devices WHERE revoked_at IS NOT NULL")?;
            Ok(ids.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
        })
    }
}

/// The prefix lets secret scanners know it, and keeps it from being read as a flag.
pub fn random_token() -> String {
    format!("pappra_{}", BASE64_URL_SAFE_NO_PAD.encode(random_bytes()))
}

fn random_bytes() -> [u8; 32] {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

/// The same however the code was typed.
fn code_digest(code: &str) -> String {
    let upper = code.to_uppercase().replace('O', "0").replace(['I', 'L'], "1");
    Digest::of(upper.replace(['-', ' '], "")).hex()
}

fn checked_name(name: &str) -> Result<String> {
    let name = text::one_line(name.trim());
    if name.is_empty() || name.chars().count() > NAME_CHARS {
        let message = format!("a device's name has 1 to {NAME_CHARS} characters");
        return Err(Error::invalid(Code::DeviceNameInvalid, message).hint("choose another name"));
    }
    Ok(name)
}

/// Browsers of one make all call themselves the same.
fn unused_name(db: &Tx, name: &str) -> TxResult<String> {
    let taken: Vec<String> = db.column("SELECT name FROM devices WHERE revoked_at IS NULL", [])?;
    let mut unused = name.to_owned();
    for number in 2.. {
        if !taken.contains(&unused) {
            break;
        }
        unused = format!("{name} ({number})");
    }
    Ok(unused)
}

fn admit(db: &Tx, kind: DeviceKind, name: &str, holds: Option<&str>) -> TxResult<Admitted> {
    db.next_seq()?;
    if let Some(token) = holds
        && let Some(device) = holder(db, token)?.filter(|held| held.kind != DeviceKind::Agent)
    {
        return Ok(Admitted { device, token: token.into() });
    }
    let token = random_token();
    let device = Device {
        device_id: format!("d-{:.8}", Uuid::random().to_string()),
        name: name.into(),
        kind,
        created_at: Timestamp::now(),
        last_seen_at: None,
        notified: false,
    };
    db.execute(
        "INSERT INTO devices (id, token_digest, name, kind, created_at) VALUES (?, ?, ?, ?, ?)",
        params![
            device.device_id,
            Digest::of(&token).hex(),
            name,
            kind.as_str(),
            device.created_at.millis()
        ],
    )?;
    Ok(Admitted { device, token })
}

fn holder(db: &Connection, token: &str) -> rusqlite::Result<Option<Device>> {
    let query = format!("{LIVE_DEVICES} AND token_digest = ?");
    db.query_row(&query, [Digest::of(token).hex()], device).optional()
}

fn device(row: &Row) -> rusqlite::Result<Device> {
    Ok(Device {
        device_id: row.get(0)?,
        name: row.get(1)?,
        kind: DeviceKind::from_stored(&row.get::<_, String>(2)?),
        created_at: Timestamp::from_millis(row.get(3)?),
        last_seen_at: row.get::<_, Option<i64>>(4)?.map(Timestamp::from_millis),
        notified: row.get(5)?,
    })
}
