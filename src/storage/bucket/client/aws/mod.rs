//! S3's settings, from the `AWS_*` variables and, under them, from a profile in `~/.aws`.
//!
//! AWS's own `aws-config` parses the profiles and fetches the credentials, and `object_store` makes
//! the requests to the bucket. The parts of `aws-config` are used one by one, because its
//! `ConfigLoader` would ask the EC2 metadata service for a region, and panics on retry settings
//! that it does not know. Source: aws-config 1.15, src/default_provider/region.rs and
//! retry_config.rs.

mod answers;
mod credentials;
mod profile;
mod sign_in;

use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};

use self::profile::Profile;
use self::sign_in::SignIn;
use super::RawStore;
use super::explain::ConnectionNames;
use super::settings::{self, Variables, check_endpoint};

const DEFAULT_REGION: &str = "us-east-1";

/// The variables that name another server than Amazon's, strongest first. The last one is
/// `object_store`'s own.
const ENDPOINT_VARIABLES: [&str; 3] = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];

pub(super) fn connect(bucket: &str, variables: &Variables) -> Result<RawStore, String> {
    let S3Settings {
        sign_in,
        endpoint,
        region,
    } = S3Settings::resolve(variables)?;
    let is_http = endpoint
        .as_ref()
        .is_some_and(|url| url.starts_with("http://"));
    let max_attempts = variables
        .get("AWS_MAX_ATTEMPTS")
        .and_then(|attempts| attempts.parse().ok());

    let mut builder = AmazonS3Builder::new()
        .with_client_options(settings::client_options().with_allow_http(is_http))
        .with_retry(settings::retries(max_attempts))
        // Objects are removed one at a time, and not every server has the bulk call.
        .with_disable_bulk_delete(true);
    for (key, value) in variables.store_options("AWS_") {
        builder = builder.with_config(key, value);
    }
    // These come after the variables, so that what has been resolved and checked wins.
    builder = builder.with_bucket_name(bucket).with_region(&region);
    if let Some(endpoint) = &endpoint {
        builder = builder.with_config(AmazonS3ConfigKey::S3Endpoint, endpoint);
    }

    let connector = answers::Connector::default();
    let names = ConnectionNames {
        region: Arc::clone(&connector.region),
        bucket: bucket.to_owned(),
        endpoint: endpoint.unwrap_or_else(|| "Amazon S3".to_owned()),
        credentials: sign_in.description.clone(),
    };
    let store = credentials::provider(sign_in, region, &builder)
        .and_then(|provider| {
            builder
                .with_http_connector(connector)
                .with_credentials(provider)
                .build()
        })
        .map_err(|error| format!("{error}. Check the AWS_* variables"))?;
    Ok(RawStore {
        store: Arc::new(store),
        names,
    })
}

/// Everything that is decided before any request is made.
struct S3Settings {
    sign_in: SignIn,
    /// `None` for Amazon's own service.
    endpoint: Option<String>,
    region: String,
}

impl S3Settings {
    fn resolve(variables: &Variables) -> Result<S3Settings, String> {
        let profile = Profile::load(variables)?;
        Ok(S3Settings {
            sign_in: SignIn::choose(variables, &profile)?,
            endpoint: endpoint(variables, &profile)?,
            region: region(variables, &profile)?,
        })
    }
}

fn endpoint(variables: &Variables, profile: &Profile) -> Result<Option<String>, String> {
    for name in ENDPOINT_VARIABLES {
        if let Some(url) = variables.get(name) {
            return check_endpoint(url, name).map(Some);
        }
    }
    match profile.s3_endpoint() {
        Some(url) => check_endpoint(url, "`endpoint_url`").map(Some),
        None => Ok(None),
    }
}

