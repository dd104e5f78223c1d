//! Text that stays text in GitHub's Markdown.
//!
//! Whatever these functions are given, what they return mentions nobody, leaves no backlink, opens or
//! closes no HTML and cannot pass for one of the bot's markers.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{Regex, regex};
use url::Url;

/// GitHub finds mentions and references after it has undone escapes, so only a character between
/// their parts stops it.
const BREAK: &str = "\u{200b}";

/// The starts of mentions, references, bare links and emoji codes, each split where [`BREAK`] goes.
static LIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)(@)[a-z0-9]|(#)[0-9]|(gh)-[0-9]|(:)//|(www)\.|(:)[a-z0-9_+-]+:")
        .expect("a valid regex")
});

/// Inline text on one line, for a sentence, a heading, a link's label or a table cell.
pub fn text(raw: &str) -> String {
    let line = defuse(one_line(raw).trim());
    let mut escaped = String::with_capacity(line.len());
    for (at, character) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + character.len_utf8()..]);
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            _ if is_markup(before, character, after) => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}

fn is_markup(before: &str, character: char, after: &str) -> bool {
    let ends_a_word = after.is_empty() || after.starts_with(' ');
    match character {
        '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' | '#' => true,
        '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
        '-' | '+' | '=' | '/' => before.is_empty(),
        '!' => after.is_empty(),
        '.' | ')' => ends_a_word && !before.is_empty() && before.bytes().all(|byte| byte.is_ascii_digit()),
        _ => false,
    }
}

/// Plain text in which GitHub finds no mention, reference or link, for places without Markdown.
pub fn defuse(raw: &str) -> String {
    let mut defused = String::with_capacity(raw.len());
    let mut done = 0;
    while let Some(first_part) = LIVE.captures_at(raw, done).and_then(|found| found.iter().flatten().last()) {
        defused.extend([&raw[done..first_part.end()], BREAK]);
        done = first_part.end();
    }
    defused + &raw[done..]
}

/// A code span that shows `raw` as it is. In a table, use [`cell_code`].
pub fn code(raw: &str) -> String {
    let line = one_line(raw);
    let content = if line.is_empty() { Cow::Borrowed(" ") } else { without_markers(&line) };
    let ticks = "`".repeat(longest_run_of_backticks(&content) + 1);
    let loses_spaces = content.starts_with(' ') && content.ends_with(' ') && content.contains(|c| c != ' ');
    let pad = if loses_spaces || ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{pad}{content}{pad}{ticks}")
}

/// A code span for a table cell.
pub fn cell_code(raw: &str) -> String {
    code(raw).replace('|', r"\|")
}

/// Text where Markdown is not read, as within `<summary>`.
pub fn html_text(raw: &str) -> String {
    escape_html(&defuse(raw))
}

/// Code where Markdown is not read.
pub fn html_code(raw: &str) -> String {
    format!("<code>{}</code>", escape_html(raw))
}

fn escape_html(raw: &str) -> String {
    const ENTITIES: [(char, &str); 6] =
        [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('`', "&grave;"), ('#', "&num;"), ('@', "&commat;")];
    ENTITIES.into_iter().fold(one_line(raw), |text, (character, entity)| text.replace(character, entity))
}

/// A fenced block that nothing in `content` can end. It needs lines of its own, unindented.
pub fn fence(language: &str, content: &str) -> String {
    let ticks = "`".repeat(longest_run_of_backticks(content).max(2) + 1);
    format!("{ticks}{language}\n{}\n{ticks}", without_markers(content.trim_end_matches(['\r', '\n'])))
}

/// `[label](address)`, or the label alone unless the address is HTTP or HTTPS. The label is Markdown.
pub fn link(label: &str, address: &str) -> String {
    url(address).map_or_else(|| label.to_owned(), |address| format!("[{label}]({address})"))
}

/// An HTTP or HTTPS address as it may stand in a link: without a login, and leaving no backlink.
pub fn url(address: &str) -> Option<String> {
    const MARKUP: &AsciiSet =
        &CONTROLS.add(b' ').add(b'"').add(b'\'').add(b'(').add(b')').add(b'<').add(b'>');
    const UNSAFE: &AsciiSet = &MARKUP.add(b'\\').add(b'`').add(b'|');
    let mut url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    url.set_username("").and(url.set_password(None)).ok()?;
    if matches!(url.host_str(), Some("github.com" | "www.github.com")) && is_conversation(&url) {
        url.set_host(Some("redirect.github.com")).ok()?;
    }
    Some(utf8_percent_encode(url.as_str(), UNSAFE).to_string())
}

fn is_conversation(url: &Url) -> bool {
    let kind = url.path().split('/').nth(3);
    matches!(kind, Some("issues" | "pull" | "discussions"))
}

/// `raw` as one segment of an address's path.
pub fn path_segment(raw: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(raw, RESERVED).to_string()
}

/// A commit's short name, linked if the web address of its repository is known.
pub fn commit(hash: &str, source_url: Option<&str>) -> String {
    let label = cell_code(&short_hash(hash));
    match source_url {
        Some(source) => {
            link(&label, &format!("{}/commit/{}", source.trim_end_matches('/'), path_segment(hash)))
        }
        None => label,
    }
}

/// The first eight digits of a hash. Other names of commits, such as tags, stay whole if they are short.
pub fn short_hash(hash: &str) -> Cow<'_, str> {
    let is_hash = hash.len() >= 20 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hash { hash[..8].into() } else { shorten(hash, 40) }
}

/// Cuts `raw` to `most` characters. `…` replaces the middle, as names often differ at their ends.
pub fn shorten(raw: &str, most: usize) -> Cow<'_, str> {
    let length = raw.chars().count();
    if length <= most {
        return raw.into();
    }
    let tail = most / 3;
    let head = raw.chars().take((most - tail).saturating_sub(1));
    head.chain(['…']).chain(raw.chars().skip(length - tail)).collect::<String>().into()
}

/// Replaces line ends, control characters and text-direction marks with spaces.
pub fn one_line(raw: &str) -> String {
    raw.replace(
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'),
        " ",
    )
}

fn without_markers(raw: &str) -> Cow<'_, str> {
    regex!(r"(?i)<!(--\W*perfsheriff)").replace_all(raw, format!("<!{BREAK}$1"))
}

fn longest_run_of_backticks(raw: &str) -> usize {
    raw.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}
