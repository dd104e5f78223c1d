//! Finds the lines of a comment that are addressed to the bot. Pure.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::issues::replies::PREFIX;

/// A line that starts with [`PREFIX`] or a mention of the bot.
pub struct Line {
    /// What follows, as it was typed.
    pub text: String,
    pub by_mention: bool,
}

/// The lines for the bot, and the first code block outside quotes.
///
/// Lines are taken from the source, since Markdown would read a glob's `*` as emphasis.
pub fn scan(body: &str, logins: &[String]) -> (Vec<Line>, Option<String>) {
    let body = perfsheriff_core::ticket::region::unix_lines(body);
    let (inert, code_blocks) = inert_parts(&body);
    let mut lines = Vec::new();
    let mut end = 0;
    for line in body.split_inclusive('\n') {
        end += line.len();
        let line = line.trim_start();
        let is_live = || !inert.iter().any(|part| part.contains(&(end - line.len())));
        lines.extend(addressed(line, logins).filter(|_| is_live()));
    }
    (lines, code_blocks.into_iter().next())
}

/// Where the quotes, code and HTML are, and the text of each code block outside quotes.
fn inert_parts(body: &str) -> (Vec<Range<usize>>, Vec<String>) {
    let (mut inert, mut blocks) = (Vec::new(), Vec::new());
    let (mut quoted_until, mut open_block) = (0, None::<String>);
    for (event, range) in Parser::new(body).into_offset_iter() {
        match event {
            Event::Start(Tag::BlockQuote(_)) => {
                quoted_until = range.end.max(quoted_until);
                inert.push(range);
            }
            Event::Start(Tag::CodeBlock(_)) => {
                open_block = (range.start >= quoted_until).then(String::new);
                inert.push(range);
            }
            Event::Text(text) => open_block.iter_mut().for_each(|block| block.push_str(&text)),
            Event::End(TagEnd::CodeBlock) => blocks.extend(open_block.take()),
            Event::Start(Tag::HtmlBlock) | Event::Code(_) | Event::InlineHtml(_) => inert.push(range),
            _ => {}
        }
    }
    (inert, blocks)
}

fn addressed(line: &str, logins: &[String]) -> Option<Line> {
    let line = line.split("<!--").next().unwrap_or(line);
    let (first, rest) = first_word(line);
    // An App is `name[bot]`, and people mention it either way.
    let name = |login: &str| login.to_lowercase().trim_end_matches("[bot]").to_owned();
    let mentioned = first.strip_prefix('@').map(|login| name(login.trim_end_matches([':', ','])));
    let by_mention = mentioned.is_some_and(|mentioned| logins.iter().any(|login| name(login) == mentioned));
    (by_mention || first.eq_ignore_ascii_case(PREFIX)).then(|| Line { text: rest.to_owned(), by_mention })
}

/// The first word of `text` and the rest, both trimmed.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(first, rest)| (first, rest.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(body: &str) -> Vec<String> {
        scan(body, &["Perfbot[bot]".to_owned()]).0.into_iter().map(|line| line.text).collect()
    }

    #[test]
    fn a_line_speaks_to_the_bot_if_it_starts_so() {
        let body = "Thanks!\r\n/perf noise *Json*Read*\r\n  @perfbot: status <!-- why -->\n/PERF\thelp\n\
                    see /perf help\n/perfect\n@perfbot2 help\n@perfbot[bot] recheck";
        assert_eq!(lines(body), ["noise *Json*Read*", "status", "help", "recheck"]);
    }

    #[test]
    fn quotes_code_and_hidden_text_hold_no_commands() {
        for body in [
            "> /perf noise",
            "> she wrote\n/perf noise",
            "```\n/perf noise\n```",
            "~~~text\n/perf noise",
            "    /perf noise",
            "`/perf noise`",
            "try `this:\n/perf noise`",
            "<!--\n\n/perf noise\n\n-->",
            "text <!-- more\n/perf noise\n-->",
            "<pre>\n\n/perf noise\n</pre>",
        ] {
            assert_eq!(lines(body), [""; 0], "{body}");
        }
        assert_eq!(lines("> /perf noise\n\n/perf accept"), ["accept"]);
    }

    #[test]
    fn code_blocks_are_kept_unless_quoted() {
        let body = "> ```\n> old\n> ```\n\n/perf bench\n```cs title\r\nint a;\r\n\r\nint b;\r\n```";
        assert_eq!(scan(body, &[]).1.as_deref(), Some("int a;\n\nint b;\n"));
    }
}
