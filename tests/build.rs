//! Lists the models in `models/*/expected.tsv` as calls of `include_promela!`, so that no test can overlook one.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=models");
    let mut paths = BTreeSet::new();
    for folder in fs::read_dir("models")? {
        let folder = format!("models/{}", folder?.file_name().display());
        let Ok(table) = fs::read_to_string(format!("{folder}/expected.tsv")) else { continue };
        let accepted = table.lines().filter(|row| !row.contains("\trejected"));
        paths.extend(accepted.filter_map(|row| Some(format!("{folder}/{}", row.split_once('\t')?.0))));
    }
    let entries: String = paths.iter().map(|path| format!("({path:?}, || include_promela!({path:?})),\n")).collect();
    let out = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("compiled.rs"), format!("&[\n{entries}]"))
}