/// A region becomes part of a host name and of a header.
fn is_region_name(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// The order is that of AWS CLI 2, awscli/botocore/configprovider.py.
fn region(variables: &Variables, profile: &Profile) -> Result<String, String> {
    let region = variables
        .first_of(&["AWS_REGION", "AWS_DEFAULT_REGION"])
        .or(profile.get("region"))
        .unwrap_or(DEFAULT_REGION);
    if !is_region_name(region) {
        return Err("the region is not a name such as us-east-1. Check AWS_REGION".to_owned());
    }
    Ok(region.to_owned())
}

/// These tests only read settings. Those that fetch credentials are in tests/suite/credentials.
#[cfg(test)]
mod tests {
    use super::sign_in::Method;
    use super::*;

    const KEY_ID: &str = "AWS_ACCESS_KEY_ID";
    const SECRET_KEY: &str = "AWS_SECRET_ACCESS_KEY";

    const CONFIG: &str = "\
[default]
region = eu-west-1
[profile team] # ours
; region = wrong
Region=us-west-2 # nearest
aws_access_key_id = overruled
credential_process = overruled
endpoint_url = http://127.0.0.1:8
services = local
[services local]
s3 =
  endpoint_url = http://127.0.0.1:9/
[profile process]
credential_process = command
aws_access_key_id = overruled
aws_secret_access_key = overruled
s3 =
  endpoint_url = http://127.0.0.1:6
[profile role]
role_arn = arn
source_profile = team
[profile mfa]
role_arn = arn
source_profile = team
mfa_serial = device
[profile login]
login_session = arn
[profile half]
aws_access_key_id = hidden
";
    const CREDENTIALS: &str =
        "\u{feff}[team]\r\naws_access_key_id = id\r\naws_secret_access_key = a/b=\r\n";

    fn resolve_with(config: &str, variables: &[(&str, &str)]) -> Result<S3Settings, String> {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir(home.path().join(".aws")).unwrap();
        std::fs::write(home.path().join(".aws/config"), config).unwrap();
        std::fs::write(home.path().join(".aws/credentials"), CREDENTIALS).unwrap();
        let usual = [
            ("HOME", home.path().to_str().unwrap()),
            ("AWS_EC2_METADATA_DISABLED", "True"),
        ];
        S3Settings::resolve(&Variables::of_pairs(&[&usual, variables].concat()))
    }

    fn resolve(variables: &[(&str, &str)]) -> Result<S3Settings, String> {
        resolve_with(CONFIG, variables)
    }

    fn keys_and_region(settings: &S3Settings) -> [&str; 4] {
        let Method::Keys(keys) = &settings.sign_in.method else {
            panic!("it uses {}", settings.sign_in.description);
        };
        let token = keys.token.as_deref().unwrap_or_default();
        [&keys.key_id, &keys.secret_key, token, &settings.region]
    }

    #[test]
    fn a_profile_is_merged_from_both_files() {
        for variable in ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"] {
            let token = ("AWS_SESSION_TOKEN", "of other keys");
            let settings = resolve(&[(variable, "team"), token]).unwrap();
            assert_eq!(keys_and_region(&settings), ["id", "a/b=", "", "us-west-2"]);
            assert_eq!(settings.endpoint.as_deref(), Some("http://127.0.0.1:9"));
        }
        let settings = resolve(&[("AWS_PROFILE", "process")]).unwrap();
        assert_eq!(settings.endpoint.as_deref(), Some("http://127.0.0.1:6"));
    }

    #[test]
    fn variables_overrule_a_profile() {
        let mut given = vec![
            (KEY_ID, "mine"),
            (SECRET_KEY, "secret"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:7"),
        ];
        let settings = resolve(&given).unwrap();
        assert_eq!(
            keys_and_region(&settings),
            ["mine", "secret", "", "eu-west-1"]
        );

        given.extend([("AWS_PROFILE", "team"), ("AWS_DEFAULT_REGION", "auto")]);
        let settings = resolve(&given).unwrap();
        assert_eq!(keys_and_region(&settings), ["mine", "secret", "", "auto"]);
        assert_eq!(settings.endpoint.as_deref(), Some("http://127.0.0.1:7"));

        given.push(("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:5"));
        let settings = resolve(&given).unwrap();
        assert_eq!(settings.endpoint.as_deref(), Some("http://127.0.0.1:5"));
    }

    #[test]
    fn the_identity_is_the_one_that_the_aws_command_picks() {
        let container = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1:9/");
        let token_file = ("AWS_WEB_IDENTITY_TOKEN_FILE", "token");
        let role = ("AWS_ROLE_ARN", "arn");
        let profile = |name| ("AWS_PROFILE", name);
        for (variables, expected) in [
            (&[container][..], "the container's role"),
            (&[container, profile("team")], "the keys of AWS profile"),
            (&[container, profile("process")], "`credential_process`"),
            (&[token_file, role, profile("team")], "AWS_ROLE_ARN"),
            (&[token_file, role, profile("role")], "`role_arn`"),
            (
                &[profile("role"), ("AWS_DEFAULT_PROFILE", "team")],
                "`role_arn`",
            ),
            (
                &[profile("role"), (KEY_ID, "id"), (SECRET_KEY, "secret")],
                KEY_ID,
            ),
        ] {
            let description = resolve(variables).unwrap().sign_in.description;
            assert!(description.contains(expected), "{description}");
        }
    }

    #[test]
    fn settings_that_cannot_work_are_refused_before_any_request() {
        let team = ("AWS_PROFILE", "team");
        let way_out = "aws configure export-credentials";
        for (variables, expected) in [
            (&[][..], "no AWS credentials are set"),
            (&[(KEY_ID, "mine")], "Set both"),
            (
                &[(KEY_ID, "hid\nden"), (SECRET_KEY, "hidden")],
                "AWS_ACCESS_KEY_ID holds",
            ),
            (&[("AWS_PROFILE", "teem")], "no profile `teem`"),
            (&[("AWS_PROFILE", "mfa")], way_out),
            (&[("AWS_PROFILE", "login")], way_out),
            (&[("AWS_PROFILE", "half")], "no `aws_secret_access_key`"),
            (
                &[("AWS_WEB_IDENTITY_TOKEN_FILE", "token")],
                "Set AWS_ROLE_ARN",
            ),
            (
                &[("AWS_CONTAINER_CREDENTIALS_FULL_URI", "hidden:9")],
                "AWS_CONTAINER_CREDENTIALS_FULL_URI is not",
            ),
            (&[("AWS_CONFIG_FILE", "/")], "named by AWS_CONFIG_FILE"),
            (&[team, ("AWS_REGION", "a b")], "Check AWS_REGION"),
            (
                &[team, ("AWS_ENDPOINT_URL", "localhost:9")],
                "AWS_ENDPOINT_URL is not",
            ),
            (
                &[team, ("AWS_ENDPOINT_URL", "http://me:hidden@127.0.0.1:9")],
                "AWS_ENDPOINT_URL is not",
            ),
        ] {
            let message = resolve(variables).err().unwrap();
            assert!(
                message.contains(expected) && !message.contains("hid"),
                "{message}"
            );
        }
    }

    #[test]
    fn a_damaged_file_is_reported_by_its_line_and_not_quoted() {
        let message = resolve_with("[default]\nhidden\n", &[]).err().unwrap();
        assert!(message.contains("config cannot be used"), "{message}");
        assert!(message.contains("line 2") && !message.contains("hid"));
    }
}
