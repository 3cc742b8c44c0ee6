//! Whether the allocator gets the huge pages that it asks for.
//!
//! They save a large batch a tenth of its time. But each must be cleared, and on an idle virtual machine fetched from the
//! host, which can take as long as a small job does.

use std::ffi::OsString;
use std::fs;

/// From this many bytes of source, huge pages pay.
const LARGE_BATCH: u64 = 1 << 20;

pub fn choose_size(arguments: &[OsString]) {
    if !keeps_huge_pages(arguments) {
        _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}

fn keeps_huge_pages(arguments: &[OsString]) -> bool {
    match arguments {
        // The command under it would inherit the refusal.
        [_, command, first, ..] if command == "exec" => first != "--serve",
        _ => {
            let sources = arguments.iter().filter(|argument| argument.as_encoded_bytes().ends_with(b".erl"));
            let mut bytes = 0;
            sources.filter_map(|source| fs::metadata(source).ok()).any(|source| {
                bytes += source.len();
                bytes >= LARGE_BATCH
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_batch_and_a_users_command_keep_huge_pages() {
        let source = tempfile::Builder::new().suffix(".erl").tempfile().unwrap();
        source.as_file().set_len(LARGE_BATCH / 2).unwrap();
        let half = source.path().to_str().unwrap();
        let keeps = |words: &[&str]| keeps_huge_pages(&words.iter().map(OsString::from).collect::<Vec<_>>());
        assert!(keeps(&["ecc", "compile", half, half]));
        assert!(!keeps(&["ecc", "compile", half, "missing.erl"]));
        assert!(keeps(&["ecc", "exec", "mix"]));
        assert!(!keeps(&["ecc", "exec", "--serve"]));
    }
}
