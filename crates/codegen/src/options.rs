//! What the code is for.

use term::Release;

#[derive(Clone, Copy)]
pub struct Options {
    pub release: Release,
    pub passes: ssa::Options,
    /// Add the annotations that OTP's validator needs in a listing.
    pub annotate: bool,
}
