//! Reads a file of any size as batches of lines, each enough to keep every core busy.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use perfsheriff_core::text;

/// Little enough to stay in the processor's cache.
const BYTES_PER_CORE: usize = 1 << 18;

pub struct Batches {
    /// The size of the input in bytes, or 0 if that is not known.
    pub size: usize,
    input: Box<dyn BufRead>,
}

impl Batches {
    /// `-` is standard input.
    pub fn open(path: &Path) -> io::Result<Self> {
        let (size, mut input): (usize, Box<dyn Read>) = if path == Path::new("-") {
            (0, Box::new(io::stdin().lock()))
        } else {
            let file = File::open(path)?;
            (file.metadata()?.len() as usize, Box::new(file))
        };
        let mut start = Vec::new();
        input.by_ref().take(3).read_to_end(&mut start)?;
        // UTF-16 cannot be split into lines byte by byte, so it is decoded whole.
        if Encoding::for_bom(&start).is_some_and(|(encoding, _)| encoding != UTF_8) {
            input.read_to_end(&mut start)?;
            start = text::decode(&start).into_owned().into_bytes();
        }
        Ok(Self { size, input: Box::new(BufReader::new(Cursor::new(start).chain(input))) })
    }

    /// The next lines, without their line breaks.
    pub fn next(&mut self) -> io::Result<Option<Vec<Vec<u8>>>> {
        let (cores, mut lines, mut bytes) = (rayon::current_num_threads(), Vec::new(), 0);
        for line in self.input.by_ref().split(b'\n') {
            let line = line?;
            bytes += line.len() + 1;
            lines.push(line);
            if lines.len() >= cores && bytes >= cores * BYTES_PER_CORE {
                break;
            }
        }
        Ok(Some(lines).filter(|lines| !lines.is_empty()))
    }
}
