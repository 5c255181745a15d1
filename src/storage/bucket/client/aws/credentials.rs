//! Fetches credentials with `aws-config`'s providers, and hands them to `object_store`.
//!
//! `object_store` asks for credentials before every request, and those providers keep none, so
//! they are kept here until shortly before they expire.

use std::error::Error as _;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fmt, io};

use async_trait::async_trait;
use aws_config::credential_process::CredentialProcessProvider;
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region};
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_sts::error::ConnectorError;
use aws_sdk_sts::operation::assume_role::AssumeRoleError;
use aws_sdk_sts::operation::assume_role_with_web_identity::AssumeRoleWithWebIdentityError;
use object_store::aws::{AmazonS3Builder, AwsCredential, AwsCredentialProvider};
use object_store::{CredentialProvider, StaticCredentialProvider};
use tokio::sync::Mutex;

use super::sign_in::{Method, SignIn, checked_keys};
use crate::storage::bucket::client::explain::{
    ExplainedCredentials, is_error_code, no_credentials,
};
use crate::storage::bucket::failure::causes;

/// Credentials are renewed this long before they expire, so that they outlast a request's retries.
const RENEWAL_MARGIN: Duration = Duration::from_secs(5 * 60);
/// The limit on one attempt to get credentials from a server.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);

/// The provider for a way to sign in. It fetches nothing until the first request.
/// `store` has every setting but the credentials.
pub(super) fn provider(
    sign_in: SignIn,
    region: String,
    store: &AmazonS3Builder,
) -> object_store::Result<AwsCredentialProvider> {
    let timeouts = TimeoutConfig::builder()
        .operation_attempt_timeout(ATTEMPT_TIMEOUT)
        .build();
    let config = ProviderConfig::without_region()
        .with_region(Some(Region::new(region)))
        .with_behavior_version(Some(BehaviorVersion::latest()))
        .with_timeout_config(timeouts);
    let description = sign_in.description;
    let is_profile = matches!(sign_in.method, Method::Profile { .. });

    let source: Box<dyn ProvideCredentials> = match sign_in.method {
        Method::Anonymous => {
            let unused = AwsCredential {
                key_id: String::new(),
                secret_key: String::new(),
                token: None,
            };
            return Ok(Arc::new(StaticCredentialProvider::new(unused)));
        }
        Method::Keys(keys) => return Ok(Arc::new(StaticCredentialProvider::new(keys))),
        Method::InstanceByObjectStore => {
            let provider = Arc::clone(store.clone().build()?.credentials());
            return Ok(Arc::new(ExplainedCredentials {
                provider,
                description,
            }));
        }
        Method::Profile { name, files } => {
            let builder = ProfileFileCredentialsProvider::builder().configure(&config);
            Box::new(builder.profile_name(name).profile_files(files).build())
        }
        Method::Process(command) => Box::new(CredentialProcessProvider::new(command)),
        Method::Container => Box::new(EcsCredentialsProvider::builder().configure(&config).build()),
        Method::Instance => {
            let builder = ImdsCredentialsProvider::builder().configure(&config);
            Box::new(builder.build())
        }
    };
    Ok(Arc::new(RenewedCredentials {
        source,
        description,
        is_profile,
        latest: Mutex::new(None),
    }))
}

struct RenewedCredentials {
    source: Box<dyn ProvideCredentials>,
    /// As in [`SignIn::description`].
    description: String,
    is_profile: bool,
    /// It stays locked during a fetch, so that requests that start together share one.
    latest: Mutex<Option<Fetched>>,
}

struct Fetched {
    keys: Arc<AwsCredential>,
    /// Both are `None` for credentials that never expire.
    expires_at: Option<SystemTime>,
    renew_at: Option<SystemTime>,
}

/// When to renew credentials. Those with little time left get half of it, since otherwise every
/// request would renew them.
fn renewal_time(expires_at: SystemTime, now: SystemTime) -> SystemTime {
    let time_left = expires_at.duration_since(now).unwrap_or_default();
    now + time_left - RENEWAL_MARGIN.min(time_left / 2)
}

impl RenewedCredentials {
    async fn keys_at(&self, now: SystemTime) -> object_store::Result<Arc<AwsCredential>> {
        let mut latest = self.latest.lock().await;
        if let Some(held) = &*latest
            && held.renew_at.is_none_or(|renew_at| now < renew_at)
        {
            return Ok(Arc::clone(&held.keys));
        }
        let error = match self.fetch(now).await {
            Ok(fetched) => return Ok(Arc::clone(&latest.insert(fetched).keys)),
            Err(error) => error,
        };
        // A failed renewal need not stop the work while the old credentials are still good.
        if let Some(held) = &mut *latest
            && let Some(expires_at) = held.expires_at
            && now < expires_at
        {
            held.renew_at = Some(renewal_time(expires_at, now));
            return Ok(Arc::clone(&held.keys));
        }
        Err(error)
    }

