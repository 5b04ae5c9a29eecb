#![no_main]

use unslop_guard::header::{self, Header, Located, Product};

// The first line is the file's name.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (name, text) = input.split_at(input.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    let name = String::from_utf8_lossy(name);
    let name = name.trim();
    let found = Located::find(name, text);
    let tail = found.as_ref().and_then(|found| found.tail_start(text)).map(|start| text.len() - start);
    found.as_ref().map(|found| found.is_intact(text));

    let inputs = Header { spec: format!("{name}.spec.md"), spec_hash: Some("0".into()), ..Header::default() };
    let stamped = header::stamp(name, &header::strip(name, text), Product::Source, &inputs, tail);
    Located::find(name, &stamped.text).map(|found| found.is_intact(&stamped.text));
});
