//! Which compiler a run uses, and what that builds for.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Which compiler a run used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub name: String,
    /// With links resolved.
    pub path: String,
    #[serde(flatten)]
    pub target: Target,
    /// A digest of the compiler's executable.
    pub digest: String,
}

/// What a compiler builds for, and its version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Target {
    pub os: String,
    pub cpu: String,
    pub version: String,
}

/// Dotted numbers; `3.2` equals `3.2.0`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version([u32; 4]);

impl Version {
    /// The first version number in a tool's answer.
    pub(crate) fn find(text: &str) -> Option<Version> {
        let found = crate::pattern!(r"\d+(\.\d+){1,3}").find(text.as_bytes())?;
        text[found.range()].parse().ok()
    }
}

impl FromStr for Version {
    type Err = ();

    fn from_str(text: &str) -> Result<Version, ()> {
        let mut numbers = [0; 4];
        for (index, number) in text.split('.').enumerate() {
            *numbers.get_mut(index).ok_or(())? = number.parse().map_err(drop)?;
        }
        Ok(Version(numbers))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [major, minor, patch, build] = self.0;
        write!(f, "{major}.{minor}.{patch}")?;
        if build > 0 { write!(f, ".{build}") } else { Ok(()) }
    }
}
