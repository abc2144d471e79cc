"""A throwaway S3 on loopback: moto's server, or MinIO if FASTDATAX_TEST_S3 is "minio"."""

import os
import signal
import sys
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.request import ProxyHandler, build_opener

import pytest

from fastdatax.errors import ConnectError
from tests.releases.fetch import program
from tests.servers import PASSWORD, USER, free_port, running

BUCKET = "tests"


@dataclass
class S3Server:
    port: int
    health_path: str
    pid: int | None = None
    client: object = None

    @property
    def endpoint(self):
        return f"http://127.0.0.1:{self.port}"

    def connect(self):
        try:
            return build_opener(ProxyHandler({})).open(self.endpoint + self.health_path)
        except OSError as error:
            raise ConnectError(str(error)) from None


class S3Folder:
    """A test's own folder, reached without fastdatax. `key` is its path without the bucket."""

    def __init__(self, server):
        self.server = server
        self.client = server.client
        self.key = uuid.uuid4().hex
        self.path = f"{BUCKET}/{self.key}"
        self.login = {"endpoint": server.endpoint, "bucket": BUCKET, "accessId": USER, "accessKey": PASSWORD}

    def put(self, name, content):
        self.client.put_object(Bucket=BUCKET, Key=f"{self.key}/{name}", Body=content)

    def files(self):
        """The content of every object below the folder, by its relative path."""
        found = self.client.list_objects_v2(Bucket=BUCKET, Prefix=f"{self.key}/").get("Contents", [])
        objects = {each["Key"]: self.client.get_object(Bucket=BUCKET, Key=each["Key"]) for each in found}
        return {key.removeprefix(f"{self.key}/"): each["Body"].read() for key, each in objects.items()}

    def uploads(self):
        """The multipart uploads that are neither completed nor aborted."""
        # MinIO takes a prefix for a whole key.
        uploads = self.client.list_multipart_uploads(Bucket=BUCKET).get("Uploads", [])
        return [upload for upload in uploads if upload["Key"].startswith(f"{self.key}/")]


@contextmanager
def _moto(folder):
    server = S3Server(free_port(), "/")
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(server.port)]
    with running(server, command, folder, signal.SIGKILL):
        yield server


@contextmanager
def _minio(folder):
    server = S3Server(free_port(), "/minio/health/cluster")
    settings = {"ROOT_USER": USER, "ROOT_PASSWORD": PASSWORD, "BROWSER": "off", "UPDATE": "off"}
    settings["KMS_SECRET_KEY"] = f"tests:{'A' * 43}="  # for encryption on the server
    command = ["env", f"HOME={folder}", *(f"MINIO_{name}={value}" for name, value in settings.items())]
    command += [program("minio"), "server", "--address", f"127.0.0.1:{server.port}", folder / "data"]
    with running(server, command, folder, signal.SIGKILL):
        yield server


@contextmanager
def _with_bucket(starting):
    import boto3  # slow, and most sessions do without it
    from botocore.config import Config

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with starting as server:
            server.client = boto3.client(
                "s3",
                endpoint_url=server.endpoint,
                aws_access_key_id=USER,
                aws_secret_access_key=PASSWORD,
                region_name="us-east-1",
                config=Config(proxies={}, defaults_mode="legacy"),
            )
            server.client.create_bucket(Bucket=BUCKET)
            yield server


@pytest.fixture(scope="session")
def moto_server(tmp_path_factory):
    with _with_bucket(_moto(tmp_path_factory.mktemp("moto"))) as server:
        yield server


@pytest.fixture(scope="session")
def s3_server(request, tmp_path_factory):
    if os.environ.get("FASTDATAX_TEST_S3") == "minio":
        with _with_bucket(_minio(tmp_path_factory.mktemp("minio"))) as server:
            yield server
    else:
        yield request.getfixturevalue("moto_server")


@pytest.fixture
def s3(s3_server):
    return S3Folder(s3_server)
