"""Find out why a PyTorch, JAX or TensorFlow job is slow or out of memory, from its profiles.

`open` reads profiles or a dataset, and gives a `Session` to ask questions of. `export` turns
profiles into a Parquet dataset, and `diff` compares two sets of runs.

    session = steplake.open("logs/train")
    print(session.summary())
    session.sql("SELECT op_type, sum(self_ns) AS ns FROM ops GROUP BY 1").to_pandas()
"""

from ._dataset import RemovedSource, Verification, ddl, export, files, remove, verify
from ._diff import Change, Diff, SettingChange, diff
from ._errors import (
    DamagedInputError,
    DamageWarning,
    DatasetError,
    Error,
    ForkError,
    InternalError,
    MemoryLimitError,
    MissingPackageError,
    NoDataError,
    NothingChosenError,
    ProfileWarning,
    QueryError,
    StorageError,
    UsageError,
)
from ._native import VERSION
from ._outcome import Diagnostic, Outcome
from ._reference import Analysis, Column, Parameter, Table, analyses, tables
from ._report import Report
from ._result import Result
from ._session import Session, open
from ._sources import ProfileFile
from ._summary import DeviceTime, Finding, LineTime, MemoryPeak, OpTime, RunSummary, StepTimes, Summary

__version__: str = VERSION

__all__ = [
    "Analysis",
    "Change",
    "Column",
    "DamageWarning",
    "DamagedInputError",
    "DatasetError",
    "DeviceTime",
    "Diagnostic",
    "Diff",
    "Error",
    "Finding",
    "ForkError",
    "InternalError",
    "LineTime",
    "MemoryLimitError",
    "MemoryPeak",
    "MissingPackageError",
    "NoDataError",
    "NothingChosenError",
    "OpTime",
    "Outcome",
    "Parameter",
    "ProfileFile",
    "ProfileWarning",
    "QueryError",
    "RemovedSource",
    "Report",
    "Result",
    "RunSummary",
    "Session",
    "SettingChange",
    "StepTimes",
    "StorageError",
    "Summary",
    "Table",
    "UsageError",
    "Verification",
    "analyses",
    "ddl",
    "diff",
    "export",
    "files",
    "open",
    "remove",
    "tables",
    "verify",
]
