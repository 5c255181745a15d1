//! One server on loopback that stands in for S3, STS, single sign-on and a container's agent.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::support::sample;

/// The only object.
pub const OBJECT_URL: &str = "s3://logs/gpu_streams.pbtxt";
/// Part of every secret in these tests, so that one search shows whether any has leaked.
pub const SECRET: &str = "DummySecret";

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// The access key that the request is signed with, or else empty.
    pub fn key_id(&self) -> &str {
        let Some((_, scope)) = self.header("authorization").split_once("Credential=") else {
            return "";
        };
        scope.split('/').next().unwrap()
    }

    pub fn is_for_bucket(&self) -> bool {
        self.path.starts_with("/logs")
    }
}

pub struct MockAws {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl MockAws {
    pub fn start() -> MockAws {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&requests);
        thread::spawn(move || {
            for mut connection in listener.incoming().flatten() {
                let Some(request) = read_request(&connection) else {
                    continue;
                };
                log.lock().unwrap().push(request.clone());
                // A client may hang up once it has read enough.
                let _ = connection.write_all(&respond(&request));
            }
        });
        MockAws { url, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(connection: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(connection);
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let first_line = lines.next()?;
    let mut words = first_line.split(' ');
    let mut request = Request {
        method: words.next()?.to_owned(),
        path: words.next()?.to_owned(),
        headers: BTreeMap::new(),
        body: String::new(),
    };
    for line in lines.take_while(|line| !line.is_empty()) {
        let (name, value) = line.split_once(':')?;
        let value = value.trim().to_owned();
        request.headers.insert(name.to_lowercase(), value);
    }
    let body_bytes = request.header("content-length").parse().unwrap_or(0);
    let mut body = reader.take(body_bytes);
    body.read_to_string(&mut request.body).ok()?;
    Some(request)
}

fn response(status: u16, headers: &str, body: &[u8]) -> Vec<u8> {
    let head = format!(
        "HTTP/1.1 {status} Mock\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

fn respond(request: &Request) -> Vec<u8> {
    if request.path == "/logs/gpu_streams.pbtxt" {
        return object(request);
    }
    if request.body.contains("Action=AssumeRole") {
        return assumed_role(request);
    }
    let body = if request.path.starts_with("/federation/credentials") {
        format!(
            r#"{{"roleCredentials": {{"accessKeyId": "SSOKEY", "secretAccessKey": "{SECRET}",
                "sessionToken": "SSOKEY{SECRET}", "expiration": 4102444800000}}}}"#
        )
    } else if request.path == "/container" {
        credentials_json("CONTAINERKEY", "Token")
    } else {
        return response(403, "", format!("{SECRET} {request:?}").as_bytes());
    };
    response(200, "", body.as_bytes())
}

/// Credentials as a command or a container's agent gives them. They differ in the token's name.
pub fn credentials_json(key_id: &str, token_field: &str) -> String {
    format!(
        r#"{{"Version": 1, "AccessKeyId": "{key_id}", "SecretAccessKey": "{SECRET}",
            "{token_field}": "{key_id}{SECRET}", "Expiration": "2100-01-01T00:00:00Z"}}"#
    )
}

fn object(request: &Request) -> Vec<u8> {
    // It is smaller than the first range that is asked for, so every answer is the whole of it.
    let content = std::fs::read(sample("made/gpu_streams.pbtxt")).unwrap();
    let size = content.len();
    let headers = "etag: \"1\"\r\nlast-modified: Thu, 01 Jan 2026 00:00:00 GMT\r\n";
    if request.method == "HEAD" {
        let mut head = response(200, headers, &content);
        head.truncate(head.len() - size);
        return head;
    }
    let headers = format!("{headers}content-range: bytes 0-{}/{size}\r\n", size - 1);
    response(206, &headers, &content)
}

/// Grants any role but the one named `forbidden`.
fn assumed_role(request: &Request) -> Vec<u8> {
    if request.body.contains("forbidden") {
        let body = format!(
            "<ErrorResponse><Error><Code>AccessDenied</Code><Message>{SECRET}</Message></Error>\
             </ErrorResponse>"
        );
        return response(403, "", body.as_bytes());
    }
    let action = if request.body.contains("WithWebIdentity") {
        "AssumeRoleWithWebIdentity"
    } else {
        "AssumeRole"
    };
    let body = format!(
        "<{action}Response><{action}Result><Credentials><AccessKeyId>ROLEKEY</AccessKeyId>\
         <SecretAccessKey>{SECRET}</SecretAccessKey><SessionToken>ROLEKEY{SECRET}</SessionToken>\
         <Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></{action}Result>\
         </{action}Response>"
    );
    response(200, "", body.as_bytes())
}
