//! Google Cloud Storage's settings. `object_store` finds the application default credentials by itself.

use std::sync::Arc;

use object_store::ObjectStore;
use object_store::gcp::GoogleCloudStorageBuilder;

use super::client::{self, Variables};
use super::failure::Service;

const CREDENTIALS: &str = "the Google credentials, from GOOGLE_APPLICATION_CREDENTIALS, \
                           `gcloud auth application-default login` or the machine's service account";

pub(super) fn connect(
    bucket: &str,
    mut variables: Variables,
) -> Result<(Arc<dyn ObjectStore>, Service), String> {
    let mut endpoint = variables
        .remove("GOOGLE_BASE_URL")
        .map(|url| (url, "GOOGLE_BASE_URL"));
    if let Some(host) = variables.remove("STORAGE_EMULATOR_HOST") {
        endpoint = Some((
            if host.contains("://") {
                host
            } else {
                format!("http://{host}")
            },
            "STORAGE_EMULATOR_HOST",
        ));
        // As in Google's own clients, an emulator is never sent real credentials.
        variables.insert("GOOGLE_BEARER_TOKEN".to_owned(), "none".to_owned());
        variables.insert("GOOGLE_SKIP_SIGNATURE".to_owned(), "true".to_owned());
    }
    let endpoint = endpoint
        .map(|(url, setting)| client::check_endpoint(&url, setting))
        .transpose()?;
    client::check_header(variables.get("GOOGLE_BEARER_TOKEN"), "GOOGLE_BEARER_TOKEN")?;

    // Google's metadata service speaks plain HTTP.
    let options = client::options(None).with_allow_http(true);
    let mut builder = GoogleCloudStorageBuilder::new()
        .with_client_options(options)
        .with_retry(client::retries(None));
    for (name, value) in variables
        .iter()
        .filter(|(name, _)| name.starts_with("GOOGLE_"))
    {
        if let Ok(key) = name.to_ascii_lowercase().parse() {
            builder = builder.with_config(key, value);
        }
    }
    if let Some(endpoint) = &endpoint {
        builder = builder.with_base_url(endpoint);
    }
    // The cause is left out: it quotes the file's content, or a key that was given in place of a path.
    let store = builder.with_bucket_name(bucket).build().map_err(|_| {
        "the Google settings cannot be used. Check the GOOGLE_* variables: GOOGLE_APPLICATION_CREDENTIALS must name \
         the JSON file of a service account or a user"
    })?;
    let endpoint = endpoint.unwrap_or_else(|| "Google Cloud Storage".to_owned());
    Ok((
        Arc::new(store),
        Service {
            bucket: bucket.to_owned(),
            endpoint,
            credentials: CREDENTIALS.to_owned(),
        },
    ))
}
