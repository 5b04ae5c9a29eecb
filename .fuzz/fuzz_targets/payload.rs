#![no_main]

libfuzzer_sys::fuzz_target!(|event: &[u8]| {
    std::sync::LazyLock::force(&unslop_guard_fuzz::ROOT);
    let _ = unslop_guard::hook::reply_to(event);
});
