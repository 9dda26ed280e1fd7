//! Files as people save them, and names that other languages reserve.

use std::fs;
use std::path::PathBuf;

use spin_dsl::prelude::*;

const MODEL: &str = "#define TOP \\\n  2\n// café\nbyte n\ninit {\n  n = TOP\n  assert(n < TOP)\n}";

fn save(name: &str, bytes: &[u8]) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("my models").join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

#[test]
fn the_encoding_and_the_name_change_nothing() {
    let windows = format!("\u{feff}{}\r\n", MODEL.replace('\n', "\r\n"));
    let files = [
        ("no extension", MODEL.as_bytes().to_vec()),
        ("notepad.txt", windows.as_bytes().to_vec()),
        ("classic mac.pml", MODEL.replace('\n', "\r").into_bytes()),
        ("little.PML", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("big.pr", windows.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("latin-1.prm", MODEL.chars().map(|it| u8::try_from(it).unwrap()).collect()),
    ];
    for (name, bytes) in files {
        let includer = save(&format!("uses {name}"), format!("#include \"{name}\"").as_bytes());
        for path in [save(name, &bytes), includer] {
            let report = Model::load(path).unwrap().check();
            let trace = report.assert_violated("assertions");
            assert_eq!(trace.last().int("n"), 2);
            assert!(trace.to_string().contains(&format!("/{name}:7")), "{trace}");
        }
    }
}

/// The same text in `promela!` and as a string.
macro_rules! both {
    ($($model:tt)*) => {
        [promela! { $($model)* }, Model::from_promela(stringify!($($model)*)).unwrap()]
    };
}

#[test]
fn keywords_of_rust_and_c_are_ordinary_names() {
    let models = both! {
        mtype = { Self, crate, async };
        typedef struct { byte type; mtype enum };
        chan super = [1] of { mtype };
        byte match, signed, fn, gen, r;
        inline let(mut) { mut++ };
        proctype impl(byte self) { struct move; super?move.enum; move.type = self; match = move.type; signed++ };
        init { run impl(3); super!async; loop: let(fn); signed == 1; assert(match == 3 && fn == 1); assert(gen == r) }
    };
    let [native, loaded] = models.map(|model| model.check());
    native.assert_holds();
    assert_eq!(native.states(), loaded.states());
}

#[test]
fn rust_code_names_such_a_variable_as_a_raw_identifier() {
    promela! { byte type = 1; init { type++; assert(rust { r#type == 2 }) } }.check().assert_holds();
}
