use std::process::{Child, Command, Stdio};

use object_store::ObjectStore;
use object_store::aws::AmazonS3Builder;

use super::web::Web;
use super::*;
use crate::support::project::eventually;

const KEYS: [(&str, &str); 2] =
    [("AWS_ACCESS_KEY_ID", "perfsheriff"), ("AWS_SECRET_ACCESS_KEY", "not-a-secret")];

struct Minio(Child);

impl Drop for Minio {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// A bucket `perf` of that cloud on loopback, whose listing has `keys` below `nightly/`.
fn mock(scheme: &str, keys: &[&str], options: &str) -> (Web, Sheriff) {
    let web = Web::start();
    let entry = |key: &&str| match scheme {
        "az" => format!(
            "<Blob><Name>nightly/{key}</Name><Properties><Last-Modified>Sat, 01 Mar 2025 00:00:00 GMT\
             </Last-Modified><Content-Length>1</Content-Length><Content-Type>text/plain</Content-Type>\
             </Properties></Blob>"
        ),
        _ => format!(
            "<Contents><Key>nightly/{key}</Key><Size>1</Size>\
             <LastModified>2025-03-01T00:00:00Z</LastModified></Contents>"
        ),
    };
    let entries: String = keys.iter().map(entry).collect();
    let (listing, address) = match scheme {
        "az" => (format!("<Blobs>{entries}</Blobs>"), "account_name = 'acme', endpoint"),
        "gs" => (entries, "base_url"),
        _ => (entries, "endpoint"),
    };
    web.put("/perf", format!("<Result>{listing}</Result>"));
    let options = format!("{{ {address} = '{}', allow_http = true{options} }}", web.url);
    let source =
        format!("[[sources]]\nkind = 'bucket'\nurl = '{scheme}://perf/nightly'\noptions = {options}");
    (web, Sheriff::with_config(&source))
}

#[test]
fn an_odd_key_costs_no_other_and_one_with_two_slashes_is_read() {
    let keys =
        ["/a.json", "b//c.json", "b/c.json", "d//", "e/../f.json", "g&#x9;.json", "h&#x0;.png", "z.json"];
    for (scheme, credential) in [
        ("s3", ", access_key_id = 'id', secret_access_key = 'key'"),
        ("az", ", token = 'token'"),
        ("gs", ", bearer_token = 'token'"),
    ] {
        let (web, sheriff) = mock(scheme, &keys, credential);
        for (number, key) in ["/a.json", "b//c.json", "b/c.json", "z.json"].into_iter().enumerate() {
            let key = format!("nightly/{key}");
            let key = if scheme == "gs" { key.replace('/', "%2F").replace('.', "%2E") } else { key };
            web.put(&format!("/perf/{key}"), summary(number));
        }
        let said = run_once(&sheriff, &[]).stderr;
        assert!(said.contains("Read 4 files with 4 new runs"), "{said}");
        assert!(said.contains("nightly/e/../f.json: its key") && said.contains("g?.json: its key"), "{said}");
        assert!(!run_once(&sheriff, &[]).stderr.contains("its key"));
    }
}

#[test]
fn a_credential_signs_the_requests_of_its_cloud() {
    let principal =
        [("AZURE_CLIENT_ID", "app"), ("AZURE_CLIENT_SECRET", "not-a-secret"), ("AZURE_TENANT_ID", "acme")];
    for (scheme, variables, options, signature) in [
        ("gs", &[("GOOGLE_BEARER_TOKEN", "of-google\n")][..], "", "Bearer of-google"),
        ("gs", &[], ", bearer_token = 'of-config'", "Bearer of-config"),
        ("az", &[("AZURE_STORAGE_TOKEN", "of-azure")], "", "Bearer of-azure"),
        ("az", &[("AZURE_STORAGE_KEY", "a2V5")], "", "SharedKey acme:"),
        ("az", &principal, "", "Bearer of-principal"),
        ("s3", &KEYS, "", "AWS4-HMAC-SHA256 Credential=perfsheriff/"),
    ] {
        let (web, sheriff) = mock(scheme, &[], options);
        web.put("/acme/oauth2/v2.0/token", r#"{"access_token": "of-principal", "expires_in": 3600}"#);
        let done = run_once(&sheriff, &[variables, &[("AZURE_AUTHORITY_HOST", &web.url)]].concat());
        assert_eq!(done.code, 0, "{}", done.stderr);
        let sent = web.visits().pop().unwrap().authorization.unwrap_or_default();
        assert!(sent.starts_with(signature), "{sent} for {signature}");
    }
}

#[tokio::test]
#[ignore = "needs `minio` on the PATH"]
async fn a_real_s3_server_gives_what_is_new_or_changed() {
    let address = format!("127.0.0.1:{}", crate::support::binary::free_port());
    let options = format!("options = {{ endpoint = 'http://{address}', allow_http = true }}");
    let sheriff =
        Sheriff::with_config(&format!("[[sources]]\nkind = 'bucket'\nurl = 's3://perf/nightly'\n{options}"));
    fs::create_dir_all(sheriff.path("minio/perf")).unwrap();
    let mut server = Command::new("minio");
    server
        .args(["server", "--address", &address, "--certs-dir", "certs", "minio"])
        .current_dir(sheriff.folder());
    server.envs([("MINIO_ROOT_USER", KEYS[0].1), ("MINIO_ROOT_PASSWORD", KEYS[1].1)]);
    server.envs([("MINIO_BROWSER", "off"), ("MINIO_UPDATE", "off")]).stdout(Stdio::null());
    let _server = Minio(server.spawn().expect("minio is installed"));
    eventually("minio listens", || std::net::TcpStream::connect(&address).is_ok());
    let bucket = AmazonS3Builder::new().with_endpoint(format!("http://{address}")).with_allow_http(true);
    let bucket =
        bucket.with_bucket_name("perf").with_access_key_id(KEYS[0].1).with_secret_access_key(KEYS[1].1);
    let bucket = bucket.build().unwrap();
    let put = async |path: &str, text: String| {
        bucket.put_opts(&path.into(), text.into(), Default::default()).await.unwrap()
    };

    // A page of a listing holds 1,000.
    for number in 0..1000 {
        put(&format!("nightly/a/{number}.png"), String::new()).await;
    }
    put("nightly/lab 1/0.json", summary(0)).await;
    put("nightly/z.json", summary(1)).await;
    put("nightly-old/2.json", summary(2)).await;
    let tick = |variables: &[(&str, &str)], said: &str| {
        let done = run_once(&sheriff, variables);
        assert!(done.stderr.contains(said), "{}", done.stderr);
    };
    tick(&[KEYS[0], (KEYS[1].0, "another-key")], "403");
    tick(&KEYS, "Read 2 files with 2 new runs");
    tick(&KEYS, "Read 0 files");
    put("nightly/z.json", summary(3)).await;
    tick(&KEYS, "Read 1 file with 1 new run");
}
