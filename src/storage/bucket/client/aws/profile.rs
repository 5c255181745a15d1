//! The chosen profile of AWS's two files, `~/.aws/config` and `~/.aws/credentials`.
//!
//! `aws-config` parses the files, but they are read here. It would take a file that it cannot
//! read, or that is not UTF-8, for an empty one, and so go on to another identity. Source:
//! aws-runtime 1.12, src/env_config/source.rs.

use std::error::Error as _;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use aws_config::profile::ProfileSet;
use aws_runtime::env_config::file::{self, EnvConfigFileKind, EnvConfigFiles};
use aws_runtime::env_config::property::PropertiesKey;

use crate::storage::bucket::client::settings::Variables;

/// One of the two files.
struct FileSpec {
    kind: EnvConfigFileKind,
    /// The variable that names another place for it.
    variable: &'static str,
    usual_path: &'static str,
}

const CONFIG: FileSpec = FileSpec {
    kind: EnvConfigFileKind::Config,
    variable: "AWS_CONFIG_FILE",
    usual_path: "~/.aws/config",
};

const CREDENTIALS: FileSpec = FileSpec {
    kind: EnvConfigFileKind::Credentials,
    variable: "AWS_SHARED_CREDENTIALS_FILE",
    usual_path: "~/.aws/credentials",
};

pub(super) struct Profile {
    pub name: String,
    /// Whether a variable names the profile, and neither file has it.
    pub is_missing: bool,
    /// The content of both files, for `aws-config`'s provider of credentials.
    pub files: file::Builder,
    /// The sections of each file alone.
    pub config: ProfileSet,
    pub credentials: ProfileSet,
}

impl Profile {
    pub(super) fn load(variables: &Variables) -> Result<Profile, String> {
        // The order is that of AWS CLI 2, awscli/botocore/configprovider.py.
        let chosen = variables.first_of(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]);
        let name = chosen.unwrap_or("default");

        let config_text = CONFIG.read(variables)?;
        let credentials_text = CREDENTIALS.read(variables)?;
        let config = CONFIG.parse(&config_text, name, variables)?;
        let credentials = CREDENTIALS.parse(&credentials_text, name, variables)?;
        let exists = config.get_profile(name).is_some() || credentials.get_profile(name).is_some();
        Ok(Profile {
            name: name.to_owned(),
            is_missing: chosen.is_some() && !exists,
            files: EnvConfigFiles::builder()
                .with_contents(CONFIG.kind, config_text)
                .with_contents(CREDENTIALS.kind, credentials_text),
            config,
            credentials,
        })
    }

    /// A setting that is not blank. The credentials file overrules the config file.
    pub(super) fn get(&self, setting: &str) -> Option<&str> {
        non_blank(&self.credentials, setting).or(non_blank(&self.config, setting))
    }

    pub(super) fn has(&self, setting: &str) -> bool {
        self.get(setting).is_some()
    }

    /// The endpoint for S3 alone if there is one, or else the one for every service.
    pub(super) fn s3_endpoint(&self) -> Option<&str> {
        self.endpoint_in_services()
            .or(self.endpoint_under_s3())
            .or(self.get("endpoint_url"))
    }

    /// The profile says `services = NAME`, and `[services NAME]` has `endpoint_url` under `s3 =`.
    fn endpoint_in_services(&self) -> Option<&str> {
        let key = PropertiesKey::builder()
            .section_key("services")
            .section_name(self.get("services")?)
            .property_name("s3")
            .sub_property_name("endpoint_url")
            .build();
        let endpoint = self.config.other_sections().get(&key.ok()?)?;
        Some(endpoint)
    }

    /// The profile itself has `endpoint_url` under `s3 =`. `aws-config` leaves such lines as text.
    /// Passing over this endpoint would send to Amazon the requests meant for another server.
    fn endpoint_under_s3(&self) -> Option<&str> {
        for line in self.get("s3")?.lines() {
            if let Some((setting, value)) = line.split_once('=')
                && setting.trim() == "endpoint_url"
            {
                // A comment may follow.
                return value.split_whitespace().next();
            }
        }
        None
    }
}

/// A setting of the chosen profile in one file.
pub(super) fn non_blank<'a>(file: &'a ProfileSet, setting: &str) -> Option<&'a str> {
    file.get(setting).filter(|value| !value.is_empty())
}

impl FileSpec {
    /// `None` if the file lies in a home folder, and there is none.
    fn path(&self, variables: &Variables) -> Option<PathBuf> {
        let path = variables.get(self.variable).unwrap_or(self.usual_path);
        let Some(under_home) = path.strip_prefix("~/") else {
            return Some(path.into());
        };
        let home = variables.first_of(&["HOME", "USERPROFILE"])?;
        Some(Path::new(home).join(under_home))
    }

    /// The file's text. A missing file is empty.
    fn read(&self, variables: &Variables) -> Result<String, String> {
        let Some(path) = self.path(variables) else {
            return Ok(String::new());
        };
        match std::fs::read(&path) {
            Ok(bytes) => {
                let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(&bytes);
                Ok(text.into_owned())
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            // Containers often run as a user who cannot enter their home folder.
            Err(_) if variables.get(self.variable).is_none() => Ok(String::new()),
            Err(error) => Err(format!(
                "{}, named by {}, cannot be read: {error}",
                path.display(),
                self.variable
            )),
        }
    }

    fn parse(
        &self,
        text: &str,
        profile_name: &str,
        variables: &Variables,
    ) -> Result<ProfileSet, String> {
        let files = EnvConfigFiles::builder()
            .with_contents(self.kind, text)
            .build();
        // With the text and the name given, the file system and the environment go unused.
        let file_system = Default::default();
        let environment = Default::default();
        let profile_name = Some(profile_name.to_owned().into());
        let parsing = aws_config::profile::load(&file_system, &environment, &files, profile_name);

        futures::executor::block_on(parsing).map_err(|error| {
            // The cause spreads over two lines. It gives a line's number, and none of its content.
            let cause = error.source().unwrap_or(&error).to_string();
            let words: Vec<_> = cause.split_whitespace().collect();
            format!(
                "{} cannot be used ({}). Correct that line",
                self.path(variables).unwrap_or_default().display(),
                words.join(" ")
            )
        })
    }
}
