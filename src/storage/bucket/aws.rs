//! S3's settings: the `AWS_*` variables, and under them a profile of `~/.aws`, which `object_store` does not read.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use object_store::ObjectStore;
use object_store::aws::AmazonS3Builder;

use super::client::{self, Variables};
use super::failure::Service;

const KEY_ID: &str = "AWS_ACCESS_KEY_ID";
const SECRET_KEY: &str = "AWS_SECRET_ACCESS_KEY";
const SESSION_TOKEN: &str = "AWS_SESSION_TOKEN";

/// Ways to sign in that only AWS's own tools can follow.
const DELEGATED_SETTINGS: [&str; 4] = [
    "role_arn",
    "sso_session",
    "sso_start_url",
    "credential_process",
];

type Profile = BTreeMap<String, String>;

pub(super) fn connect(
    bucket: &str,
    variables: Variables,
) -> Result<(Arc<dyn ObjectStore>, Service), String> {
    let Settings {
        variables,
        endpoint,
        credentials,
    } = Settings::resolve(variables)?;
    let max_attempts = variables
        .get("AWS_MAX_ATTEMPTS")
        .and_then(|attempts| attempts.parse().ok());
    let mut builder = AmazonS3Builder::new()
        .with_client_options(client::options(endpoint.as_deref()))
        .with_retry(client::retries(max_attempts))
        // Objects go one at a time, and not every server has the bulk call.
        .with_disable_bulk_delete(true);
    for (name, value) in variables
        .iter()
        .filter(|(name, _)| name.starts_with("AWS_"))
    {
        if let Ok(key) = name.to_ascii_lowercase().parse() {
            builder = builder.with_config(key, value);
        }
    }
    if let Some(endpoint) = &endpoint {
        builder = builder.with_endpoint(endpoint);
    }
    let store = builder
        .with_bucket_name(bucket)
        .build()
        .map_err(|error| format!("{error}. Check the AWS_* variables"))?;
    let endpoint = endpoint.unwrap_or_else(|| "Amazon S3".to_owned());
    Ok((
        Arc::new(store),
        Service {
            bucket: bucket.to_owned(),
            endpoint,
            credentials,
        },
    ))
}

/// Everything that is decided before a client exists.
struct Settings {
    /// With the profile's values filled in, and without the endpoint.
    variables: Variables,
    endpoint: Option<String>,
    credentials: String,
}

impl Settings {
    fn resolve(mut variables: Variables) -> Result<Settings, String> {
        let chosen = variables
            .get("AWS_PROFILE")
            .or(variables.get("AWS_DEFAULT_PROFILE"))
            .cloned();
        let name = chosen.as_deref().unwrap_or("default");
        let profile = match read_profile(&variables, name)? {
            None if chosen.is_some() && !variables.contains_key(KEY_ID) => {
                return Err(format!(
                    "there is no profile `{name}` in AWS's credentials or config file. Check AWS_PROFILE"
                ));
            }
            profile => profile.unwrap_or_default(),
        };
        let credentials = choose_credentials(&mut variables, name, &profile)?;

        let given = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]
            .map(|setting| variables.remove(setting).map(|url| (url, setting)));
        let in_profile = profile
            .get("s3.endpoint_url")
            .or(profile.get("endpoint_url"));
        let endpoint = given
            .into_iter()
            .flatten()
            .next()
            .or(in_profile.map(|url| (url.clone(), "`endpoint_url`")));
        let endpoint = endpoint
            .map(|(url, setting)| client::check_endpoint(&url, setting))
            .transpose()?;

        let region = variables
            .get("AWS_REGION")
            .or(variables.get("AWS_DEFAULT_REGION"))
            .or(profile.get("region"));
        if let Some(region) = region.cloned() {
            if !region
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
            {
                return Err(
                    "the region is not a name such as us-east-1. Check AWS_REGION".to_owned(),
                );
            }
            variables.insert("AWS_REGION".to_owned(), region);
        }
        [KEY_ID, SESSION_TOKEN]
            .iter()
            .try_for_each(|name| client::check_header(variables.get(*name), name))?;
        Ok(Settings {
            variables,
            endpoint,
            credentials,
        })
    }
}

