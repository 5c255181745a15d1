//! Signing in to S3 in each of AWS's ways, against a mock.
//!
//! Each test runs in a child process with an empty environment. Every AWS endpoint points at the
//! mock and the EC2 metadata service is switched off, so no request can go anywhere else.

mod mock;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use steplake::{ExportOptions, Inputs, ReadOptions};
use tempfile::TempDir;

use self::mock::{MockAws, OBJECT_URL, Request, SECRET, credentials_json};
use crate::support::{Ran, command, finish};

/// A home folder and a mock of AWS.
struct Machine {
    home: TempDir,
    aws: MockAws,
}

impl Machine {
    fn with_config(config: &str) -> Machine {
        let machine = Machine {
            home: tempfile::tempdir().unwrap(),
            aws: MockAws::start(),
        };
        machine.write(".aws/config", config);
        machine
    }

    fn write(&self, path: &str, content: &str) -> PathBuf {
        let path = self.home.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn isolate(&self, command: &mut Command) {
        command
            .env_clear()
            .current_dir(self.home.path())
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.home.path())
            .env("AWS_EC2_METADATA_DISABLED", "true");
        for service in ["", "_S3", "_STS", "_SSO", "_SSO_OIDC"] {
            command.env(format!("AWS_ENDPOINT_URL{service}"), &self.aws.url);
        }
    }

    /// Queries the mock's object, and checks that no secret is printed.
    fn query(&self, variables: &[(&str, &str)]) -> Ran {
        let mut query = command(&[&"query", &"SELECT count(*) FROM node_stats", &OBJECT_URL]);
        self.isolate(&mut query);
        let ran = finish(query.envs(variables.iter().copied()));
        assert!(!format!("{ran:?}").contains(SECRET), "{ran:#?}");
        ran
    }

    /// The keys that requests to the bucket were signed with, each once for as long as it was used.
    fn signing_keys(&self) -> Vec<String> {
        let mut requests = self.aws.requests();
        requests.retain(Request::is_for_bucket);
        let mut keys: Vec<_> = requests.iter().map(|r| r.key_id().to_owned()).collect();
        keys.dedup();
        keys
    }

    /// Checks that the bucket got several requests, all with these temporary credentials.
    #[track_caller]
    fn assert_signed_with(&self, key_id: &str) {
        let mut requests = self.aws.requests();
        requests.retain(Request::is_for_bucket);
        assert!(requests.len() > 1);
        for request in requests {
            assert_eq!(request.key_id(), key_id);
            let token = request.header("x-amz-security-token");
            assert_eq!(token, format!("{key_id}{SECRET}"));
        }
    }

    /// The one request that asked for credentials.
    #[track_caller]
    fn only_sign_in(&self) -> Request {
        let mut requests = self.aws.requests();
        requests.retain(|request| !request.is_for_bucket());
        assert_eq!(requests.len(), 1, "{requests:#?}");
        requests.remove(0)
    }
}

fn keys(profile: &str, key_id: &str) -> String {
    format!("[{profile}]\naws_access_key_id = {key_id}\naws_secret_access_key = {SECRET}\n")
}

#[test]
#[cfg(unix)]
fn a_credential_process_is_run_once() {
    let machine = Machine::with_config("[default]\ncredential_process = sh keys.sh\n");
    machine.write("keys.sh", "echo ran >> runs; cat keys.json");
    machine.write("keys.json", &credentials_json("PROCESSKEY", "SessionToken"));
    // AWS's loader would panic on this retry mode, which the AWS command accepts.
    machine.query(&[("AWS_RETRY_MODE", "legacy")]).exits(0);
    machine.assert_signed_with("PROCESSKEY");
    let runs = fs::read_to_string(machine.home.path().join("runs"));
    assert_eq!(runs.unwrap(), "ran\n");
}

#[test]
#[cfg(unix)]
fn a_credential_process_that_fails_is_named_and_not_quoted() {
    let machine = Machine::with_config("[default]\ncredential_process = sh keys.sh\n");
    let unusable = credentials_json("TWO WORDS", "SessionToken");
    for script in [
        format!("echo {SECRET} >&2; exit 1"),
        format!("echo {SECRET}"),
        format!("echo '{unusable}'"),
    ] {
        machine.write("keys.sh", &script);
        let ran = machine.query(&[]).exits(1);
        ran.says("no credentials could be fetched")
            .says("Check the `credential_process` of AWS profile `default`");
    }
    assert!(machine.aws.requests().is_empty());
}

fn machine_with_role(role: &str, source_profile: &str) -> Machine {
    let machine = Machine::with_config(&format!(
        "[profile work]\nrole_arn = arn:aws:iam::1:role/{role}\nsource_profile = {source_profile}\n"
    ));
    machine.write(".aws/credentials", &keys("base", "BASEKEY"));
    machine
}

#[test]
fn a_role_is_assumed_with_the_keys_of_its_source_profile() {
    let machine = machine_with_role("reader", "base");
    machine.query(&[("AWS_DEFAULT_PROFILE", "work")]).exits(0);
    machine.assert_signed_with("ROLEKEY");
    let sign_in = machine.only_sign_in();
    assert_eq!(sign_in.key_id(), "BASEKEY");
    assert!(sign_in.body.contains("role%2Freader"));
}

