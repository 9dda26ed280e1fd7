//! Decodes, preprocesses, parses and lowers any bytes, and renders the diagnostics. From the repository's root:
//!
//! ```text
//! mkdir -p fuzz/corpus/compile
//! cargo fuzz run --sanitizer none compile fuzz/corpus/compile tests/models -- -max_len=2048 -max_total_time=600
//! ```

#![no_main]

use std::io;
use std::path::Path;

use spin_lang::{Files, Preprocessor, Text};

/// A disk on which every file is a copy of the model.
struct Mirror<'a>(&'a [u8]);

impl Files for Mirror<'_> {
    fn read(&mut self, _: &Path) -> io::Result<Vec<u8>> {
        Ok(self.0.to_vec())
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let model = Text { file: "model.pml", first_line: 1, text: &spin_lang::decode(bytes) };
    let (program, diagnostics) = spin_lang::compile(model, &Preprocessor::default(), &mut Mirror(bytes));
    diagnostics.render(&program.sources, false);
    if !diagnostics.has_errors() {
        program.scratch();
    }
});
