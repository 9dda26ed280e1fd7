//! Reading a model's files, as people save them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::limits::FILE_SIZE;

/// Where included files come from.
pub trait Files {
    /// The contents of the file at `path`.
    ///
    /// # Errors
    ///
    /// [`io::ErrorKind::NotFound`] sends the search on to the next include directory. Any other error is reported.
    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>>;
}

/// The file system. It refuses a file longer than [`FILE_SIZE`] without reading the rest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Disk;

impl Files for Disk {
    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(path)?.take(FILE_SIZE as u64 + 1).read_to_end(&mut bytes)?;
        check_size(&bytes)?;
        Ok(bytes)
    }
}

/// The text in `bytes`: UTF-8, or UTF-16 after a byte-order mark. Other bytes become U+FFFD, which a comment may hold.
///
/// ```
/// assert_eq!(spin_lang::decode(b"\xff\xfeo\0k\0"), "ok");
/// ```
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Refuses the contents of a file that is longer than [`FILE_SIZE`].
pub(crate) fn check_size(bytes: &[u8]) -> io::Result<()> {
    if bytes.len() > FILE_SIZE { Err(io::Error::new(io::ErrorKind::FileTooLarge, too_large())) } else { Ok(()) }
}

pub(crate) fn too_large() -> String {
    format!("the file is larger than {} MiB", FILE_SIZE >> 20)
}
