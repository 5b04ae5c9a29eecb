#![no_main]

use unslop_guard::shell::{self, Interest};

libfuzzer_sys::fuzz_target!(|command: &str| {
    let interest = if command.len() % 2 == 0 { Interest::Writes } else { Interest::ReadsAndWrites };
    let _ = shell::analyse(command, &unslop_guard_fuzz::ROOT, interest);
});
