/// The OTP release that code is compiled for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Release {
    /// OTP 27.
    Otp27 = 27,
    /// OTP 28.
    Otp28 = 28,
    /// OTP 29.
    #[default]
    Otp29 = 29,
}

impl Release {
    /// The release with this major version, if ecc supports it.
    pub fn from_number(number: u32) -> Option<Self> {
        [Self::Otp27, Self::Otp28, Self::Otp29].into_iter().find(|release| release.number() == number)
    }

    /// The value of `?OTP_RELEASE`.
    pub fn number(self) -> u32 {
        self as u32
    }
}

/// Reads `otp28`, or just `28`.
impl std::str::FromStr for Release {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.strip_prefix("otp").unwrap_or(text).parse().ok();
        number.and_then(Self::from_number).ok_or("the targets are otp27, otp28 and otp29")
    }
}
