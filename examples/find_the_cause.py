"""From a slow job to its cause. Run it as a script, or cell by cell in an editor that knows `# %%`.

The job is a sample: two PyTorch ranks that train one model, far more slowly than they should.
"""

# %% Open the profiles, and read the summary. Its findings come first.
from pathlib import Path

import steplake

PROFILES = Path(__file__).resolve().parents[1] / "samples/recorded/torch_ranks"

job = steplake.open(PROFILES)
summary = job.summary()
print(summary)

# %% The first finding names an analysis that shows its evidence. Here, one rank is last in every step.
finding = summary.findings[0]
evidence = job.analyze(finding.analysis, **finding.parameters)
for step in evidence:
    print(f"step {step['step']}: {step['host']} is {step['lag_ns'] / 1e6:.0f} ms late")
late_host = next(iter(evidence))["host"]

# %% What does that rank spend its time on? Open the job again, with only that rank.
[top_op] = steplake.open(PROFILES, hosts=late_host).analyze("top_ops", top=1)
print(f"{late_host} spends {top_op['per_step_ns'] / 1e6:.0f} ms of each step in {top_op['name']}")

# %% Is its hardware slow, or does it have more to do? The shapes of that op show that it has 32 times the rows.
shapes = job.sql(
    """
    SELECT host, tensor_shapes, round(avg(duration_ns) / 1e6, 1) AS mean_ms
    FROM events WHERE name = $op GROUP BY host, tensor_shapes ORDER BY host, mean_ms DESC
    """,
    op=top_op["name"],
)
print(shapes)

# %% Keep a page to attach to the bug. In a notebook, the report also shows below the cell.
job.report("report.html")
