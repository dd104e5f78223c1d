//! The report and GitHub Pages: who gets to see it, and that it is built.

use crate::support::binary::output;
use crate::support::github::Fault;
use crate::support::project::Project;
use crate::support::sheriff::Sheriff;

/// A bot with a regression to file, whose pushes to GitHub arrive in a local repository.
struct Publisher {
    project: Project,
    sheriff: Sheriff,
}

impl Publisher {
    fn new(github: &str, report: &str) -> Self {
        let config = format!("{github}\n[report]\nbranch = 'gh-pages'\ninterval = '0s'\n{report}");
        Self { project: Project::new(), sheriff: Sheriff::about_to_file(&config) }
    }

    /// Ticks, and returns the log.
    fn tick(&self) -> String {
        let mut command = self.sheriff.command(&["run", "--once"]);
        let remotes = ["https://github.example/acme/widgets.git", "git@github.example:acme/site.git"];
        for (place, remote) in remotes.into_iter().enumerate() {
            let key = format!("url.{}.insteadOf", self.project.repository().display());
            command
                .env(format!("GIT_CONFIG_KEY_{place}"), key)
                .env(format!("GIT_CONFIG_VALUE_{place}"), remote);
        }
        output(command.env("GIT_CONFIG_COUNT", "2").env("GIT_ALLOW_PROTOCOL", "file")).stderr
    }

    fn has_pushed(&self) -> bool {
        !self.project.git(&["branch", "--list", "gh-pages"]).is_empty()
    }

    fn builds(&self) -> usize {
        let requests = self.sheriff.github.requests();
        requests.iter().filter(|it| it.path.ends_with("/pages/builds") && it.status == 201).count()
    }
}

#[test]
fn nothing_of_a_private_repository_is_pushed_to_where_it_could_be_public() {
    let elsewhere = "remote = 'git@github.example:acme/site.git'";
    for (github, report, private, has_site, cause) in [
        ("", "", "acme/widgets", true, "the Pages site of acme/widgets is public"),
        ("", "", "acme/widgets", false, "not known to have a private Pages site"),
        ("", elsewhere, "acme/widgets", false, "acme/site is public"),
        ("", "remote = 'results'", "acme/widgets", false, "who can read `report.remote`"),
        ("source_repo = 'acme/code'", "", "acme/code", true, "acme/widgets is public"),
    ] {
        let publisher = Publisher::new(github, report);
        let github = &publisher.sheriff.github;
        github.repo("acme/site");
        github.repo(private).with_repo(|repo| repo.private = true);
        if has_site {
            github.serve_pages("gh-pages", true);
        }
        let log = publisher.tick();
        assert!(log.contains(cause) && !publisher.has_pushed(), "{log}");
        assert!(github.issue(1).body.contains("```mermaid"));
    }
}

#[test]
fn a_private_site_or_the_operators_word_lets_it_through() {
    for (report, public) in [("", false), ("allow_public = true", true)] {
        let publisher = Publisher::new("", report);
        publisher.sheriff.github.with_repo(|repo| repo.private = true);
        publisher.sheriff.github.serve_pages("gh-pages", public);
        let log = publisher.tick();
        assert!(publisher.has_pushed() && publisher.builds() == 1, "{log}");
    }
}

#[test]
fn a_build_is_asked_for_until_github_takes_it_and_only_after_a_change() {
    let publisher = Publisher::new("", "");
    publisher.sheriff.github.serve_pages("gh-pages", true);
    publisher.sheriff.github.fail_next("POST", "/pages/builds", Fault::Status(502));
    for builds in [0, 1, 1] {
        let log = publisher.tick();
        assert_eq!(publisher.builds(), builds, "{log}");
    }
}
