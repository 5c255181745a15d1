//! A bucket's URL, `s3://BUCKET/KEY` or `gs://BUCKET/KEY`, and how to show any URL safely.
//!
//! The key is literal, so `?`, `#` and `%` mean nothing special in it. That is why these URLs are
//! not left to the `url` crate.

use std::path::Path;

use object_store::path::Path as Key;

#[derive(Debug, PartialEq)]
pub(super) struct ObjectUrl<'a> {
    /// `s3` or `gs`.
    pub scheme: &'a str,
    pub bucket: &'a str,
    pub key: Key,
}

impl ObjectUrl<'_> {
    /// The error says what is wrong without quoting the URL, which may hold a password.
    pub(super) fn parse(url: &str) -> Result<ObjectUrl<'_>, &'static str> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        if !is_bucket_scheme(scheme) {
            return Err("only s3:// and gs:// URLs are supported. \
                        Use one of those, or download the file first");
        }
        if has_login(rest) {
            return Err("a URL may not hold credentials. \
                        Give them in the provider's environment variables or files");
        }
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        if !is_bucket_name(bucket) {
            return Err("the URL does not start with a bucket's name. \
                        Write it as s3://BUCKET/KEY or gs://BUCKET/KEY");
        }
        let Ok(key) = Key::parse(key.trim_end_matches('/')) else {
            return Err("a key may not hold `//`, `.` or `..` as a part, or a control character");
        };
        Ok(ObjectUrl {
            scheme,
            bucket,
            key,
        })
    }
}

/// Whether `text` starts with any scheme. A single letter is a Windows drive.
pub(crate) fn is_url(text: &str) -> bool {
    let Some((scheme, _)) = text.split_once("://") else {
        return false;
    };
    scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// An argument as it may be shown: a URL loses its `user:password@`, and a signed one its query.
pub(crate) fn without_secrets(argument: &Path) -> String {
    let text = argument.to_string_lossy();
    if !is_url(&text) {
        return text.into_owned();
    }
    let (scheme, mut rest) = text.split_once("://").unwrap_or_default();
    let can_have_query = !is_bucket_scheme(scheme) || has_login(rest);
    if can_have_query
        && let Some((before_query, query)) = rest.split_once('?')
        && query.contains('=')
    {
        rest = before_query;
    }
    // A secret key can hold slashes, so it may run on past what looks like the host.
    if has_login(rest)
        && let Some((_, after_login)) = rest.rsplit_once('@')
    {
        return format!("{scheme}://***@{after_login}");
    }
    format!("{scheme}://{rest}")
}

fn is_bucket_scheme(scheme: &str) -> bool {
    matches!(scheme, "s3" | "gs")
}

fn is_bucket_name(name: &str) -> bool {
    let mut bytes = name.bytes();
    name.starts_with(char::is_alphanumeric)
        && bytes.all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

/// Whether what follows `://` starts with `user@` or `user:password@`.
fn has_login(after_scheme: &str) -> bool {
    let host = after_scheme.split('/').next().unwrap_or_default();
    after_scheme.contains('@') && host.contains([':', '@'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_in_a_url_are_hidden_and_keys_are_not() {
        for (given, shown) in [
            ("s3://id:se/cr+et@logs/a", "s3://***@logs/a"),
            ("gs://token@logs", "gs://***@logs"),
            (
                "https://me:pw@host/a?X-Amz-Signature=1",
                "https://***@host/a",
            ),
            ("https://host/a?X-Amz-Signature=1", "https://host/a"),
            ("s3://logs/me@host/lr=1?b=2", "s3://logs/me@host/lr=1?b=2"),
            ("logs/a:b@c", "logs/a:b@c"),
        ] {
            assert_eq!(without_secrets(Path::new(given)), shown);
        }
    }

    #[test]
    fn a_url_is_a_scheme_a_bucket_and_a_literal_key() {
        let url = ObjectUrl::parse("s3://logs/a b/%41?//").unwrap();
        assert_eq!((url.scheme, url.bucket), ("s3", "logs"));
        assert_eq!(url.key, Key::parse("a b/%41?").unwrap());

        let url = ObjectUrl::parse("gs://logs").unwrap();
        assert_eq!((url.scheme, url.bucket), ("gs", "logs"));
        assert_eq!(url.key, Key::ROOT);

        for url in [
            "s3://",
            "s3:///a",
            "s3://a b/c",
            "s3://../c",
            "s3://id:secret@logs",
            "s3://a/b//c",
            "ftp://a/b",
        ] {
            assert!(ObjectUrl::parse(url).is_err(), "{url}");
        }
    }
}
