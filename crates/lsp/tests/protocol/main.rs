//! Each feature, through the protocol and without any OTP.

mod diagnostics;
mod editor;
mod fixes;
mod names;
mod session;
