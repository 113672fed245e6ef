"""An application `stock` whose structures a test writes by itself, version after version."""

import json
import uuid

from .applications import Application, Datasource
from .requests import Destination


def field(name, type_, **more):
    return {"name": name, "type": type_, **more}


def datasource(site, fields, /, name="items", key=("id",), key_figures=("count",), record="Row", **settings):
    path = site.folder / f"{uuid.uuid4().hex}.avsc"
    path.write_text(json.dumps({"type": "record", "name": record, "fields": fields}))
    return Datasource(name, key, key_figures, {"schema": str(path)} | settings)


def configure(site, *datasources, **settings):
    site.reconfigure(Application("stock", datasources, **settings))


def created(number, name="items", **fields):
    return {"document": str(number), "changes": {name: [{"after": {"id": number, **fields}}]}}


def served(site):
    bridge = site.serve()
    site.run()
    return bridge


def values(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def initial(destination):
    path = destination.path()
    site = destination.site
    site.call("confirm", destination.ask("--mode", "init", "--out", path)["id"])
    return [json.loads(line) for line in path.read_text().splitlines()]


def state_of(site, name, *fields):
    """These fields of each row of a new init, sorted."""
    return sorted(values(initial(Destination(site, name)), *fields))


def load_setup(site, **files):
    site.call("setup", "begin", "stock")
    for name, rows in files.items():
        path = site.folder / f"{name}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        site.call("setup", "load", name, path)
    site.call("setup", "finish", "stock")


def refusal(site, *arguments, status=3):
    """The code of a call's error."""
    return site.ask(*arguments, status=status)["error"]["code"]
