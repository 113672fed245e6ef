"""An application under load. Each has documents of a head and some items, in two datasources."""

from dataclasses import dataclass
from pathlib import Path

TABLES = ("heads", "items")


@dataclass(frozen=True)
class Application:
    name: str
    input: str
    update_mode: str
    lanes: int
    per_second: int
    documents: int = 40
    text_chars: int = 20
    stores_pointer: bool = False  # whether its destination passes --after, rather than confirm

    @property
    def partitions(self):
        return 2 * self.lanes

    @property
    def confirmed(self):
        return self.update_mode == "serialized"

    @property
    def holds_postings(self):
        """Then only a document's postings keep their order, and not a partition's."""
        return self.confirmed or self.input == "debezium"

    def datasource(self, table):
        return f"{self.name}_{table}"

    def topic(self, bridge, part):
        return f"{bridge}.source.{self.name}.{part}"

    def topics(self, bridge):
        """Those that producers write, with their numbers of partitions."""
        parts = TABLES if self.input == "debezium" else ["postings", *["confirmations"] * self.confirmed]
        ends = {self.topic(bridge, "ends"): 1} if self.input == "debezium" else {}
        return {self.topic(bridge, part): self.partitions for part in parts} | ends

    def configuration(self, bridge):
        settings = {"input": self.input, "update_mode": self.update_mode, "lanes": self.lanes}
        if self.input == "debezium":
            settings["transaction_topic"] = self.topic(bridge, "ends")
        else:
            settings["topic"] = self.topic(bridge, "postings")
        if self.confirmed:
            settings["confirmations"] = self.topic(bridge, "confirmations")
        return settings | {"datasources": {self.datasource(t): self._datasource(bridge, t) for t in TABLES}}

    def _datasource(self, bridge, table):
        schema = str(Path(__file__).with_name("row.avsc"))
        settings = {"schema": schema, "key": ["document", "item"], "key_figures": ["amount"]}
        if self.input == "debezium":
            return settings | {"topic": self.topic(bridge, table), "document": "document"}
        return settings | ({"rows": "items"} if (self.input, table) == ("documents", "items") else {})