#[test]
fn a_role_that_cannot_be_assumed_is_not_replaced_by_another_identity() {
    for (role, source_profile, cause) in [
        (
            "forbidden",
            "base",
            "STS refuses the role with AccessDenied",
        ),
        ("reader", "typo", "profile `typo` was not defined"),
    ] {
        let machine = machine_with_role(role, source_profile);
        let container = format!("{}/container", machine.aws.url);
        let ran = machine.query(&[
            ("AWS_PROFILE", "work"),
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &container),
        ]);
        ran.exits(1)
            .says(cause)
            .says("Check the `role_arn` of AWS profile `work`");
        assert!(machine.signing_keys().is_empty());
    }
}

#[test]
fn a_web_identity_comes_before_the_keys_of_a_profile() {
    let machine = Machine::with_config("");
    machine.write(".aws/credentials", &keys("default", "BASEKEY"));
    let variables = [
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "token"),
        ("AWS_ROLE_ARN", "arn:aws:iam::1:role/pod"),
        ("AWS_ROLE_SESSION_NAME", "job"),
    ];
    let ran = machine.query(&variables).exits(1);
    ran.says("the token's file cannot be read")
        .says("Check the role in AWS_ROLE_ARN");

    machine.write("token", SECRET);
    machine.query(&variables).exits(0);
    machine.assert_signed_with("ROLEKEY");
    let body = machine.only_sign_in().body;
    assert!(body.contains(&format!("WebIdentityToken={SECRET}")));
    assert!(body.contains("role%2Fpod") && body.contains("RoleSessionName=job"));
}

#[test]
fn single_sign_on_uses_the_token_that_the_aws_command_left() {
    let machine = Machine::with_config(
        "[default]\nsso_session = work\nsso_account_id = 123\nsso_role_name = Reader\n\
         [sso-session work]\nsso_region = eu-west-1\nsso_start_url = http://127.0.0.1/start\n",
    );
    let log_in_until = |year: u32| {
        // The file's name is the SHA-1 of the session's name.
        machine.write(
            ".aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json",
            &format!(r#"{{"accessToken": "{SECRET}", "expiresAt": "{year}-01-01T00:00:00Z"}}"#),
        );
    };
    machine.query(&[]).exits(1).says("`aws sso login`");

    log_in_until(2000);
    let ran = machine.query(&[]).exits(1);
    ran.says("the sign-in has expired").says("`aws sso login`");

    log_in_until(2100);
    machine.query(&[]).exits(0);
    machine.assert_signed_with("SSOKEY");
    let sign_in = machine.only_sign_in();
    assert_eq!(sign_in.header("x-amz-sso_bearer_token"), SECRET);
    assert!(sign_in.path.contains("role_name=Reader") && sign_in.path.contains("account_id=123"));
}

#[test]
fn a_container_presents_its_token_from_a_variable_or_a_file() {
    for token in [
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN", SECRET),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "token"),
    ] {
        let machine = Machine::with_config("[default]\nregion = eu-west-1\n");
        machine.write("token", SECRET);
        let uri = format!("{}/container", machine.aws.url);
        let ran = machine.query(&[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &uri), token]);
        ran.exits(0);
        machine.assert_signed_with("CONTAINERKEY");
        assert_eq!(machine.only_sign_in().header("authorization"), SECRET);
    }
}

#[test]
fn a_container_that_is_refused_does_not_show_the_answer() {
    let machine = Machine::with_config("");
    let uri = format!("{}/other", machine.aws.url);
    let ran = machine.query(&[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &uri)]);
    ran.exits(1).says("Check the container's role");
}

/// The library reads the process's environment, which only a parent can set safely. So this test
/// runs itself again as a child.
#[test]
fn each_call_in_one_process_uses_the_credentials_of_its_time() {
    const CHILD_MARK: &str = "STEPLAKE_TEST_IS_CHILD";
    if std::env::var_os(CHILD_MARK).is_some() {
        return change_credentials_between_calls();
    }
    let machine = Machine::with_config("");
    let mut child = Command::new(std::env::current_exe().unwrap());
    machine.isolate(&mut child);
    child.env(CHILD_MARK, "1").args([
        "--exact",
        "credentials::each_call_in_one_process_uses_the_credentials_of_its_time",
    ]);
    finish(&mut child).exits(0);
    let expected = ["FIRST", "SECOND", "FIRST", "THIRD"];
    assert_eq!(machine.signing_keys(), expected);
}

fn change_credentials_between_calls() {
    let use_key = |key_id| fs::write(".aws/credentials", keys("default", key_id)).unwrap();
    let open = || Inputs::open([Path::new(OBJECT_URL)], &ReadOptions::default()).unwrap();

    use_key("FIRST");
    let first = open();
    use_key("SECOND");
    let second = open();
    assert!(!second.read(|_, _| {}).unwrap().is_damaged());

    // Inputs keep their own connection, whatever becomes of the others.
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(async move { drop(second) });
    // The first reading uses the bytes that opening fetched, and only the second makes a request.
    for _ in 0..2 {
        assert!(!first.read(|_, _| {}).unwrap().is_damaged());
    }

    use_key("THIRD");
    let refused = first.export("s3://logs/lake", &ExportOptions::default());
    let message = refused.unwrap_err().to_string();
    assert!(message.contains("access is denied"), "{message}");
}
