"""Sources and datasets in a real S3 server."""

import collections
import itertools
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import made
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import copy_files
from servers import CUT_BODY, HANG_UP, HOST, LOSE_ANSWER, PUBLIC_BUCKET, environment
from support import SAMPLES, STEPLAKE, TIMEOUT_SECONDS, assert_same_dataset, query, steplake, text_of

TOTALS = "SELECT count(*) AS n, sum(duration_ns) AS ns FROM node_stats"
MIB = 1 << 20


def totals(source, **options):
    return tuple(query(TOTALS, source, **options).to_pylist()[0].values())


def download(s3, key, folder):
    for path in s3.keys(key):
        made.write(folder / path.removeprefix(f"{key}/"), s3.files.open_input_file(path).read())
    return folder


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """3,000 nodes of 7 microseconds, with 20 MB of labels."""
    return made.write(tmp_path_factory.mktemp("large") / "run_metadata.pb", made.step_stats([7] * 3000, 7000))


def test_an_export_from_bucket_to_bucket_equals_a_local_one(s3, prefix, tmp_path):
    s3.put_folder(f"{prefix}/samples", SAMPLES)
    arguments = ["export", "--parquet", f"s3://{prefix}/lake", f"s3://{prefix}/samples"]
    steplake(*arguments, env=environment(s3.port))
    steplake("export", "--parquet", tmp_path / "local", SAMPLES)
    assert_same_dataset(download(s3, f"{prefix}/lake", tmp_path / "copy"), tmp_path / "local", but_for=["path"])
    assert totals(f"s3://{prefix}/lake/", env=environment(s3.port)) == totals(SAMPLES)
    assert "wrote 0 rows" in steplake(*arguments, env=environment(s3.port)).stderr
    for engine, place in [("duckdb", f"'s3://{prefix}/lake/events/*"), ("spark", f"'s3a://{prefix}/lake/events'")]:
        assert place in text_of("schema", "--ddl", engine, f"s3://{prefix}/lake", env=environment(s3.port))


def test_a_listing_of_more_than_1000_objects_is_complete(s3, prefix, tmp_path):
    for micros in range(1, 1101):
        made.write(tmp_path / f"{micros}.pb", made.step_stats([micros]))
    copy_files(str(tmp_path), prefix, destination_filesystem=s3.files)
    assert totals(f"s3://{prefix}", env=environment(s3.port)) == (1100, 1000 * sum(range(1, 1101)))


def test_odd_keys_are_taken_literally(s3, prefix):
    runs = ["a b", "lr=0.1&x+y", "100%", "%41", "what?#", "naïve☃", "[0]*{1}", "it's;<a>", "me@host:1"]
    for run in runs:
        s3.put(f"{prefix}/logs/{run}/{run}.pb", made.step_stats([5]))
    lake = f"s3://{prefix}/{' '.join(runs)}"
    env = environment(s3.port)
    steplake("export", "--parquet", lake, f"s3://{prefix}/logs", env=env)
    assert sorted(query("SELECT run FROM node_stats", lake, env=env)["run"].to_pylist()) == sorted(runs)
    assert f"{lake[5:]}/_steplake.json" in s3.keys(prefix)
    assert totals(f"s3://{prefix}/logs/%41/%41.pb", env=env) == (1, 5000)


def test_folder_markers_and_empty_files_are_no_damage(s3, prefix):
    s3.files.create_dir(f"{prefix}/logs/nothing")
    s3.files.create_dir(f"{prefix}/lake")
    s3.put(f"{prefix}/logs/a/_SUCCESS", b"")
    s3.put(f"{prefix}/logs/a/events.out.tfevents.1.host", b"")
    s3.put(f"{prefix}/logs/a/run_metadata.pb", made.step_stats([5]))
    steplake("export", "--parquet", f"s3://{prefix}/lake", f"s3://{prefix}/logs", env=environment(s3.port))
    sources = query("SELECT size_bytes = 0 AS is_empty FROM sources", f"s3://{prefix}/lake", env=environment(s3.port))
    assert sorted(sources["is_empty"].to_pylist()) == [False, True]


