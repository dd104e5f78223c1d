//! The part of an issue's body that the bot owns. Whatever stands outside it is kept.

use std::ops::Range;

use super::marker::{ISSUE_PREFIX, IssueMarker};

const END: &str = "<!-- perfsheriff:end -->";
/// The longest body, which is under GitHub's limit whether that counts bytes or characters.
pub const MAX_BYTES: usize = 65_000;
const NO_ROOM: &str = "The notes around this report leave no room for it. Move some to a comment.";

/// The first marker that starts a line. One that is quoted does not.
pub fn marker_in(body: &str) -> Option<IssueMarker> {
    IssueMarker::from_line(&body[opening(body)?])
}

/// What stands between the markers.
pub(super) fn text_in(body: &str) -> Option<String> {
    Some(unix_lines(body[opening(body)?.end..region(body)?.end - END.len()].trim()))
}

/// Whether both markers are there, and in order.
pub fn is_intact(body: &str) -> bool {
    region(body).is_some() && marker_in(body).is_some()
}

pub(super) fn has_outside_text(body: &str) -> bool {
    region(body).is_none_or(|region| body[region].len() < body.trim().len())
}

/// `body` with the bot's region set to `text`, or `None` if people's notes leave no room even for
/// the markers.
///
/// Where a marker was lost, `written`, the text that the bot last put there, shows what is the
/// bot's. If that was edited too, it all counts as people's text.
pub fn replace(body: &str, marker: &IssueMarker, text: &str, written: Option<&str>) -> Option<String> {
    let body = unix_lines(body);
    let (before, after) = match region(&body) {
        Some(region) => (body[..region.start].to_owned(), body[region.end..].to_owned()),
        None => {
            let kept = body.split_inclusive('\n').filter(|line| !line.starts_with(ISSUE_PREFIX));
            let kept = kept.collect::<String>().replace(END, "");
            let found =
                written.map(str::trim).filter(|old| !old.is_empty()).and_then(|old| kept.split_once(old));
            let (before, after) = found.unwrap_or((&kept, ""));
            let paragraph =
                |text: &str, wrapped: String| if text.is_empty() { String::new() } else { wrapped };
            let (before, after) = (before.trim(), after.trim());
            (paragraph(before, format!("{before}\n\n")), paragraph(after, format!("\n\n{after}")))
        }
    };
    let with = |text: &str| format!("{before}{}\n{}\n\n{END}{after}", marker.to_line(), text.trim());
    // GitHub's limit is in characters, which people's notes may have filled further than the bot would.
    [text, NO_ROOM].map(with).into_iter().find(|body| body.chars().count() <= MAX_BYTES)
}

/// Turns CRLF, which editing in a browser leaves, into LF.
pub fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n")
}

fn opening(body: &str) -> Option<Range<usize>> {
    let starts_line = |&(at, _): &(usize, &str)| at == 0 || body[..at].ends_with('\n');
    let (start, _) = body.match_indices(ISSUE_PREFIX).find(starts_line)?;
    Some(start..body[start..].find('\n').map_or(body.len(), |length| start + length))
}

fn region(body: &str) -> Option<Range<usize>> {
    let opening = opening(body)?;
    Some(opening.start..opening.end + body[opening.end..].find(END)? + END.len())
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::model::{Claim, Direction};
    use crate::ticket::{IncidentSubject, Subject};

    fn marker() -> IssueMarker {
        let subject = Subject::Incident(IncidentSubject {
            direction: Direction::Regression,
            claim: Claim::of(&[]),
            filed_at: Timestamp::UNIX_EPOCH,
            merged_into: None,
            settled: false,
            culprits: Vec::new(),
            withdrawn: None,
            worst: None,
            judged: None,
            phases: Default::default(),
        });
        let title = "--> @octocat".to_owned();
        IssueMarker {
            id: crate::model::TicketId("a".into()),
            title,
            labels: vec![],
            closed: None,
            facts: String::new(),
            subject,
            imports: Default::default(),
        }
    }

    fn fresh(text: &str) -> String {
        replace("", &marker(), text, None).unwrap()
    }

    #[test]
    fn a_marker_comes_back_and_hides_what_it_holds() {
        let body = fresh("report");
        assert_eq!(marker_in(&body), Some(marker()));
        assert!(!body.contains('@') && body.matches("-->").count() == 2);
        assert_eq!(text_in(&body).as_deref(), Some("report"));
        assert!(is_intact(&body) && !has_outside_text(&body));
        assert_eq!(marker_in(&format!("> {body}")), None);
    }

    #[test]
    fn text_around_the_region_is_kept() {
        let edited = format!("above\n\n{}\nbelow", fresh("old")).replace('\n', "\r\n");
        assert!(has_outside_text(&edited));
        let expected = format!("above\n\n{}\nbelow", fresh("new"));
        assert_eq!(replace(&edited, &marker(), "new", Some("old")), Some(expected));
    }

    #[test]
    fn a_lost_marker_is_repaired() {
        let body = format!("above\n\n{}\n\nbelow", fresh("old"));
        let without_opening = body.replace(&marker().to_line(), "");
        for damaged in [body.replace(END, ""), without_opening.replace(END, ""), without_opening] {
            assert!(!is_intact(&damaged));
            let expected = format!("above\n\n{}\n\nbelow", fresh("new"));
            assert_eq!(replace(&damaged, &marker(), "new", Some("old")), Some(expected));
        }
    }

    #[test]
    fn a_body_that_a_person_rewrote_is_kept_whole() {
        assert_eq!(replace("mine", &marker(), "new", Some("old")), Some(format!("mine\n\n{}", fresh("new"))));
    }

    #[test]
    fn long_notes_push_the_report_out_and_never_the_other_way() {
        let notes = "n".repeat(60_000);
        let body = replace(&notes, &marker(), &"r".repeat(10_000), None).unwrap();
        assert_eq!(body, format!("{notes}\n\n{}", fresh(NO_ROOM)));
        assert_eq!(replace(&"n".repeat(MAX_BYTES), &marker(), "r", None), None);
    }
}
