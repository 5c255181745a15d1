"""Credentials and endpoints: where they come from, what is said when they are wrong, and that they stay secret.

The ways to sign in that need no real S3 server are tested in tests/suite/credentials.
"""

import socket

import made
import pytest
from servers import HOST, KEY_ID, PUBLIC_BUCKET, READER_KEY_ID, SECRET_KEY, environment
from support import query, steplake

COUNT = "SELECT count(*) AS n FROM node_stats"
NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
TOKEN = "DummySessionToken0123"


@pytest.fixture
def profile(tmp_path):
    return made.write(tmp_path / "logs/run_metadata.pb", made.step_stats([5]))


def failure(*arguments, env):
    ran = steplake(*arguments, env=env, exits=(1,))
    printed = ran.stdout.decode() + ran.stderr
    for secret in [KEY_ID, SECRET_KEY, TOKEN, env.get("AWS_ACCESS_KEY_ID"), env.get("AWS_SECRET_ACCESS_KEY")]:
        assert secret is None or secret not in printed
    assert "<" not in printed and "Generic" not in printed, printed
    return ran.stderr


def assert_every_use_says(text, url, profile, env):
    for arguments in [("query", COUNT, url), ("export", "--parquet", url, profile), ("schema", "--ddl", "spark", url)]:
        assert text in failure(*arguments, env=env)


def test_keys_and_region_come_from_a_profile(s3, proxy, prefix, profile, tmp_path):
    s3.put(f"{prefix}/a.pb", profile.read_bytes())
    keys = f"aws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET_KEY}\n"
    made.write(tmp_path / ".aws/credentials", f"[default]\n{keys.replace(KEY_ID, READER_KEY_ID)}[team]\n{keys}")
    made.write(tmp_path / ".aws/config", "[default]\nregion = eu-west-1\n[profile team]\nregion = us-west-2\n")
    files = {"HOME": str(tmp_path), "AWS_SHARED_CREDENTIALS_FILE": None, "AWS_CONFIG_FILE": None}
    for name, key_id, region in [("team", KEY_ID, "us-west-2"), (None, READER_KEY_ID, "eu-west-1")]:
        env = environment(proxy.port, AWS_PROFILE=name, **NO_KEYS, **files)
        assert query(COUNT, f"s3://{prefix}", env=env)["n"].to_pylist() == [1]
        signed = proxy.requests[-1].headers["authorization"]
        assert f"={key_id}/" in signed and f"/{region}/" in signed


def test_a_public_bucket_is_read_unsigned(s3, proxy, profile):
    s3.put(f"{PUBLIC_BUCKET}/unsigned/a.pb", profile.read_bytes())
    env = environment(proxy.port, AWS_SKIP_SIGNATURE="true")
    assert query(COUNT, f"s3://{PUBLIC_BUCKET}/unsigned", env=env)["n"].to_pylist() == [1]
    assert not any("authorization" in request.headers for request in proxy.requests)


def test_access_to_what_is_under_a_prefix_is_enough(s3, proxy, prefix, profile):
    s3.put(f"{prefix}/a.pb", profile.read_bytes())
    proxy.fault = lambda request: (403, "") if request.path == f"/{prefix}" else None
    assert query(COUNT, f"s3://{prefix}", env=environment(proxy.port))["n"].to_pylist() == [1]


@pytest.mark.parametrize("wrong", [{"AWS_ACCESS_KEY_ID": "WRONGKEYID"}, {"AWS_SECRET_ACCESS_KEY": "wrongsecret"}])
def test_a_wrong_key(s3, prefix, profile, wrong):
    assert_every_use_says("does not accept the credentials", f"s3://{prefix}", profile, environment(s3.port, **wrong))


def test_a_key_that_may_not_write(s3, prefix, profile):
    env = environment(s3.port, AWS_ACCESS_KEY_ID=READER_KEY_ID)
    assert "access is denied" in failure("export", "--parquet", f"s3://{prefix}", profile, env=env)


def test_no_keys(proxy, prefix, profile):
    assert_every_use_says("no AWS credentials are set", f"s3://{prefix}", profile, environment(proxy.port, **NO_KEYS))
    assert proxy.requests == []