def test_only_the_head_of_an_unrelated_object_is_fetched(s3, proxy, prefix):
    s3.put(f"{prefix}/checkpoint.data", b"\xff" * (5 * MIB))
    s3.put(f"{prefix}/run_metadata.pb", made.step_stats([5]))
    assert totals(f"s3://{prefix}", env=environment(proxy.port)) == (1, 5000)
    assert 0 < proxy.answer_bytes("checkpoint.data") <= 64 << 10


def test_a_large_file_goes_up_in_parts_and_is_queried_by_ranges(s3, proxy, prefix, large):
    env = environment(proxy.port)
    steplake("export", "--parquet", f"s3://{prefix}", "--compression", "none", large, env=env)
    assert sum(request.body_bytes for request in proxy.requests if "partNumber" in request.path) > 20e6
    assert max(request.body_bytes for request in proxy.requests) <= 8 * MIB
    labels = pq.read_table(f"{prefix}/node_stats", columns=["timeline_label"], filesystem=s3.files)
    assert labels["timeline_label"].to_pylist() == query("SELECT timeline_label FROM node_stats", large)[0].to_pylist()

    proxy.requests.clear()
    assert totals(f"s3://{prefix}", env=env) == (3000, 21_000_000)
    fetched = [request for request in proxy.requests if request.path.endswith(".parquet")]
    assert {request.path.split("/")[-2] for request in fetched} == {"sources", "node_stats"}
    assert 0 < proxy.answer_bytes("/node_stats/") < 0.01 * 20e6


def test_a_log_is_streamed(s3, prefix, tmp_path):
    """Memory must not follow the size of the log, so one of 300 MiB is read in less than half of that."""
    log = next(SAMPLES.glob("recorded/logs/**/*tfevents*")).read_bytes()
    with s3.files.open_output_stream(f"{prefix}/events.out.tfevents.1.host") as out:
        filler = made.record(made.field(5, made.field(1, made.field(1, b"x" * MIB))))
        for _ in range(300):
            out.write(filler)
        out.write(log)
    command = [STEPLAKE, "export", "--threads", "1", "--parquet", tmp_path / "lake", f"s3://{prefix}"]
    # A process is charged the memory that its parent had when it forked, so a small one stands in between.
    measure = "import resource as r, subprocess as s, sys; s.check_call(sys.argv[1:]); print(r.getrusage(-1)[2])"
    peak_kib = subprocess.check_output([sys.executable, "-c", measure, *command], env=environment(s3.port))
    s3.files.delete_dir(prefix)
    assert totals(tmp_path / "lake") == totals(made.write(tmp_path / "events.out.tfevents.1.host", log))
    assert int(peak_kib) < 150 << 10


def test_choosing_a_run_fetches_nothing_of_another(s3, proxy, prefix, tmp_path):
    for micros in range(1, 6):
        made.write(tmp_path / f"run{micros}/a.pb", made.step_stats([micros]))
    lake = f"s3://{prefix}/lake"
    steplake("export", "--parquet", lake, tmp_path, env=environment(s3.port))
    own = query("SELECT source_id FROM sources WHERE run = 'run3'", lake, env=environment(s3.port))["source_id"][0]
    for arguments in [(TOTALS, "--run=run3"), (f"{TOTALS} WHERE run = 'run3'",)]:
        proxy.requests.clear()
        assert query(*arguments, lake, env=environment(proxy.port)).to_pylist() == [{"n": 1, "ns": 3000}]
        fetched = {found for it in proxy.requests for found in re.findall(r"/lake/\w+/([0-9a-f]{16})", it.path)}
        assert fetched == {f"{own.as_py():016x}"}
    steplake("remove", lake, "--run", "run[12]", env=environment(s3.port))
    steplake("verify", lake, env=environment(s3.port))
    assert totals(lake, env=environment(s3.port)) == (3, 12_000)


def test_an_upload_that_timed_out_is_retried(s3, proxy, prefix):
    def time_out_once(request):
        if request.method == "PUT" and "/node_stats/" in request.path and next(attempts[request.path]) == 0:
            return 400, "<Error><Code>RequestTimeout</Code></Error>"

    attempts = collections.defaultdict(itertools.count)
    proxy.fault = time_out_once
    source = SAMPLES / "made/gpu_streams.pbtxt"
    steplake("export", "--parquet", f"s3://{prefix}/lake", source, env=environment(proxy.port))
    assert attempts and totals(f"s3://{prefix}/lake", env=environment(s3.port)) == totals(source)


