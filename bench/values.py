"""Large values that pass through refs."""

import json

from jobs import Task, each, emit, plan
from measure import Bench, bytes_in
from rows import Row, Rows


def within_items(bench: Bench) -> Rows:
    size, count = 1_000_000, 200
    text = f"{{{{ 'x' * {size} }}}}"
    source: Task = {"id": "big", "skill": "template", "inputs": {"template": text}}
    readers = each(count, emit("task", "${item}", text={"own": "${item}: ${big}"}))
    ran = bench.run(plan(bench, [source, readers], outputs=count))
    copies = bytes_in(ran.folder / "run/blobs") // size
    work = f"1 MB within the inputs of each of {count} items"
    yield Row(work, f"{copies} copy in the journal", "stored once", copies == 1)


def long_list(bench: Bench) -> Rows:
    items = [{"id": n, "name": f"item {n}", "tags": ["a", "b"]} for n in range(520_000)]
    read: Task = {"id": "list", "skill": "read-file", "inputs": {"path": "list.txt"}}
    inputs = {"path": "copy.txt", "content": "${list}"}
    write: Task = {"id": "copy", "skill": "write-file", "inputs": inputs}
    job = plan(bench, [read, write], "--allow", "write:copy.txt", version=2)
    job.files["list.txt"] = text = json.dumps(items)
    (ours,) = bench.alternate(job)
    is_whole = json.loads((ours.runs[0].folder / "copy.txt").read_text()) == items
    work = f"A JSON list of {len(text) / 1e6:.0f} MB, read and written through a ref"
    is_met = is_whole and ours.megabytes < 600
    yield Row(work, f"{ours}, {ours.megabytes:.0f} MB", "under 600 MB", is_met)
