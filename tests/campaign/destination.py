"""A warehouse that takes an application's deltas by `deltaq request`, as the manual says to."""

import shutil

import fastavro

from .application import TABLES
from .history import parts_of

NAME = "warehouse"


class Destination:
    """Any call may fail, with or without an effect."""

    def __init__(self, installation, application, history):
        self._ask = installation.ask
        self._application = application
        self._loads = history.loads
        self._folder = installation.folder / f"delta-{application.name}"
        self._booked = None  # the summary of the last request that it booked
        self._in_doubt = True

    def start(self):
        """True once it has an init."""
        self._booked = self._request("--mode", "init-no-data", "--from", "earliest")
        return self._booked is not None

    def load(self):
        """True if it booked a delta."""
        options = self._options()
        if options is None:
            return False
        shutil.rmtree(self._folder, ignore_errors=True)
        summary = self._request("--out", self._folder, "--format", "avro", *options)
        self._in_doubt = True
        if summary is None:
            return False
        self._loads.append({table: self._read(table) for table in TABLES})
        self._booked = summary
        if not self._application.stores_pointer:
            self._in_doubt = self._ask("confirm", summary["id"]) is None
        return True

    def _options(self):
        """Those of the next request, or None if the last one could not be settled."""
        if self._application.stores_pointer:
            return ["--after", self._booked["pointer"]]
        if not self._in_doubt:
            return []
        listed = self._ask("requests", "--datasource", self._application.datasource("heads"))
        if listed is None:
            return None
        newest = listed["requests"][-1]
        booked = newest["id"] == self._booked["id"]
        if newest["status"] == "yellow" and self._ask("confirm" if booked else "fail", newest["id"]) is None:
            return None
        return [] if booked else ["--repeat"]

    def _request(self, *options):
        return self._ask("request", self._application.name, "--destination", NAME, *options)

    def _read(self, table):
        with (self._folder / f"{self._application.datasource(table)}.avro").open("rb") as file:
            return parts_of(fastavro.reader(file))