    async fn fetch(&self, now: SystemTime) -> object_store::Result<Fetched> {
        let credentials = self.source.provide_credentials().await.map_err(|error| {
            no_credentials(self.safe_cause(&error).as_deref(), &self.description)
        })?;
        let keys = checked_keys(
            credentials.access_key_id(),
            credentials.secret_access_key(),
            credentials.session_token(),
        );
        let Ok(keys) = keys else {
            let cause = "those that came hold a space, a line break or a character outside ASCII";
            return Err(no_credentials(Some(cause), &self.description));
        };
        let expires_at = credentials.expiry();
        Ok(Fetched {
            keys: Arc::new(keys),
            expires_at,
            renew_at: expires_at.map(|expires_at| renewal_time(expires_at, now)),
        })
    }

    /// Why a fetch failed, as far as the types of the errors tell. Their text is not shown, since
    /// it can quote a server's answer or what a command printed.
    fn safe_cause(&self, error: &CredentialsError) -> Option<String> {
        let is_of_setup = matches!(
            error,
            CredentialsError::CredentialsNotLoaded(_) | CredentialsError::InvalidConfiguration(_)
        );
        if is_of_setup && self.is_profile {
            // This text is the exception: it only names profiles and their settings.
            // Source: aws-config 1.15, src/profile/credentials.rs, `ProfileFileError`.
            return Some(error.source()?.to_string());
        }
        for cause in causes(error) {
            if let Some(CredentialsError::SourceExpired(_)) = cause.downcast_ref() {
                return Some("the sign-in has expired".to_owned());
            }
            if let Some(refusal) = cause.downcast_ref::<AssumeRoleError>() {
                return Some(sts_refusal(refusal.meta().code()));
            }
            if let Some(refusal) = cause.downcast_ref::<AssumeRoleWithWebIdentityError>() {
                return Some(sts_refusal(refusal.meta().code()));
            }
            if cause.is::<ConnectorError>() {
                return Some("the server that issues them cannot be reached".to_owned());
            }
            if let Some(unreadable) = cause.downcast_ref::<io::Error>() {
                let kind = unreadable.kind();
                return Some(format!("the token's file cannot be read: {kind}"));
            }
        }
        None
    }
}

fn sts_refusal(code: Option<&str>) -> String {
    match code.filter(|code| is_error_code(code)) {
        Some(code) => format!("STS refuses the role with {code}"),
        None => "STS refuses the role".to_owned(),
    }
}

#[async_trait]
impl CredentialProvider for RenewedCredentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        self.keys_at(SystemTime::now()).await
    }
}

/// Shows neither the keys nor the provider's settings.
impl fmt::Debug for RenewedCredentials {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.description)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    use aws_credential_types::Credentials;
    use aws_credential_types::credential_fn::provide_credentials_fn;

    use super::*;

    fn minute(count: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(60 * count)
    }

    #[test]
    fn credentials_are_kept_until_shortly_before_they_expire() {
        // Fetch number n gives the key `n`, which expires at hour n. From the third on they fail.
        let fetches = Arc::new(AtomicU64::new(0));
        let counter = Arc::clone(&fetches);
        let source = provide_credentials_fn(move || {
            let number = counter.fetch_add(1, SeqCst) + 1;
            async move {
                if number > 2 {
                    return Err(CredentialsError::provider_error("hidden"));
                }
                let expiry = Some(minute(60 * number));
                Ok(Credentials::new(number.to_string(), "s", None, expiry, "t"))
            }
        });
        let credentials = RenewedCredentials {
            source: Box::new(source),
            description: "the role".to_owned(),
            is_profile: false,
            latest: Mutex::new(None),
        };
        let keys_at = |count| futures::executor::block_on(credentials.keys_at(minute(count)));

        for (now, key_id, fetch_count) in [
            (0, "1", 1),
            (54, "1", 1),
            (56, "2", 2),
            (116, "2", 3),
            (117, "2", 3),
        ] {
            assert_eq!(keys_at(now).unwrap().key_id, key_id, "at minute {now}");
            assert_eq!(fetches.load(SeqCst), fetch_count, "at minute {now}");
        }
        let message = keys_at(120).unwrap_err().to_string();
        assert!(message.ends_with("no credentials could be fetched. Check the role"));
    }
}
