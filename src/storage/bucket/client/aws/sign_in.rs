//! Which identity signs the requests. It is the one that the AWS command would pick.
//!
//! The first way to sign in that is set up is the only one tried, in the order of botocore,
//! botocore/credentials.py, `create_credential_resolver`.
//!
//! `aws-config`'s default chain would pick another identity in several cases. It puts a profile's
//! keys before a web identity, and `credential_process` before the keys of the credentials file.
//! It also moves on to the machine's role when a profile, its `source_profile` or half of a pair
//! of keys is missing. Source: aws-config 1.15, src/default_provider/credentials.rs,
//! src/environment/credentials.rs, src/profile/credentials.rs and credentials/repr.rs.

use aws_config::profile::ProfileSet;
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use object_store::aws::AwsCredential;

use super::profile::{Profile, non_blank};
use crate::storage::bucket::client::settings::{Variables, check_header};

const KEY_ID: &str = "AWS_ACCESS_KEY_ID";
const SECRET_KEY: &str = "AWS_SECRET_ACCESS_KEY";
const SESSION_TOKEN: &str = "AWS_SESSION_TOKEN";

pub(super) struct SignIn {
    pub method: Method,
    /// Whose credentials these are, in words that can follow "Check" and "access is denied to".
    pub description: String,
}

pub(super) enum Method {
    /// Requests are not signed.
    Anonymous,
    Keys(AwsCredential),
    /// A role, a web identity or single sign-on, as the profile `name` in `files` sets it up.
    Profile {
        name: String,
        files: EnvConfigFiles,
    },
    /// A command that prints credentials.
    Process(String),
    /// The role of an ECS or EKS container.
    Container,
    /// The role of the EC2 instance.
    Instance,
    /// The same, with settings that only `object_store`'s own provider knows.
    InstanceByObjectStore,
}

/// `None` if this way to sign in is not set up, and an error if it is but cannot work.
type Choice = Result<Option<SignIn>, String>;

fn chosen(method: Method, description: impl Into<String>) -> Choice {
    let description = description.into();
    Ok(Some(SignIn {
        method,
        description,
    }))
}

impl SignIn {
    pub(super) fn choose(variables: &Variables, profile: &Profile) -> Result<SignIn, String> {
        const IN_ORDER: [fn(&Variables, &Profile) -> Choice; 11] = [
            anonymous,
            keys_in_variables,
            assumed_role,
            web_identity,
            single_sign_on,
            keys_in_credentials_file,
            console_login,
            process,
            keys_in_config_file,
            container_role,
            instance_role,
        ];
        if profile.is_missing && variables.get(KEY_ID).is_none() {
            return Err(format!(
                "there is no profile `{}` in AWS's credentials or config file. Check AWS_PROFILE",
                profile.name
            ));
        }
        for way in IN_ORDER {
            if let Some(sign_in) = way(variables, profile)? {
                return Ok(sign_in);
            }
        }
        Err(format!(
            "no AWS credentials are set. Set {KEY_ID} and {SECRET_KEY}, or AWS_PROFILE; \
             for a public bucket, AWS_SKIP_SIGNATURE=true"
        ))
    }
}

fn anonymous(variables: &Variables, _: &Profile) -> Choice {
    if !variables.is_true("AWS_SKIP_SIGNATURE") {
        return Ok(None);
    }
    let description = "the anonymous user, chosen by AWS_SKIP_SIGNATURE";
    chosen(Method::Anonymous, description)
}

fn keys_in_variables(variables: &Variables, _: &Profile) -> Choice {
    match (variables.get(KEY_ID), variables.get(SECRET_KEY)) {
        (None, None) => Ok(None),
        (Some(key_id), Some(secret_key)) => {
            // The second name is `object_store`'s.
            let token = variables.first_of(&[SESSION_TOKEN, "AWS_TOKEN"]);
            let keys = checked_keys(key_id, secret_key, token)?;
            let description = format!("the keys in {KEY_ID} and {SECRET_KEY}");
            chosen(Method::Keys(keys), description)
        }
        _ => Err(format!(
            "only one of {KEY_ID} and {SECRET_KEY} is set. Set both"
        )),
    }
}

fn assumed_role(_: &Variables, profile: &Profile) -> Choice {
    if !profile.has("role_arn") || profile.has("web_identity_token_file") {
        return Ok(None);
    }
    if profile.has("mfa_serial") {
        return Err(unsupported(profile, "mfa_serial"));
    }
    let description = format!("the `role_arn` of AWS profile `{}`", profile.name);
    chosen(by_profile(profile, ""), description)
}