def test_an_object_whose_head_fails_is_not_taken_for_a_folder(s3, proxy, prefix):
    s3.put(f"{prefix}/logs/a.pb", made.step_stats([5]))
    s3.put(f"{prefix}/logs/empty.pb", b"")
    proxy.fault = lambda request: (500, "") if request.method == "HEAD" and request.path.endswith(".pb") else None
    env = environment(proxy.port, AWS_MAX_ATTEMPTS="1")
    for key in ["logs/a.pb", "logs"]:
        assert "keeps failing" in steplake("query", TOTALS, f"s3://{prefix}/{key}", env=env, exits=(1,)).stderr


@pytest.mark.parametrize("fault", [(503, "<Code>SlowDown</Code>"), (500, ""), HANG_UP, LOSE_ANSWER, CUT_BODY], ids=str)
def test_passing_errors_are_retried(s3, proxy, prefix, large, fault):
    def fail_first_of_each_kind(request):
        is_data = "node_stats" in request.path and "empty" not in request.path
        kind = (request.method, is_data, *(word in request.path for word in ["?", "/logs", "Number", "uploads"]))
        return fault if next(seen[kind]) == 0 else None

    seen = collections.defaultdict(itertools.count)
    env = environment(proxy.port)
    s3.put(f"{prefix}/logs/run_metadata.pb", large.read_bytes())
    export = ["export", "--parquet", f"s3://{prefix}/lake", "--compression", "none", "--replace", "--run", "a"]
    steplake(*export, SAMPLES / "made/gpu_streams.pbtxt", env=environment(s3.port))
    proxy.fault = fail_first_of_each_kind
    steplake(*export, f"s3://{prefix}/logs", env=env)
    assert {kind[0] for kind in seen} == {"HEAD", "GET", "PUT", "POST", "DELETE"}
    seen.clear()
    assert totals(f"s3://{prefix}/lake", env=env) == (3000, 21_000_000)
    assert pq.read_table(f"{prefix}/lake/node_stats", columns=["run"], filesystem=s3.files).num_rows == 3000


def test_a_download_goes_on_however_often_it_is_cut(s3, proxy, prefix):
    def halve_until_little_is_left(request):
        rest = re.fullmatch(r"bytes=(\d+)-", request.headers.get("range", ""))
        if rest and int(rest[1]) < 6e5:
            return CUT_BODY

    s3.put(f"{prefix}/run_metadata.pb", made.step_stats([7] * 100, 7000))
    # No request may be retried, so only the download itself can go on.
    proxy.fault = halve_until_little_is_left
    assert totals(f"s3://{prefix}/run_metadata.pb", env=environment(proxy.port, AWS_MAX_ATTEMPTS="1")) == (100, 700_000)
    assert len({request.headers.get("range") for request in proxy.requests}) > 4


def test_an_object_replaced_part_way_is_not_spliced(s3, proxy, prefix):
    def replace_before_the_rest(request):
        if request.headers.get("range") == "bytes=65536-":
            s3.put(f"{prefix}/run_metadata.pb", made.step_stats([next(micros)] * 100, 7000))

    micros = itertools.count(8)
    proxy.fault = replace_before_the_rest
    s3.put(f"{prefix}/run_metadata.pb", made.step_stats([7] * 100, 7000))
    ran = steplake("query", TOTALS, f"s3://{prefix}", env=environment(proxy.port), exits=(1, 3))
    assert "replaced while it was being read" in ran.stderr


def test_an_upload_that_fails_leaves_no_parts(proxy, prefix, large):
    proxy.fault = lambda request: (403, "") if "partNumber=2" in request.path else None
    export = ["export", "--parquet", f"s3://{prefix}", "--compression", "none", large]
    assert "access is denied" in steplake(*export, env=environment(proxy.port), exits=(1,)).stderr
    assert proxy.requests[-1].method == "DELETE" and "uploadId" in proxy.requests[-1].path