def test_a_missing_bucket_and_a_missing_object(s3, prefix, profile):
    assert_every_use_says("there is no bucket `missing`", "s3://missing/logs", profile, environment(s3.port))
    assert "no object has this name" in failure("query", COUNT, f"s3://{prefix}", env=environment(s3.port))


def test_an_endpoint_that_is_down(profile):
    # A port that is bound but not listening refuses connections, and nothing else can take it.
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        env = environment(closed.getsockname()[1], AWS_MAX_ATTEMPTS="2")
        assert_every_use_says(f"{env['AWS_ENDPOINT_URL']} cannot be reached", "s3://test/logs", profile, env)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ((301, "<Code>PermanentRedirect</Code>", ("x-amz-bucket-region", "eu-north-1")), "Set AWS_REGION=eu-north-1"),
        ((400, "<Code>ExpiredToken</Code>"), "the session token has expired"),
    ],
)
def test_a_refusal_of_every_request_is_explained(proxy, profile, answer, expected):
    proxy.fault = lambda request: answer
    assert_every_use_says(expected, "s3://test/logs", profile, environment(proxy.port))


def test_google_credentials_of_an_unusable_kind_are_named(proxy, profile, tmp_path):
    key = made.write(tmp_path / "key.json", '{"type": "external_account"}')
    env = environment(
        proxy.port, GOOGLE_APPLICATION_CREDENTIALS=str(key), GOOGLE_BASE_URL=f"http://{HOST}:{proxy.port}"
    )
    assert_every_use_says("the kind `external_account`", "gs://test/logs", profile, env)
    assert proxy.requests == []


@pytest.mark.parametrize(
    ("status", "code", "expected"),
    [
        (403, "SignatureDoesNotMatch", "does not accept the credentials"),
        (400, "AuthorizationHeaderMalformed", "Set AWS_REGION"),
        (301, "PermanentRedirect", "Set AWS_REGION"),
        (400, KEY_ID, "refuses the request (HTTP 400)"),
        (503, "SlowDown", "keeps failing (HTTP 503 SlowDown)"),
    ],
)
def test_an_answer_that_repeats_the_credentials_is_not_shown(s3, proxy, prefix, profile, status, code, expected):
    def echo(request):
        if "/node_stats/" in request.path or (request.method == "GET" and request.path.endswith("b.pb")):
            return status, f"<Error><Code>{code}</Code><Message>{request.headers} {TOKEN}</Message></Error>"

    s3.put(f"{prefix}/logs/a.pb", profile.read_bytes())
    s3.put(f"{prefix}/logs/b.pb", profile.read_bytes())
    steplake("export", "--parquet", f"s3://{prefix}/lake", profile, env=environment(s3.port))
    proxy.fault = echo
    env = environment(proxy.port, AWS_MAX_ATTEMPTS="1")
    # The first of these fails inside the query engine, and the second is stored in `diagnostics`.
    assert expected in failure("query", "SELECT * FROM node_stats", f"s3://{prefix}/lake", env=env)
    lake = profile.parent.parent / "lake"
    steplake("export", "--parquet", lake, "--compression", "none", f"s3://{prefix}/logs", env=env, exits=(3,))
    stored = b"".join(path.read_bytes() for path in lake.rglob("*.*") if path.is_file())
    assert expected.encode() in stored
    assert not any(secret.encode() in stored for secret in [KEY_ID, SECRET_KEY, TOKEN])


def test_a_password_in_a_url_is_refused_and_not_shown(proxy, profile):
    url = f"s3://{KEY_ID}:{SECRET_KEY}@test/logs"
    env = environment(proxy.port)
    assert_every_use_says("may not hold credentials", url, profile, env)
    env["AWS_ENDPOINT_URL"] = f"http://{KEY_ID}:{TOKEN}@{HOST}:{proxy.port}"
    assert_every_use_says("AWS_ENDPOINT_URL is not a usable endpoint", "s3://test/logs", profile, env)
    assert proxy.requests == []