/// Each of its three settings comes from a variable, or else from the profile.
fn web_identity(variables: &Variables, profile: &Profile) -> Choice {
    const TOKEN_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
    const ROLE: &str = "AWS_ROLE_ARN";

    if variables.get(TOKEN_FILE).is_none() && !profile.has("web_identity_token_file") {
        return Ok(None);
    }
    let description = if variables.get(ROLE).is_some() {
        format!("the role in {ROLE}")
    } else if profile.has("role_arn") {
        format!("the web identity of AWS profile `{}`", profile.name)
    } else {
        return Err(format!("a web identity has no role. Set {ROLE}"));
    };
    // The variables are laid over the profile, so that its endpoint for STS applies to them too.
    let mut overrides = String::new();
    for (variable, setting) in [
        (TOKEN_FILE, "web_identity_token_file"),
        (ROLE, "role_arn"),
        ("AWS_ROLE_SESSION_NAME", "role_session_name"),
    ] {
        if let Some(value) = variables.get(variable) {
            overrides += &format!("{setting} = {value}\n");
        }
    }
    chosen(by_profile(profile, &overrides), description)
}

fn single_sign_on(_: &Variables, profile: &Profile) -> Choice {
    if !profile.has("sso_account_id") && !profile.has("sso_role_name") {
        return Ok(None);
    }
    let description = format!(
        "the single sign-on of AWS profile `{}`, which `aws sso login` renews",
        profile.name
    );
    chosen(by_profile(profile, ""), description)
}

fn keys_in_credentials_file(_: &Variables, profile: &Profile) -> Choice {
    keys_in_file(&profile.credentials, &profile.name)
}

fn console_login(_: &Variables, profile: &Profile) -> Choice {
    if profile.has("login_session") {
        return Err(unsupported(profile, "login_session"));
    }
    Ok(None)
}

fn process(_: &Variables, profile: &Profile) -> Choice {
    let Some(command) = profile.get("credential_process") else {
        return Ok(None);
    };
    let description = format!("the `credential_process` of AWS profile `{}`", profile.name);
    chosen(Method::Process(command.to_owned()), description)
}

fn keys_in_config_file(_: &Variables, profile: &Profile) -> Choice {
    keys_in_file(&profile.config, &profile.name)
}

fn container_role(variables: &Variables, _: &Profile) -> Choice {
    const RELATIVE_URI: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
    const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";

    if variables.get(RELATIVE_URI).is_none() {
        let Some(uri) = variables.get(FULL_URI) else {
            return Ok(None);
        };
        // Without a scheme, aws-config 1.15 panics in src/ecs.rs, `Provider::make`.
        if !uri.starts_with("http://") && !uri.starts_with("https://") {
            return Err(format!(
                "{FULL_URI} is not a URL. Start it with http:// or https://"
            ));
        }
    }
    chosen(Method::Container, "the container's role")
}

fn instance_role(variables: &Variables, _: &Profile) -> Choice {
    if variables.is_true("AWS_EC2_METADATA_DISABLED") {
        return Ok(None);
    }
    let method = match variables.first_of(&["AWS_METADATA_ENDPOINT", "AWS_IMDSV1_FALLBACK"]) {
        Some(_) => Method::InstanceByObjectStore,
        None => Method::Instance,
    };
    let description =
        format!("the EC2 instance's role, used as neither {KEY_ID} nor AWS_PROFILE gives keys");
    chosen(method, description)
}

/// Leaves the profile to `aws-config`, with lines of `setting = value` that overrule its own.
fn by_profile(profile: &Profile, overrides: &str) -> Method {
    let name = profile.name.clone();
    let section = format!("[{name}]\n{overrides}");
    let files = profile
        .files
        .clone()
        .with_contents(EnvConfigFileKind::Credentials, section)
        .build();
    Method::Profile { name, files }
}

fn keys_in_file(file: &ProfileSet, profile_name: &str) -> Choice {
    let Some(key_id) = non_blank(file, "aws_access_key_id") else {
        return Ok(None);
    };
    let Some(secret_key) = non_blank(file, "aws_secret_access_key") else {
        return Err(format!(
            "AWS profile `{profile_name}` has `aws_access_key_id` but no `aws_secret_access_key` \
             in the same file. Set both"
        ));
    };
    let keys = checked_keys(key_id, secret_key, non_blank(file, "aws_session_token"))?;
    let description = format!("the keys of AWS profile `{profile_name}`");
    chosen(Method::Keys(keys), description)
}

/// The keys in `object_store`'s form, provided that they can go in a request.
pub(super) fn checked_keys(
    key_id: &str,
    secret_key: &str,
    token: Option<&str>,
) -> Result<AwsCredential, String> {
    check_header(key_id, KEY_ID)?;
    check_header(token.unwrap_or_default(), SESSION_TOKEN)?;
    Ok(AwsCredential {
        key_id: key_id.to_owned(),
        secret_key: secret_key.to_owned(),
        token: token.map(str::to_owned),
    })
}

fn unsupported(profile: &Profile, setting: &str) -> String {
    format!(
        "AWS profile `{}` signs in with `{setting}`, which steplake cannot do. First run: \
         eval \"$(aws configure export-credentials --format env)\"",
        profile.name
    )
}
