"""A real S3 server, and a proxy in front of it that counts traffic and injects faults. Both stay on loopback."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from pyarrow.fs import FileSelector, S3FileSystem
from support import TIMEOUT_SECONDS

HOST = "127.0.0.1"
KEY_ID = "DUMMYKEYID0123456789"
SECRET_KEY = "dummy/secret+key0123456789"
READER_KEY_ID = "DUMMYREADER123456789"
PUBLIC_BUCKET = "public"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def environment(port, **changes):
    """Dummy keys and an explicit endpoint. A change to None removes a variable."""
    usual = {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
    }
    variables = os.environ | usual | changes | {"AWS_EC2_METADATA_DISABLED": "true"}
    return {name: value for name, value in variables.items() if value is not None}


@dataclass
class S3:
    port: int
    files: S3FileSystem

    def put(self, key, content):
        with self.files.open_output_stream(key, compression=None) as out:
            out.write(content)

    def put_folder(self, key, folder):
        for path in filter(Path.is_file, folder.rglob("*")):
            self.put(f"{key}/{path.relative_to(folder)}", path.read_bytes())

    def keys(self, prefix):
        found = self.files.get_file_info(FileSelector(prefix, recursive=True))
        return sorted(entry.path for entry in found if entry.is_file)


@contextlib.contextmanager
def seaweedfs(folder):
    def identity(name, key_id, actions):
        return {"name": name, "credentials": [{"accessKey": key_id, "secretKey": SECRET_KEY}], "actions": actions}

    identities = [
        identity("owner", KEY_ID, ["Admin", "Read", "Write", "List"]),
        identity("reader", READER_KEY_ID, ["Read", "List"]),
        {"name": "anonymous", "actions": [f"{action}:{PUBLIC_BUCKET}" for action in ["Read", "Write", "List"]]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [f"{part}.port{kind}" for part in ["s3", "master", "volume", "filer"] for kind in ["", ".grpc"]]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = ["weed", "server", "-dir=.", f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=256", "-volume.max=200", "-s3", "-s3.port.iceberg=0", "-s3.config=s3.json"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    files = S3FileSystem(
        access_key=KEY_ID,
        secret_key=SECRET_KEY,
        region="us-east-1",
        endpoint_override=f"http://{HOST}:{ports['s3.port']}",
        allow_bucket_creation=True,
        request_timeout=TIMEOUT_SECONDS,
    )
    with open(folder / "log", "wb") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not is_ready(files):
                assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.5)
            yield S3(ports["s3.port"], files)
        finally:
            # Its orderly stop takes 30 seconds, and its data is thrown away.
            server.kill()


def is_ready(files):
    try:
        files.create_dir("test")
        files.create_dir(PUBLIC_BUCKET)
        files.open_output_stream("test/ready").close()
    except OSError:
        return False
    return True


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body_bytes: int
    answer_bytes: int = 0


HANG_UP = "hang up before the request is passed on"
LOSE_ANSWER = "pass the request on, and then hang up"
CUT_BODY = "hang up half way through the answer's body"


class Proxy(ThreadingHTTPServer):
    """`fault(request)` returns None, one of the three faults above, or a status, a body and any headers."""

    request_queue_size = 128

    def __init__(self, upstream_port):
        super().__init__((HOST, 0), Relay)
        self.upstream_port = upstream_port
        self.port = self.server_address[1]
        self.requests = []
        self.fault = lambda request: None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up whenever they have read enough."""

    def answer_bytes(self, part_of_path):
        return sum(request.answer_bytes for request in self.requests if part_of_path in request.path)


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, len(body))
        self.server.requests.append(request)
        fault = self.server.fault(request)
        self.close_connection = fault in (HANG_UP, LOSE_ANSWER, CUT_BODY)
        if fault == HANG_UP:
            return
        if isinstance(fault, tuple):
            status = fault[0]
            content = fault[1].encode()
            headers = [("content-length", len(content)), *fault[2:]]
        else:
            # The Host header is kept, since it is signed.
            with contextlib.closing(http.client.HTTPConnection(HOST, self.server.upstream_port)) as upstream:
                upstream.request(self.command, self.path, body, request.headers)
                answer = upstream.getresponse()
                status = answer.status
                content = answer.read()
                headers = [(name, value) for name, value in answer.getheaders() if name.lower() != "transfer-encoding"]
                if not answer.getheader("content-length"):
                    headers.append(("content-length", len(content)))
        if fault == LOSE_ANSWER:
            return
        request.answer_bytes = len(content)
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if fault == CUT_BODY else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *arguments):
        pass
