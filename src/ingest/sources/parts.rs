//! A file that is too large for GitHub lies on the data branch in parts: `NAME.001.part` and so on.

/// GitHub warns of a file above 50 MiB, and refuses a push with one above 100 MiB.
const MAX_PART_BYTES: usize = 48 << 20;

/// The files to write for that content: itself, if it is small enough.
pub(super) fn split(path: &str, content: Vec<u8>) -> Vec<(String, Option<Vec<u8>>)> {
    if content.len() <= MAX_PART_BYTES {
        return vec![(path.to_owned(), Some(content))];
    }
    let part = |(bytes, number): (&[u8], usize)| (format!("{path}.{number:03}.part"), Some(bytes.to_vec()));
    content.chunks(MAX_PART_BYTES).zip(1..).map(part).collect()
}

/// The path of the file that `path` is a part of.
pub(super) fn whole_of(path: &str) -> Option<&str> {
    let (whole, number) = path.strip_suffix(".part")?.rsplit_once('.')?;
    let is_number = number.len() == 3 && number.bytes().all(|byte| byte.is_ascii_digit());
    (is_number && whole.ends_with(".jsonl.gz")).then_some(whole)
}