/// Follows the order of AWS's own tools, and says where the credentials come from.
fn choose_credentials(
    variables: &mut Variables,
    name: &str,
    profile: &Profile,
) -> Result<String, String> {
    let has = |variable: &str| variables.contains_key(variable);
    let is_true = |variable: &str| {
        variables
            .get(variable)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    };
    let origin = if is_true("AWS_SKIP_SIGNATURE") {
        "the anonymous user, chosen by AWS_SKIP_SIGNATURE"
    } else if has(KEY_ID) != has(SECRET_KEY) {
        return Err(format!(
            "only one of {KEY_ID} and {SECRET_KEY} is set. Set both"
        ));
    } else if has(KEY_ID) {
        "the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
    } else if has("AWS_WEB_IDENTITY_TOKEN_FILE") && has("AWS_ROLE_ARN") {
        "the role in AWS_ROLE_ARN"
    } else if let Some(setting) = DELEGATED_SETTINGS
        .iter()
        .find(|setting| profile.contains_key(**setting))
    {
        return Err(format!(
            "AWS profile `{name}` signs in with `{setting}`, which steplake cannot do. First run: \
             eval \"$(aws configure export-credentials --format env)\""
        ));
    } else if profile.contains_key("aws_access_key_id")
        && profile.contains_key("aws_secret_access_key")
    {
        for variable in [KEY_ID, SECRET_KEY, SESSION_TOKEN] {
            variables.remove(variable);
            variables.extend(
                profile
                    .get(&variable.to_ascii_lowercase())
                    .map(|it| (variable.to_owned(), it.clone())),
            );
        }
        return Ok(format!("the keys of AWS profile `{name}`"));
    } else if has("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
        || (has("AWS_CONTAINER_CREDENTIALS_FULL_URI")
            && has("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"))
    {
        "the container's role"
    } else if is_true("AWS_EC2_METADATA_DISABLED") {
        return Err(format!(
            "no AWS credentials are set. Set {KEY_ID} and {SECRET_KEY}, or AWS_PROFILE; for a public bucket, \
             AWS_SKIP_SIGNATURE=true"
        ));
    } else {
        "the EC2 instance's role, used as neither AWS_ACCESS_KEY_ID nor AWS_PROFILE gives keys"
    };
    Ok(origin.to_owned())
}

/// The profile's settings from both files. Those of the credentials file win.
fn read_profile(variables: &Variables, name: &str) -> Result<Option<Profile>, String> {
    let home = variables.get("HOME").or(variables.get("USERPROFILE"));
    let read = |variable: &str, file_name: &str| {
        let usual = home.map(|home| [home, ".aws", file_name].iter().collect());
        let Some(path) = variables.get(variable).map(PathBuf::from).or(usual) else {
            return Ok(String::new());
        };
        match std::fs::read(&path) {
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
            // Containers often run as a user who cannot enter their HOME.
            Err(error)
                if error.kind() == ErrorKind::NotFound || !variables.contains_key(variable) =>
            {
                Ok(String::new())
            }
            Err(error) => Err(format!(
                "{}, named by {variable}, cannot be read: {error}",
                path.display()
            )),
        }
    };
    let (config, credentials) = (
        read("AWS_CONFIG_FILE", "config")?,
        read("AWS_SHARED_CREDENTIALS_FILE", "credentials")?,
    );
    let sections = [
        section(&config, "default").filter(|_| name == "default"),
        section(&config, &format!("profile {name}")),
        section(&credentials, name),
    ];
    let mut profile = sections
        .into_iter()
        .flatten()
        .reduce(|first, second| first.into_iter().chain(second).collect());
    if let Some(profile) = &mut profile {
        let services = profile
            .get("services")
            .and_then(|name| section(&config, &format!("services {name}")));
        profile.extend(services.into_iter().flatten());
    }
    Ok(profile)
}

/// One section of a file in AWS's dialect of INI, where lines indented under `s3 =` are named `s3.KEY`.
fn section(file: &str, title: &str) -> Option<Profile> {
    let (mut found, mut is_inside, mut parent) = (None::<Profile>, false, None);
    for line in file.trim_start_matches('\u{feff}').lines() {
        let content = line.trim();
        if let Some((heading, _)) = content
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
        {
            is_inside = heading
                .split_whitespace()
                .map(|word| word.trim_matches('"'))
                .eq(title.split_whitespace());
            (found, parent) = (found.or(is_inside.then(Profile::new)), None);
        } else if let Some((key, value)) = content
            .split_once('=')
            .filter(|_| !content.starts_with(['#', ';']))
            && let Some(settings) = found.as_mut().filter(|_| is_inside)
        {
            let (key, value) = (
                key.trim().to_ascii_lowercase(),
                value.split(" #").next().unwrap_or(value).trim(),
            );
            parent = parent.filter(|_| line.starts_with([' ', '\t']));
            match &parent {
                None if value.is_empty() => parent = Some(key),
                None => drop(settings.insert(key, value.to_owned())),
                Some(parent) => drop(settings.insert(format!("{parent}.{key}"), value.to_owned())),
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: &str = "\
[default]
region = eu-west-1
[profile team] # ours
; region = wrong
Region=us-west-2 # nearest
aws_access_key_id = overruled
services = local
[services local]
s3 =
  endpoint_url = http://127.0.0.1:9/
[profile sso]
sso_session = work
";
    const CREDENTIALS: &str =
        "[team]\r\naws_access_key_id = id\r\naws_secret_access_key = a/b=\r\n";

    /// This only reads settings: no client is made.
    fn resolve(variables: &[(&str, &str)]) -> Result<Settings, String> {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir(home.path().join(".aws")).unwrap();
        std::fs::write(home.path().join(".aws/config"), CONFIG).unwrap();
        std::fs::write(home.path().join(".aws/credentials"), CREDENTIALS).unwrap();
        let usual = [
            ("HOME", home.path().to_str().unwrap()),
            ("AWS_EC2_METADATA_DISABLED", "True"),
        ];
        Settings::resolve(
            usual
                .iter()
                .chain(variables)
                .map(|(name, value)| (name.to_string(), value.to_string()))
                .collect(),
        )
    }

    fn values(settings: &Settings) -> [&str; 4] {
        [KEY_ID, SECRET_KEY, SESSION_TOKEN, "AWS_REGION"]
            .map(|name| settings.variables.get(name).map_or("", |it| it))
    }

    #[test]
    fn a_profile_is_merged_from_both_files() {
        let settings =
            resolve(&[("AWS_PROFILE", "team"), (SESSION_TOKEN, "of other keys")]).unwrap();
        assert_eq!(values(&settings), ["id", "a/b=", "", "us-west-2"]);
        assert_eq!(settings.endpoint.as_deref(), Some("http://127.0.0.1:9"));
    }

    #[test]
    fn variables_overrule_a_profile() {
        let given = [
            (KEY_ID, "mine"),
            (SECRET_KEY, "secret"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:7"),
        ];
        assert_eq!(
            values(&resolve(&given).unwrap()),
            ["mine", "secret", "", "eu-west-1"]
        );
        let settings = resolve(
            &[
                &given[..],
                &[("AWS_PROFILE", "team"), ("AWS_DEFAULT_REGION", "auto")],
            ]
            .concat(),
        )
        .unwrap();
        assert_eq!(values(&settings), ["mine", "secret", "", "auto"]);
        assert_eq!(settings.endpoint.as_deref(), Some("http://127.0.0.1:7"));
    }

    #[test]
    fn settings_that_cannot_work_are_refused_before_any_request() {
        let team = ("AWS_PROFILE", "team");
        for (variables, expected) in [
            (&[][..], "no AWS credentials are set"),
            (&[(KEY_ID, "mine")], "Set both"),
            (
                &[(KEY_ID, "hid\nden"), (SECRET_KEY, "hidden")],
                "AWS_ACCESS_KEY_ID holds",
            ),
            (&[("AWS_PROFILE", "teem")], "no profile `teem`"),
            (
                &[("AWS_PROFILE", "sso")],
                "aws configure export-credentials",
            ),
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
}
