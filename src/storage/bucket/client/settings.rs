//! What the settings of S3 and of Google Cloud Storage have in common.
//!
//! An error here is a message for the user. It names a setting and never quotes its value, which
//! may be a secret.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use object_store::{BackoffConfig, ClientOptions, RetryConfig};

const DEFAULT_RETRIES: usize = 10;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const MAX_STALL: Duration = Duration::from_secs(120);

/// The environment's variables at one moment. A blank one counts as not set.
pub(super) struct Variables {
    by_name: BTreeMap<String, String>,
}

impl Variables {
    pub(super) fn of_process() -> Variables {
        let mut by_name = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            if let Some(name) = name.to_str()
                && let Some(value) = value.to_str().map(str::trim)
                && !value.is_empty()
            {
                by_name.insert(name.to_owned(), value.to_owned());
            }
        }
        Variables { by_name }
    }

    #[cfg(test)]
    pub(super) fn of_pairs(pairs: &[(&str, &str)]) -> Variables {
        let mut by_name = BTreeMap::new();
        for (name, value) in pairs {
            by_name.insert(name.to_string(), value.to_string());
        }
        Variables { by_name }
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.by_name.get(name).map(String::as_str)
    }

    /// The value of the first of these that is set.
    pub(super) fn first_of(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    pub(super) fn is_true(&self, name: &str) -> bool {
        self.get(name)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// The variables with this prefix that `object_store` knows, as its keys and their values.
    pub(super) fn store_options<K: FromStr>(&self, prefix: &str) -> Vec<(K, &str)> {
        let mut options = Vec::new();
        for (name, value) in &self.by_name {
            if name.starts_with(prefix)
                && let Ok(key) = name.to_ascii_lowercase().parse()
            {
                options.push((key, value.as_str()));
            }
        }
        options
    }
}

/// A transfer may take as long as it needs, provided that it does not stall.
pub(super) fn client_options() -> ClientOptions {
    ClientOptions::new()
        .with_timeout_disabled()
        .with_read_timeout(MAX_STALL)
}

pub(super) fn retries(max_attempts: Option<usize>) -> RetryConfig {
    let max_retries = match max_attempts {
        Some(attempts) => attempts.saturating_sub(1),
        None => DEFAULT_RETRIES,
    };
    RetryConfig {
        backoff: BackoffConfig {
            init_backoff: FIRST_BACKOFF,
            ..BackoffConfig::default()
        },
        max_retries,
        ..RetryConfig::default()
    }
}

/// The endpoint in its usual form, if it is a plain HTTP or HTTPS URL.
///
/// This check and the next are needed because `object_store` panics on a request that is not
/// valid. Source: object_store 0.14, src/client/retry.rs, `retryable_request`.
pub(super) fn check_endpoint(text: &str, setting: &str) -> Result<String, String> {
    if let Ok(url) = url::Url::parse(text)
        && matches!(url.scheme(), "http" | "https")
        && url.as_str().bytes().all(is_plain_in_url)
    {
        return Ok(url.as_str().trim_end_matches('/').to_owned());
    }
    Err(format!(
        "{setting} is not a usable endpoint. \
         Write it as https://HOST[:PORT], with no user or password"
    ))
}

fn is_plain_in_url(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._:/[]%~".contains(&byte)
}

/// Fails if `value` cannot go in a request's header.
pub(super) fn check_header(value: &str, setting: &str) -> Result<(), String> {
    if value.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(());
    }
    Err(format!(
        "{setting} holds a space, a line break or a character outside ASCII. Set it again"
    ))
}
