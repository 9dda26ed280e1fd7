//! Logs in files.

use spin_dsl::{BadLog, read_json_lines};

use super::Event::{self, *};

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Event>, BadLog> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("door.jsonl");
    std::fs::write(&path, bytes).unwrap();
    read_json_lines(path)
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    for text in [
        "{\"Enter\":0}\n{\"Leave\":0}\n",
        "{\"Enter\":0}\n{\"Leave\":0}",
        "\u{feff}{\"Enter\":0}\r\n{\"Leave\":0}\r\n\r\n",
        "\n  { \"Enter\": 0 }\t\n \n\u{feff}{\"Leave\":0}\n",
    ] {
        assert_eq!(read(text).unwrap(), [Enter(0), Leave(0)], "{text:?}");
    }
}

#[test]
fn a_bad_line_is_named() {
    let cases: [(&[u8], &str); 5] = [
        (b"{\"Knock\":0}", "unknown variant `Knock`"),
        (b"{\"Leave\":300}", "expected u8 at column 12"),
        (b"{\"Lea", "EOF"),
        (b"{\"Leave\":0}{\"Enter\":1}", "trailing characters"),
        (b"\xff\xfe{\0", "not UTF-8"),
    ];
    for (line, cause) in cases {
        let message = read([b"{\"Enter\":0}\r\n\r\n", line].concat()).unwrap_err().to_string();
        assert!(message.contains("door.jsonl:3: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_missing_file_is_named() {
    let message = read_json_lines::<Event>("no-such.jsonl").unwrap_err().to_string();
    assert!(message.starts_with("cannot read `no-such.jsonl`"), "{message}");
}
