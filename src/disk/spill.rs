//! Defines a private file with no name, for what need not stay in memory. It goes with the process,
//! however that ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

/// A nameless file that bytes are added to, and read back from by their place.
#[derive(Default)]
pub struct Spill(Option<File>);

impl Spill {
    /// Returns where the bytes are. The first call makes the file, on the file system of `folder`.
    pub fn append(&mut self, folder: &Path, bytes: &[u8]) -> io::Result<Range<u64>> {
        let file = match &mut self.0 {
            Some(file) => file,
            None => self.0.insert(tempfile::tempfile_in(folder)?),
        };
        let start = file.seek(SeekFrom::End(0))?;
        if let Err(error) = super::calls::write_all(file, bytes) {
            // A full disk gets back what the failed attempt took.
            let _ = file.set_len(start);
            return Err(error);
        }
        Ok(start..start + bytes.len() as u64)
    }

    pub fn read(&self, place: Range<u64>) -> io::Result<Vec<u8>> {
        let mut file = self.0.as_ref().ok_or(io::ErrorKind::NotFound)?;
        let mut bytes = vec![0; (place.end - place.start) as usize];
        file.seek(SeekFrom::Start(place.start))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}
