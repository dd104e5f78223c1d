//! The fake's own subtle behaviour.

use jiff::SignedDuration;
use octocrab::Octocrab;
use serde_json::{Value, json};

use super::markdown::{backlinks, mentions};
use super::{ACTIONS_TOKEN, BOT, Commit, FakeGitHub, Fault, Pull, REPO, Role, TOKEN};

fn client(github: &FakeGitHub, token: &str) -> Octocrab {
    let builder = Octocrab::builder().base_uri(github.url()).unwrap();
    let http = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    builder.personal_token(token.to_owned()).build_with_reqwest(http.build().unwrap()).unwrap()
}

async fn get(github: &FakeGitHub, path: &str) -> Value {
    client(github, TOKEN).get(format!("/repos/{REPO}/{path}"), None::<&()>).await.unwrap()
}

#[tokio::test]
async fn octocrab_reads_issues_across_pages_under_a_prefix() {
    let github = FakeGitHub::start_enterprise();
    let bot = client(&github, TOKEN);
    let issues = bot.issues("acme", "widgets");
    issues.create_label("Perf", "ff0000", "").await.unwrap();
    issues.create("slow").labels(vec!["perf".to_owned()]).send().await.unwrap();
    github.maintainer().edit(1, json!({ "milestone": 3, "assignees": [BOT] }));
    github.person("ann").open_pull("fix", Pull::default());
    github.grant(BOT, Role::Read);
    issues.create("slower").labels(vec!["perf".to_owned()]).send().await.unwrap();

    let all = bot.all_pages(issues.list().per_page(2).send().await.unwrap()).await.unwrap();
    let seen: Vec<_> = all.iter().map(|i| (i.number, i.labels.len(), i.pull_request.is_some())).collect();
    assert_eq!(seen, [(3, 0, false), (2, 0, true), (1, 1, false)]);
    assert_eq!(github.issue(1).labels, ["Perf"]);
}

#[tokio::test]
async fn a_lost_reply_leaves_the_write_done() {
    let github = FakeGitHub::start();
    let number = github.maintainer().open_issue("slow", "");
    let bot = client(&github, ACTIONS_TOKEN);
    let issues = bot.issues("acme", "widgets");
    github.fail_next("POST", "/comments", Fault::Status(502));
    github.fail_next("POST", "/comments", Fault::LoseReply);
    assert!(issues.create_comment(number, "refused").await.is_err());
    assert!(issues.create_comment(number, "@ann @acme/team").await.is_err());
    issues.create_comment(number, "third").await.unwrap();

    assert_eq!(github.requests().iter().map(|request| request.status).collect::<Vec<_>>(), [502, 0, 201]);
    assert_eq!([github.next_comment(number), github.next_comment(number)], ["@ann @acme/team", "third"]);
    assert_eq!(github.issue(number).notified, ["ann"]);
    github.assert_all_read();
}

#[tokio::test]
async fn an_edit_brings_a_comment_back_and_ends_the_304s() {
    let github = FakeGitHub::start();
    github.set_time("2026-01-01T00:00:00Z".parse().unwrap());
    let ann = github.person("ann");
    let id = ann.comment(ann.open_issue("slow", ""), "old");
    github.advance(SignedDuration::from_secs(5));
    let (bot, path) = (client(&github, TOKEN), "issues/comments?since=2026-01-01T00:00:05Z");
    let url = format!("/repos/{REPO}/{path}");
    let first = bot._get(&url).await.unwrap();
    assert_eq!(first.headers()["date"], "Thu, 01 Jan 2026 00:00:05 GMT");
    let known = http::HeaderMap::from_iter([(http::header::IF_NONE_MATCH, first.headers()["etag"].clone())]);
    assert_eq!(bot._get_with_headers(&url, Some(known.clone())).await.unwrap().status(), 304);

    ann.edit_comment(id, "new");
    assert_eq!(bot._get_with_headers(&url, Some(known)).await.unwrap().status(), 200);
    assert_eq!(get(&github, path).await[0]["body"], "new");
}

#[tokio::test]
async fn a_transferred_issue_redirects_and_a_deleted_one_is_gone() {
    let github = FakeGitHub::start();
    let maintainer = github.maintainer();
    maintainer.comment(maintainer.open_issue("real", ""), "moves along");
    maintainer.transfer(1, "acme/source");
    maintainer.delete_issue(maintainer.open_issue("spam", ""));

    let bot = client(&github, TOKEN);
    let moved = bot._get(format!("/repos/{REPO}/issues/1")).await.unwrap();
    assert_eq!(moved.status(), 301);
    let issue: Value = bot.get(moved.headers()["location"].to_str().unwrap(), None::<&()>).await.unwrap();
    assert_eq!(issue["url"], format!("{}/repos/acme/source/issues/1", github.url()));
    assert_eq!(bot._get(format!("/repos/{REPO}/issues/1/comments")).await.unwrap().status(), 404);
    assert_eq!(bot._get(format!("/repos/{REPO}/issues/2")).await.unwrap().status(), 410);
}

#[tokio::test]
async fn compare_finds_the_merge_base_of_diverged_commits() {
    let github = FakeGitHub::start();
    for sha in ["a", "b", "c"] {
        github.push(Commit { sha: sha.into(), ..Commit::default() });
    }
    github.add_commit(Commit { sha: "x".into(), parents: vec!["b".into()], ..Commit::default() });
    let pull =
        github.person("ann").open_pull("fix", Pull { head: "x".into(), base: "c".into(), ..Pull::default() });

    let compared = get(&github, "compare/main...x").await;
    assert_eq!([&compared["status"], &compared["merge_base_commit"]["sha"]], ["diverged", "b"]);
    assert_eq!(get(&github, "commits/x/pulls").await[0]["number"], pull);
    assert_eq!(get(&github, "commits/b/pulls").await, json!([]));
    assert_eq!(client(&github, TOKEN).pulls("acme", "widgets").get(pull).await.unwrap().head.sha, "x");
}

#[test]
fn only_rendered_prose_mentions_and_links() {
    let body = "@Ann, \\@bob `@code #1` a@mail.org <!-- @hidden #2 --> @\u{200b}safe @org/team #3 o/r#4\n\n\
                ```\n@fenced #5\n```\n<details><summary>@raw <code>@quiet</code></summary>\n\n\
                [@text](https://github.com/o/r/pull/6) https://redirect.github.com/o/r/pull/7";
    assert_eq!(mentions(body), ["ann", "bob", "org/team", "raw"]);
    assert_eq!(Vec::from_iter(backlinks(body, REPO)), ["acme/widgets#3", "o/r#4", "o/r#6"]);
}
