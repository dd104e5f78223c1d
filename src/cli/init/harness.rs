//! Tells a repository's benchmark harness from its files.

use std::path::Path;

use perfsheriff_core::text;
use wildmatch::WildMatch;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Harness {
    pub name: &'static str,
    /// Patterns of file names, one of which holds `marker`.
    files: &'static [&'static str],
    marker: &'static str,
    /// Shell lines, in which `{}` is the folder of that file.
    run: &'static str,
    result: &'static str,
}

const fn cargo(name: &'static str, marker: &'static str) -> Harness {
    // Cargo names its targets, and reports a crash, on standard error.
    let run = "cargo bench --manifest-path {}/Cargo.toml --no-fail-fast 2>&1 | tee bench.txt";
    Harness { name, files: &["Cargo.toml"], marker, run, result: "bench.txt" }
}

/// The surest markers come first.
const HARNESSES: [Harness; 12] = [
    Harness {
        name: "asv",
        files: &["asv.conf.json"],
        marker: "",
        run: "pip install asv virtualenv\nasv machine --yes --machine ci\n\
              (cd {} && asv run --machine ci --record-samples 'HEAD^!')",
        result: "{}/.asv/results",
    },
    Harness {
        name: "BenchmarkDotNet",
        files: &["*.csproj", "*.fsproj"],
        marker: "BenchmarkDotNet",
        run: "dotnet run -c Release --project {} -- --filter '*' --exporters json --memory",
        result: "BenchmarkDotNet.Artifacts/results",
    },
    cargo("criterion", "criterion"),
    cargo("divan", "divan"),
    cargo("Gungraun", "gungraun"),
    cargo("iai-callgrind", "iai-callgrind"),
    Harness {
        name: "Go",
        files: &["*_test.go"],
        marker: "func Benchmark",
        run: "go test -run '^$' -bench . -benchmem -count 6 ./... 2>&1 | tee bench.txt",
        result: "bench.txt",
    },
    Harness {
        name: "JMH with Maven",
        files: &["pom.xml"],
        marker: "jmh-core",
        run: "mvn --batch-mode package -DskipTests\njava -jar {}/target/benchmarks.jar -rf json -rff bench.json",
        result: "bench.json",
    },
    Harness {
        name: "JMH with Gradle",
        files: &["build.gradle", "build.gradle.kts"],
        marker: "jmh",
        run: "./gradlew jmhJar\njava -jar {}/build/libs/*-jmh.jar -rf json -rff bench.json",
        result: "bench.json",
    },
    Harness {
        name: "pytest-benchmark",
        files: &["pyproject.toml", "requirements*.txt", "setup.py", "setup.cfg", "tox.ini"],
        marker: "pytest-benchmark",
        run: "pip install . pytest-benchmark\npython -m pytest --benchmark-only --benchmark-json bench.json",
        result: "bench.json",
    },
    Harness {
        name: "Google Benchmark",
        files: &["CMakeLists.txt"],
        marker: "benchmark::benchmark",
        run: "cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build\n\
              ./build/{}/bench --benchmark_repetitions=5 --benchmark_out=bench.json",
        result: "bench.json",
    },
    Harness {
        name: "libtest",
        files: &["*.rs"],
        marker: "#[bench]",
        run: "rustup toolchain install nightly\ncargo +nightly bench --no-fail-fast 2>&1 | tee bench.txt",
        result: "bench.txt",
    },
];

/// How a workflow gets results.
pub struct BenchmarkStep {
    pub harness: Option<&'static str>,
    pub run: String,
    pub result: String,
}

/// The step for the first harness in `paths`, which are below `root` and have `/` between their parts.
pub fn benchmark_step(root: &Path, paths: &[String]) -> BenchmarkStep {
    let found = HARNESSES.iter().find_map(|harness| {
        let patterns: Vec<WildMatch> = harness.files.iter().map(|pattern| WildMatch::new(pattern)).collect();
        let mut files = paths.iter().map(|path| (path, path.rsplit_once('/').unwrap_or((".", path))));
        let (_, (folder, _)) = files.find(|(path, (_, name))| {
            patterns.iter().any(|pattern| pattern.matches(name))
                && read(&root.join(path)).is_some_and(|text| text.contains(harness.marker))
        })?;
        // A workflow would evaluate `${{ }}` even within quotes.
        let folder =
            shlex::try_quote(folder).ok().filter(|folder| !folder.contains(['\n', '$', '#', ':']))?;
        let fill = |text: &str| text.replace("{}", &folder).replace(" --manifest-path ./Cargo.toml", "");
        let (run, result) = (fill(harness.run), fill(harness.result));
        Some(BenchmarkStep { harness: Some(harness.name), run, result })
    });
    found.unwrap_or_else(|| BenchmarkStep {
        harness: None,
        run: "hyperfine --warmup 3 --export-json bench.json 'YOUR COMMAND'".to_owned(),
        result: "bench.json".to_owned(),
    })
}

pub fn read(path: &Path) -> Option<String> {
    let is_small = path.metadata().ok()?.len() <= MAX_FILE_BYTES;
    Some(text::decode(&is_small.then(|| std::fs::read(path).ok())??).into_owned())
}
