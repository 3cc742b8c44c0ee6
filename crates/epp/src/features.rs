//! The parts of the language that can be switched on and off, as in OTP's `erl_features`.

use diagnostic::Problem;
use term::{Atom, Release, atom};

use crate::error::Error;

/// An optional part of the language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// `compr_assign`: `Pattern = Value` as a qualifier of a comprehension. From OTP 29; off by default.
    ComprAssign,
    /// `maybe_expr`: the keywords `maybe` and `else`. On by default.
    MaybeExpr,
}

impl Feature {
    /// The features that `release` knows.
    pub fn all(release: Release) -> &'static [Feature] {
        if release >= Release::Otp29 { &[Feature::ComprAssign, Feature::MaybeExpr] } else { &[Feature::MaybeExpr] }
    }

    /// The name that `-feature` and the compiler's options use.
    pub fn name(self) -> Atom {
        Atom::new(match self {
            Feature::ComprAssign => "compr_assign",
            Feature::MaybeExpr => "maybe_expr",
        })
    }
}

/// The features that are on, in the order they were switched on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Features(Vec<Feature>);

impl Default for Features {
    fn default() -> Self {
        Features(vec![Feature::MaybeExpr])
    }
}

impl Features {
    /// The features that are on.
    pub fn enabled(&self) -> &[Feature] {
        &self.0
    }

    /// Switches the feature called `name` on or off, if `release` knows it. The name `all` stands for every feature.
    pub fn set(&mut self, name: Atom, enable: bool, release: Release) -> Result<(), Box<Problem>> {
        if name == atom!("all") {
            return Feature::all(release).iter().try_for_each(|feature| self.set_one(feature.name(), enable, release));
        }
        self.set_one(name, enable, release)
    }

    /// The same for `-feature`, which does not know `all`.
    pub(crate) fn set_one(&mut self, name: Atom, enable: bool, release: Release) -> Result<(), Box<Problem>> {
        let feature = Feature::all(release).iter().find(|feature| feature.name() == name);
        let &feature = feature.ok_or_else(|| Error::UnknownFeature(name).unplaced())?;
        if !enable {
            self.0.retain(|&enabled| enabled != feature);
        } else if !self.0.contains(&feature) {
            self.0.push(feature);
        }
        Ok(())
    }
}
