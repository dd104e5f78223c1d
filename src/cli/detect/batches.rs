//! Reads a file of any size as batches of lines, each enough to keep every core busy.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use perfsheriff_core::text;

/// Little enough to stay in the processor's cache.
const BYTES_A_CORE: usize = 1 << 18;
const BYTES_A_READ: u64 = 1 << 17;

pub struct Batches {
    /// In bytes, or 0 where that is not known.
    pub size: usize,
    input: Box<dyn Read>,
    /// The last batch, and what was read beyond it.
    buffer: Vec<u8>,
    handed_out: usize,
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
        // UTF-16 cannot be cut at a byte.
        if Encoding::for_bom(&start).is_some_and(|(encoding, _)| encoding != UTF_8) {
            input.read_to_end(&mut start)?;
            start = text::decode(&start).into_owned().into_bytes();
        }
        Ok(Self { size, input: Box::new(Cursor::new(start).chain(input)), buffer: Vec::new(), handed_out: 0 })
    }

    /// The next lines, with their line breaks.
    pub fn next(&mut self) -> io::Result<Option<Vec<&[u8]>>> {
        self.buffer.drain(..self.handed_out);
        let (cores, mut ends) = (rayon::current_num_threads(), vec![0]);
        while ends.len() <= cores || self.buffer.len() < cores * BYTES_A_CORE {
            let from = self.buffer.len();
            if self.input.by_ref().take(BYTES_A_READ).read_to_end(&mut self.buffer)? == 0 {
                ends.extend(Some(from).filter(|end| ends.last() != Some(end)));
                break;
            }
            ends.extend(memchr::memchr_iter(b'\n', &self.buffer[from..]).map(|at| from + at + 1));
        }
        self.handed_out = ends[ends.len() - 1];
        Ok((ends.len() > 1).then(|| ends.windows(2).map(|line| &self.buffer[line[0]..line[1]]).collect()))
    }
}