def test_an_export_killed_at_any_write_is_left_out_and_then_redone(s3, proxy, prefix, tmp_path):
    def kill_at_nth_write(request):
        if request.method in ("PUT", "DELETE") and next(writes) == nth:
            started.wait()
            process.kill()
            return HANG_UP

    proxy.fault = kill_at_nth_write
    lake = f"s3://{prefix}"
    env = environment(s3.port)
    steplake("export", "--parquet", lake, made.write(tmp_path / "kept/a.pb", made.step_stats([1])), env=env)
    source = made.write(tmp_path / "new/a.pb", made.step_stats([20]))
    seen = set()
    for nth in itertools.count():  # noqa: B007 (the fault reads it)
        export = ["export", "--parquet", lake, "--replace", source]
        writes = itertools.count()
        started = threading.Event()
        process = subprocess.Popen([STEPLAKE, *export], env=environment(proxy.port), stderr=subprocess.DEVNULL)
        started.set()
        if process.wait(TIMEOUT_SECONDS) == 0:
            break
        ran = steplake("query", "--format", "csv", TOTALS, lake, env=env, exits=(0, 3))
        seen.add((ran.returncode, ran.stdout.split()[1], "is incomplete" in ran.stderr))
        steplake(*export, env=env)
        assert pq.read_table(f"{prefix}/node_stats", columns=["run"], filesystem=s3.files).num_rows == 2
    # The source is not there yet, is incomplete, or is whole.
    assert seen - {(0, b"2,21000", False)} == {(0, b"1,1000", False), (3, b"1,1000", True)}
    assert totals(lake, env=env) == (2, 21_000)


def test_concurrent_exports_into_a_new_dataset_double_nothing(s3, prefix, tmp_path):
    sources = [made.write(tmp_path / f"logs/{index}/a.pb", made.step_stats([index])) for index in range(1, 5)]

    def export(own):
        steplake("export", "--parquet", f"s3://{prefix}", own, sources[0], env=environment(s3.port))

    with ThreadPoolExecutor(len(sources)) as pool:
        list(pool.map(export, sources))
    steplake("export", "--parquet", tmp_path / "local", *sources)
    assert_same_dataset(download(s3, prefix, tmp_path / "copy"), tmp_path / "local")


def test_a_race_between_two_lengths_of_a_log_counts_once_and_is_healed(s3, proxy, prefix, tmp_path):
    def log(folder, durations_micros):
        events = [made.field(8, made.field(2, made.step_stats([micros]))) for micros in durations_micros]
        return made.write(tmp_path / folder / "run/events.out.tfevents.1.host", b"".join(map(made.record, events)))

    def export_the_longer_meanwhile(request):
        if request.method == "PUT" and "/node_stats/" in request.path and "empty" not in request.path:
            steplake("export", "--parquet", lake, longer, env=env)

    shorter = log("early", [1])
    longer = log("late", [1, 2])
    lake = f"s3://{prefix}"
    env = environment(s3.port)
    proxy.fault = export_the_longer_meanwhile
    steplake("export", "--parquet", lake, shorter, env=environment(proxy.port))
    assert totals(lake, env=env) == (1, 1000)
    assert "other engines will read" in steplake("schema", "--ddl", "duckdb", lake, env=env).stderr
    steplake("export", "--parquet", lake, longer, env=env)
    assert totals(lake, env=env) == (2, 3000)
    assert steplake("schema", "--ddl", "duckdb", lake, env=env).stderr == ""


def test_the_google_client_works_against_a_server_with_the_same_xml_api(s3, proxy, tmp_path):
    """This is no Google server, and no token is fetched. It shows only that gs:// takes the same path as s3://."""
    env = environment(s3.port, STORAGE_EMULATOR_HOST=f"{HOST}:{proxy.port}", GOOGLE_BEARER_TOKEN="dummy")
    # The server takes a bearer token for one of its own, so the proxy keeps it back.
    tokens = set()
    proxy.fault = lambda request: tokens.add(request.headers.pop("authorization", ""))
    s3.put(f"{PUBLIC_BUCKET}/google/logs/a.pb", made.step_stats([5, 6]))
    place = f"gs://{PUBLIC_BUCKET}/google"
    steplake("export", "--parquet", f"{place}/lake", f"{place}/logs", env=env)
    assert totals(f"{place}/lake", env=env) == (2, 11_000)
    assert tokens and "Bearer dummy" not in tokens
