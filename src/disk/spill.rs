//! A private file with no name, for what need not stay in memory. It goes with the process, however that ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

#[derive(Default)]
pub struct Spill(Option<File>);

impl Spill {
    /// Returns where they are. The first call makes the file, on the file system of `folder`.
    pub fn append(&mut self, folder: &Path, bytes: &[u8]) -> io::Result<Range<u64>> {
        let file = match &mut self.0 {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(folder)?),
        };
        let start = file.seek(SeekFrom::End(0))?;
        // A full disk gets back what a failed attempt took.
        super::write_all(file, bytes).inspect_err(|_| _ = file.set_len(start))?;
        Ok(start..start + bytes.len() as u64)
    }

    pub fn read(&self, place: Range<u64>) -> io::Result<Vec<u8>> {
        let mut file = self.0.as_ref().ok_or(io::ErrorKind::NotFound)?;
        let mut bytes = vec![0; (place.end - place.start) as usize];
        file.seek(SeekFrom::Start(place.start))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }
}
