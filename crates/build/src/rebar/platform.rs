//! The entries that depend on the installed OTP and on the machine.

use std::env::consts::{ARCH, OS};

use otp::Installation;
use term::Term;

use super::config::Config;
use crate::error::Error;
use crate::settings::Settings;

pub(super) struct Platform {
    /// Such as `29.0.1`.
    version: String,
    /// Such as `29.0.1-x86_64-pc-linux-gnu-64`.
    description: String,
}

impl Platform {
    pub(super) fn new(settings: &Settings) -> Self {
        let otp = settings.installation.as_ref();
        let version = otp.filter(|otp| otp.release() == Some(settings.release)).and_then(Installation::full_version);
        let version = version.unwrap_or(format!("{}.0", settings.release.number()));
        let system = otp.and_then(Installation::architecture).unwrap_or_else(|| match OS {
            "windows" => "win32".into(),
            "macos" => format!("{ARCH}-apple-darwin"),
            "linux" => format!("{ARCH}-pc-linux-gnu"),
            other => format!("{ARCH}-unknown-{other}"),
        });
        Platform { description: format!("{version}-{system}-{}", usize::BITS), version }
    }

    /// Whether the pattern of a `platform_define` or a hook means this platform.
    pub(super) fn matches(&self, pattern: &Term, config: &Config) -> Result<bool, Error> {
        is_match(pattern, &self.description, config)
    }

    /// Refuses a config that rules out this OTP.
    pub(super) fn check(&self, config: &Config) -> Result<(), Error> {
        let (minimum, version) = (config.text("minimum_otp_vsn", "")?, &self.version);
        if numbers(version) < numbers(&minimum) {
            return Err(config.invalid(format!("OTP release {minimum} or later is required, and this is {version}")));
        }
        for pattern in config.list("blacklisted_otp_vsns") {
            if is_match(pattern, version, config)? {
                return Err(config.invalid(format!("OTP release {version} matches the blacklisted version {pattern}")));
            }
        }
        Ok(())
    }
}

/// The major, minor and patch numbers of `27.1` or `R16B03-1`.
fn numbers(version: &str) -> [u32; 3] {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    [(); 3].map(|()| numbers.next().unwrap_or(0))
}

fn is_match(pattern: &Term, subject: &str, config: &Config) -> Result<bool, Error> {
    let invalid = |why: String| config.invalid(format!("bad regular expression {pattern}: {why}"));
    let text =
        pattern.as_binary().map(|bytes| String::from_utf8_lossy(bytes).into_owned()).or_else(|| pattern.to_text());
    let regex =
        pcre2::bytes::RegexBuilder::new().utf(true).build(&text.ok_or_else(|| invalid("it is not a string".into()))?);
    regex.and_then(|regex| regex.is_match(subject.as_bytes())).map_err(|error| invalid(error.to_string()))
}
