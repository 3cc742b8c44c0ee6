//! How the OTP and the target release are chosen.

use pretty_assertions::assert_eq;

use crate::support::{ECC, Run, Sandbox, run};

/// A sandbox with the bare bones of OTP 26, 27 and 28, and a module that warns of its `?OTP_RELEASE`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with(&[("m.erl", "-module(m).\n-warning(?OTP_RELEASE).\n")]);
    for release in 26..=28 {
        for file in ["bin/erl", "lib/empty", &format!("releases/{release}/OTP_VERSION")] {
            sandbox.write(&format!("otp{release}/{file}"), "");
        }
    }
    sandbox
}

fn check(sandbox: &Sandbox, path: &str, flags: &[&str]) -> Run {
    run(sandbox.command(&*ECC).env("PATH", sandbox.path(path)).args(["check", "+brief", "m.erl"]).args(flags))
}

fn release(run: Run) -> String {
    (run.stdout + &run.stderr).replace("m.erl:2:2: Warning: -warning(", "").replace(").\n", "")
}

#[test]
fn the_target_is_the_flags_or_the_roots_or_that_on_path_or_the_newest() {
    let sandbox = sandbox();
    assert_eq!(release(check(&sandbox, "nowhere", &[])), "29");
    assert_eq!(release(check(&sandbox, "otp27/bin", &[])), "27");
    assert_eq!(release(check(&sandbox, "otp27/bin", &["--otp-root", "otp28"])), "28");
    assert_eq!(release(check(&sandbox, "otp27/bin", &["--otp-root", "otp28", "--target=otp29"])), "29");
}

#[test]
fn what_cannot_be_a_target_is_refused() {
    let sandbox = sandbox();
    assert!(check(&sandbox, "otp26/bin", &[]).failed().contains("is OTP 26, and ecc writes code for OTP 27 and later"));
    assert_eq!(release(check(&sandbox, "otp26/bin", &["--target", "otp27"])), "27");
    assert_eq!(check(&sandbox, "", &["--target", "otp26"]).failed(), "the targets are otp27, otp28 and otp29\n");
    assert!(check(&sandbox, "", &["--otp-root", "nowhere"]).failed().starts_with("nowhere: no Erlang/OTP here"));
}

#[cfg(unix)]
#[test]
fn a_shim_is_asked_once_for_each_choice_of_version() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = sandbox();
    sandbox.write(
        "shims/erl",
        "#!/bin/sh\necho asked >>log\nread -r _ version <.tool-versions\nprintf %s \"$PWD/otp$version\"\n",
    );
    // A script that has just been written may still be open in a child that another test has forked.
    run(sandbox.command("cp").args(["shims/erl", "shims/copy"])).ok();
    std::fs::rename(sandbox.path("shims/copy"), sandbox.path("shims/erl")).unwrap();
    std::fs::set_permissions(sandbox.path("shims/erl"), PermissionsExt::from_mode(0o755)).unwrap();
    for version in ["27", "27", "28", "28", "27"] {
        sandbox.write(".tool-versions", format!("erlang {version}\n"));
        assert_eq!(release(check(&sandbox, "shims", &[])), version);
    }
    assert_eq!(sandbox.read("log"), "asked\nasked\n");
}
