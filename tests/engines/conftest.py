"""What is too slow to set up twice."""

import os
import sys
import uuid

import made
import pytest
import servers
from pyspark.sql import SparkSession
from support import MORE_PROFILES, SAMPLES, DuckDB, Spark, steplake


@pytest.fixture(scope="session", autouse=True)
def _no_real_cloud():
    """No client may find a real account, a real endpoint or a metadata service, whatever a test forgets."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "GOOGLE_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        yield


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A cluster of two executor processes, each with one core and 1 GiB."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    # The queries are small and each runs once, so compiling them costs more than it saves.
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.driver.extraJavaOptions": quick_start,
        "spark.executor.extraJavaOptions": quick_start,
        "spark.cores.max": "2",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "600s",
        "spark.driver.memory": "2g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(tmp_path_factory.mktemp("spark")),
        "spark.locality.wait": "0",
        "spark.network.timeout": "900s",
        "spark.sql.broadcastTimeout": "900",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.sources.parallelPartitionDiscovery.threshold": "10000",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    yield session
    session.stop()


@pytest.fixture(scope="session", params=["duckdb", "spark"])
def new_engine(request):
    """Makes a connection that has no tables yet."""
    if request.param == "duckdb":
        return DuckDB
    session = request.getfixturevalue("spark")
    return lambda: Spark(session)


@pytest.fixture(scope="session")
def lake(tmp_path_factory):
    """Every profile at hand, under a folder that looks like a partition. Some of the public ones are damaged."""
    dataset = tmp_path_factory.mktemp("all") / "run=x" / "lake"
    steplake("export", "--parquet", dataset, SAMPLES)
    tpu = made.write(tmp_path_factory.mktemp("made") / "tpu.pbtxt", made.TPU)
    steplake("export", "--parquet", dataset, "--run", "tpu", tpu)
    if MORE_PROFILES.exists():
        steplake("export", "--parquet", dataset, "--run", "more", MORE_PROFILES, exits=(0, 3))
    return dataset


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with servers.seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as server:
        yield server


@pytest.fixture
def proxy(s3):
    with servers.Proxy(s3.port) as proxy:
        yield proxy
        proxy.shutdown()


@pytest.fixture
def prefix():
    """A bucket and a key that no other test uses."""
    return f"test/{uuid.uuid4().hex}"
