//! Comments on issues and pull requests, and reactions to them.

use itertools::Itertools;

use super::Call;
use crate::support::github::json::reaction;
use crate::support::github::state::{Comment, Reaction, Role};
use crate::support::github::wire::{Answer, Reply, number, required};

const LONGEST_BODY: usize = 65_536;
const REACTIONS: [&str; 8] = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"];

/// The issue's number and the comment's index in it.
type Place = (u64, usize);

pub fn route(call: &mut Call, method: &str, path: &[&str]) -> Option<Answer> {
    Some(match (method, path) {
        (_, ["issues", "comments"] | ["issues", .., "reactions"]) if call.site.emulator_gaps => {
            Err(Reply::not_found())
        }
        ("GET", ["issues", "comments"]) => list_all(call),
        (_, ["issues", "comments", id, rest @ ..]) => one(call, method, id, rest),
        ("GET", ["issues", n, "comments"]) => list(call, n),
        ("POST", ["issues", n, "comments"]) => create(call, n),
        _ => return None,
    })
}

fn one(call: &mut Call, method: &str, id: &str, rest: &[&str]) -> Answer {
    let place = call.repo.find_comment(number(id)?).ok_or_else(Reply::not_found)?;
    match (method, rest) {
        ("GET", []) => show(call, place, 200),
        ("PATCH", []) => update(call, place),
        ("DELETE", []) => {
            call.require_author_or(&comment(call, place).user, Role::Write)?;
            call.issue_mut(place.0).comments.remove(place.1);
            Ok(Reply::empty(204))
        }
        ("GET", ["reactions"]) => call.list(&comment(call, place).reactions, reaction),
        ("POST", ["reactions"]) => react(call, place),
        _ => Err(Reply::not_found()),
    }
}

fn comment<'a>(call: &'a Call, (number, index): Place) -> &'a Comment {
    &call.repo.issues[&number].comments[index]
}

fn show(call: &Call, place: Place, status: u16) -> Answer {
    Ok(Reply::json(status, call.comment_json(&call.repo.issues[&place.0], comment(call, place))))
}

fn list_all(call: &Call) -> Answer {
    let (since, sort) = (call.request.since()?, call.request.param("sort"));
    let all = call
        .repo
        .issues
        .values()
        .flat_map(|issue| issue.comments.iter().map(move |comment| (issue, comment)));
    let mut found = all.filter(|(_, comment)| comment.updated_at >= since).collect_vec();
    found.sort_by_key(|(_, comment)| {
        (sort.map(|sort| if sort == "updated" { comment.updated_at } else { comment.created_at }), comment.id)
    });
    if sort.is_some() && call.request.param("direction") != Some("asc") {
        found.reverse();
    }
    call.list(&found, |(issue, comment)| call.comment_json(issue, comment))
}

fn list(call: &Call, segment: &str) -> Answer {
    let (issue, since) = (call.issue(segment)?, call.request.since()?);
    let found = issue.comments.iter().filter(|comment| comment.updated_at >= since).collect_vec();
    call.list(&found, |comment| call.comment_json(issue, comment))
}

fn create(call: &mut Call, segment: &str) -> Answer {
    let issue = call.issue(segment)?;
    let (number, index, now) = (issue.number, issue.comments.len(), call.site.now);
    // An App is no collaborator, whatever its permissions.
    if issue.locked && (call.role() < Role::Write || call.caller.login.ends_with("[bot]")) {
        return Err(Reply::error(403, "Unable to create comment because issue is locked."));
    }
    if index >= 2500 {
        return Err(Reply::error(403, "Commenting is disabled on issues with more than 2500 comments"));
    }
    let body = required(&call.request.body, "body", LONGEST_BODY)?;
    let comment = Comment {
        id: call.site.next_id(),
        user: Some(call.caller.login.clone()),
        body: body.into(),
        created_at: now,
        updated_at: now,
        reactions: Vec::new(),
        unread: call.is_bot(),
    };
    let issue = call.issue_mut(number);
    issue.comments.push(comment);
    issue.updated_at = now;
    call.announce(number, "", body);
    show(call, (number, index), 201)
}

fn update(call: &mut Call, place: Place) -> Answer {
    call.require_author_or(&comment(call, place).user, Role::Write)?;
    let (body, now) = (required(&call.request.body, "body", LONGEST_BODY)?, call.site.now);
    let comment = &mut call.issue_mut(place.0).comments[place.1];
    let old = std::mem::replace(&mut comment.body, body.into());
    comment.updated_at = now;
    call.announce(place.0, &old, body);
    show(call, place, 200)
}

fn react(call: &mut Call, place: Place) -> Answer {
    if call.repo.issues[&place.0].locked {
        return Err(Reply::error(403, "Issue is locked."));
    }
    let content = call.request.body["content"].as_str().filter(|content| REACTIONS.contains(content));
    let content =
        content.ok_or_else(|| Reply::invalid("content", "invalid", "content is not in the list"))?;
    let user = call.caller.login.clone();
    let new = Reaction { id: call.site.next_id(), user, content: content.into(), created_at: call.site.now };
    let reactions = &mut call.issue_mut(place.0).comments[place.1].reactions;
    if let Some(old) = reactions.iter().find(|old| old.user == new.user && old.content == content) {
        return Ok(Reply::json(200, reaction(old)));
    }
    let reply = Reply::json(201, reaction(&new));
    reactions.push(new);
    Ok(reply)
}
