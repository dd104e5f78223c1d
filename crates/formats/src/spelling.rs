//! One spelling for each OS, architecture, harness, branch and commit.

use regex::regex;

/// Each OS with the words that give it away, the more particular first.
const SYSTEMS: [(&str, &[&str]); 6] = [
    ("android", &["android"]),
    ("ios", &["ios", "iphoneos"]),
    ("macos", &["macos", "macosx", "mac", "osx", "darwin"]),
    ("freebsd", &["freebsd"]),
    (
        "linux",
        &[
            "linux",
            "ubuntu",
            "debian",
            "fedora",
            "centos",
            "rhel",
            "alpine",
            "opensuse",
            "sles",
            "nixos",
            "manjaro",
            "gentoo",
            "almalinux",
            "azurelinux",
            "mariner",
            "raspbian",
            "amzn",
            "pop",
        ],
    ),
    ("windows", &["windows", "win", "mingw", "msys", "cygwin"]),
];

/// `linux`, `macos`, `windows` and so on, also from a description such as `Ubuntu 24.04 LTS`.
pub fn normalise_os(description: &str) -> String {
    let description = description.trim().to_lowercase().replace("os x", "osx");
    let mentions =
        |words: &[&str]| description.split(|c: char| !c.is_alphabetic()).any(|w| words.contains(&w));
    let known = SYSTEMS.iter().find(|(_, words)| mentions(words));
    known.map_or_else(|| description.clone(), |(name, _)| (*name).to_owned())
}

/// `x64`, `x86`, `arm64`, `arm`, or any other in lower case.
pub fn normalise_arch(arch: &str) -> String {
    let arch = arch.trim().to_lowercase();
    match arch.as_str() {
        "x86_64" | "x86-64" | "x86 64" | "amd64" | "intel64" | "64-bit" | "64bit" => "x64".to_owned(),
        "386" | "i386" | "i586" | "i686" | "ia32" | "32-bit" | "32bit" => "x86".to_owned(),
        "aarch64" | "armv8" | "arm64e" | "arm_8" => "arm64".to_owned(),
        "arm32" | "armv7" | "armv7l" | "armhf" => "arm".to_owned(),
        _ => arch,
    }
}

/// Also takes github-action-benchmark's names for its tools.
pub fn normalise_harness(harness: &str) -> String {
    let harness = harness.trim().to_lowercase();
    match harness.as_str() {
        "googlecpp" | "gbench" | "googlebenchmark" | "google benchmark" => "google-benchmark".to_owned(),
        "pytest" => "pytest-benchmark".to_owned(),
        "iai-callgrind" => "gungraun".to_owned(),
        _ => harness,
    }
}

pub fn normalise_branch(branch: &str) -> String {
    branch.trim().trim_start_matches("refs/heads/").to_owned()
}

pub fn normalise_commit(commit: &str) -> String {
    let commit = commit.trim();
    let is_hash = commit.len() >= 7 && commit.bytes().all(|digit| digit.is_ascii_hexdigit());
    if is_hash { commit.to_lowercase() } else { commit.to_owned() }
}

/// Whether a hosted CI service made this name up. Such a name can recur, but never for one machine.
pub fn is_hosted_runner(host: &str) -> bool {
    let hosted = regex!(r"(?i)^(fv-az\d|runnervm|pkrvm|mac-\d{10}|(sat|sjc|iad)\d+-\w+-|travis-job-)");
    hosted.is_match(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn systems_and_architectures_have_one_spelling() {
        for (written, os) in [
            ("Ubuntu 24.04 LTS", "linux"),
            ("Darwin 24.3.0", "macos"),
            ("Mac OS X 10.21", "macos"),
            ("Microsoft Windows NT 6.2", "windows"),
            ("win32", "windows"),
            ("Haiku", "haiku"),
        ] {
            assert_eq!(normalise_os(written), os);
        }
        assert_eq!(["aarch64", "Arm64", "AMD64"].map(normalise_arch), ["arm64", "arm64", "x64"]);
    }

    #[test]
    fn only_a_hosted_runner_is_known_by_its_name() {
        for host in ["fv-az1234-567", "runnervmf4ws1", "Mac-1712345678901.local"] {
            assert!(is_hosted_runner(host), "{host}");
        }
        for host in ["lab-1", "3f2a9c81d0b7", "ip-10-0-3-7", "Anas-MacBook-Pro.local"] {
            assert!(!is_hosted_runner(host), "{host}");
        }
    }
}
