//! Instants, written as ISO 8601 in UTC with milliseconds.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::{Code, Error, Result, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(jiff::Timestamp);

impl Timestamp {
    pub fn now() -> Self {
        Self::from_millis(jiff::Timestamp::now().as_millisecond())
    }

    pub fn from_millis(millis: i64) -> Self {
        Self(jiff::Timestamp::from_millisecond(millis).unwrap_or_default())
    }

    pub fn millis(self) -> i64 {
        self.0.as_millisecond()
    }

    /// Zero if `earlier` is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis((self.millis() - earlier.millis()).try_into().unwrap_or(0))
    }

    /// Zero for an instant in the future.
    pub fn age(self) -> Duration {
        Self::now().since(self)
    }

    /// Such as "3 hours ago".
    pub fn ago(self) -> String {
        self.ago_at(Self::now())
    }

    pub fn ago_at(self, now: Self) -> String {
        let (count, unit) = match now.since(self).as_secs() {
            0..60 => return "just now".into(),
            seconds @ 60..3600 => (seconds / 60, "minute"),
            seconds @ 3600..86_400 => (seconds / 3600, "hour"),
            seconds => (seconds / 86_400, "day"),
        };
        format!("{} ago", text::count(count as usize, unit))
    }
}

impl std::ops::Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, time: Duration) -> Self {
        Self(self.0.saturating_add(time).unwrap_or(jiff::Timestamp::MAX))
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(time: &str) -> Result<Self> {
        time.parse().map(Self).map_err(|_| {
            Error::invalid(
                Code::TimeInvalid,
                format!("`{}` is not an ISO 8601 time with an offset", text::clip(time, 80)),
            )
        })
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:.3}", self.0)
    }
}

crate::string_type!(Timestamp);
