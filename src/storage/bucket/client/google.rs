//! Google Cloud Storage's settings, from the `GOOGLE_*` variables. `object_store` finds the
//! application default credentials by itself.

use std::sync::Arc;

use object_store::gcp::{GoogleCloudStorage, GoogleCloudStorageBuilder, GoogleConfigKey};

use super::RawStore;
use super::explain::{ConnectionNames, ExplainedCredentials};
use super::settings::{self, Variables, check_endpoint, check_header};

const EMULATOR_HOST: &str = "STORAGE_EMULATOR_HOST";
const BASE_URL: &str = "GOOGLE_BASE_URL";
const BEARER_TOKEN: &str = "GOOGLE_BEARER_TOKEN";

const CREDENTIALS: &str = "the Google credentials, from GOOGLE_APPLICATION_CREDENTIALS, \
                           `gcloud auth application-default login` or the machine's service \
                           account";

pub(super) fn connect(bucket: &str, variables: &Variables) -> Result<RawStore, String> {
    let endpoint = endpoint(variables)?;
    check_kind_of_credentials(variables)?;
    let mut builder = GoogleCloudStorageBuilder::new()
        // Google's metadata service speaks plain HTTP.
        .with_client_options(settings::client_options().with_allow_http(true))
        .with_retry(settings::retries(None));
    for (key, value) in variables.store_options("GOOGLE_") {
        builder = builder.with_config(key, value);
    }
    builder = builder.with_bucket_name(bucket);
    if let Some(endpoint) = &endpoint {
        builder = builder.with_base_url(endpoint);
    }
    if variables.get(EMULATOR_HOST).is_some() {
        // An emulator is never sent real credentials. Uploads carry a token even when signing is
        // skipped, so they get a dummy.
        builder = builder
            .with_config(GoogleConfigKey::BearerToken, "none")
            .with_skip_signature(true);
    } else if let Some(token) = variables.get(BEARER_TOKEN) {
        check_header(token, BEARER_TOKEN)?;
    }

    // Only a finished store gives out the provider that it has chosen, so one is built to get it.
    let credentials = ExplainedCredentials {
        provider: Arc::clone(build(builder.clone())?.credentials()),
        description: CREDENTIALS.to_owned(),
    };
    let store = build(builder.with_credentials(Arc::new(credentials)))?;
    Ok(RawStore {
        store: Arc::new(store),
        names: ConnectionNames {
            bucket: bucket.to_owned(),
            endpoint: endpoint.unwrap_or_else(|| "Google Cloud Storage".to_owned()),
            credentials: CREDENTIALS.to_owned(),
            region: Arc::default(),
        },
    })
}

/// `object_store` takes only a service account's key or a user's login. The other
/// kinds are those of google-auth, google/auth/_default.py.
fn check_kind_of_credentials(variables: &Variables) -> Result<(), String> {
    const UNUSABLE_KINDS: [&str; 4] = [
        "external_account",
        "external_account_authorized_user",
        "impersonated_service_account",
        "gdch_service_account",
    ];

    let of_gcloud = || {
        Some(format!(
            "{}/.config/gcloud/application_default_credentials.json",
            variables.get("HOME")?
        ))
    };
    let path = variables
        .get("GOOGLE_APPLICATION_CREDENTIALS")
        .map(str::to_owned)
        .or_else(of_gcloud);
    let file = path
        .and_then(|path| std::fs::read(path).ok())
        .unwrap_or_default();
    let json: serde_json::Value = serde_json::from_slice(&file).unwrap_or_default();
    match UNUSABLE_KINDS
        .into_iter()
        .find(|kind| json["type"] == *kind)
    {
        Some(kind) if variables.first_of(&[BEARER_TOKEN, EMULATOR_HOST]).is_none() => Err(format!(
            "the Google credentials are of the kind `{kind}`, which steplake cannot use. Set {BEARER_TOKEN} to the output of `gcloud auth print-access-token`, or use a service account's key"
        )),
        _ => Ok(()),
    }
}

/// The server that takes the place of Google's, if one is named.
fn endpoint(variables: &Variables) -> Result<Option<String>, String> {
    if let Some(host) = variables.get(EMULATOR_HOST) {
        let scheme = if host.contains("://") { "" } else { "http://" };
        return check_endpoint(&format!("{scheme}{host}"), EMULATOR_HOST).map(Some);
    }
    match variables.get(BASE_URL) {
        Some(url) => check_endpoint(url, BASE_URL).map(Some),
        None => Ok(None),
    }
}

fn build(builder: GoogleCloudStorageBuilder) -> Result<GoogleCloudStorage, &'static str> {
    // The cause is left out. It quotes the file's content, or a key given in place of a path.
    builder.build().map_err(|_| {
        "the Google settings cannot be used. Check the GOOGLE_* variables: \
         GOOGLE_APPLICATION_CREDENTIALS must name the JSON file of a service account or a user"
    })
}
