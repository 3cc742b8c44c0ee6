//! The options that choose an OTP and a release to compile for.

use std::path::PathBuf;

use otp::Installation;
use term::Release;

#[derive(Default, clap::Args)]
pub struct Target {
    /// Compile for otp27, otp28 or otp29, instead of the release of the erl on PATH
    #[arg(long = "target", value_name = "RELEASE")]
    pub release: Option<Release>,
    /// Use the OTP in this folder, instead of that of the erl on PATH
    #[arg(long = "otp-root", value_name = "DIR")]
    pub root: Option<PathBuf>,
}

impl Target {
    /// The OTP to use, if there is one, and the release to compile for.
    pub fn resolve(&self) -> Result<(Option<Installation>, Release), String> {
        let installation = match &self.root {
            None => Installation::find(),
            Some(root) => Some(Installation::at(root).ok_or_else(|| {
                format!("{}: no Erlang/OTP here; --otp-root takes the folder of code:root_dir()", root.display())
            })?),
        };
        let release = match (self.release, &installation) {
            (None, Some(otp)) => otp.release().ok_or_else(|| {
                format!(
                    "{} is OTP {}, and ecc writes code for OTP 27 and later; --target otp27 compiles for that all the same",
                    otp.erl.display(),
                    otp.version().unwrap_or_default()
                )
            })?,
            (release, _) => release.unwrap_or_default(),
        };
        Ok((installation, release))
    }
}
