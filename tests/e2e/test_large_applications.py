"""No record has to hold the schemas of a whole application."""

import json
import os

from harness import Message
from harness.applications import Application, Datasource
from harness.luws import read_luws
from harness.setups import full, load

MESSAGE_BYTES_MAX = 600_000
# Each has about 50 KB of schema. Hundreds take minutes.
DATASOURCES = int(os.environ.get("DELTAQ_TEST_DATASOURCES", "14"))
FIELDS = 250


def wide_documents(folder):
    """Each datasource has its rows in an array of its own name. Its last field is returned too."""
    names = [f"f{number}".ljust(150, "x") for number in range(FIELDS - 2)]
    schema = [{"name": "id", "type": "string"}, {"name": "count", "type": "long"}]
    schema += [{"name": name, "type": "string", "default": ""} for name in names]
    parts = []
    for number in range(DATASOURCES):
        path = folder / f"part{number}.avsc"
        path.write_text(json.dumps({"type": "record", "name": path.stem, "fields": schema}))
        parts.append(Datasource(path.stem, ["id"], ["count"], {"schema": str(path), "rows": path.stem}))
    return Application("wide", parts, input="documents", document="id", partitions=2), names[-1]


def test_holds_images_seeds_and_more_lanes_work_with_more_schemas_than_fit_a_message(deploy, tmp_path):
    application, last_field = wide_documents(tmp_path)
    site, last = deploy(application), f"part{DATASOURCES - 1}"

    def post(name, count):
        document = {"id": name, last: [{"count": count, last_field: "end"}]}
        message = Message(name.encode(), json.dumps(document).encode())
        site.produce([message], properties={"partitioner": "murmur2_random"})

    def state():
        return {row["id"]: row["count"] for row in full(site, last)}

    bridge = site.serve()
    names = ["a", "b", "c", "d"]
    for name in names:
        post(name, 1)
    site.run()
    site.call("setup", "begin", "wide")
    for number in range(DATASOURCES - 1):
        load(site, f"part{number}", [])
    load(site, last, [{"id": "a", "count": 7}, {"id": "loaded", "count": 5}])
    site.call("setup", "finish", "wide")
    assert state() == dict.fromkeys(names, 1) | {"loaded": 5}

    site.call("lanes", "set", "wide", "2")
    bridge.stop()
    site.delete_store()
    confirmations = site.topic("confirmations")
    site.change_settings(lanes=2)
    bridge = site.serve()
    for name in [*names, "loaded"]:
        post(name, 2)
    site.run()
    luws = read_luws(site.kafka.read(site.topic(f"delta.{last}")), None)
    assert sum(row["count"] for luw in luws for row in luw.rows) == 2 * 5
    assert {luw.lane for luw in luws} == {0, 1}
    assert state() == dict.fromkeys([*names, "loaded"], 2)

    bridge.stop()
    site.kafka.create_topic(confirmations, 2)
    site.change_settings(confirmations=confirmations, update_mode="serialized")
    site.serve()
    post("a", 3)
    site.run()
    (hold,) = site.ask("held", "show", "wide", "--document", "a")["held"]
    assert [(row["count"], row[last_field]) for row in hold["rows"][last]] == [(3, "end")]
    for topic in "state.wide", "commands.wide":
        assert max(len(m.value or b"") for m in site.kafka.read(site.topic(topic))) < MESSAGE_BYTES_MAX
