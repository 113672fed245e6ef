"""The applications that the tests configure. Their options are those of Application."""

from dataclasses import dataclass, field

from .paths import TEST_SCHEMAS


@dataclass
class Datasource:
    name: str  # also names its file in schemas/
    key: list
    key_figures: list
    settings: dict = field(default_factory=dict)

    def configuration(self):
        schema = str(TEST_SCHEMAS / f"{self.name}.avsc")
        return {"schema": schema, "key": self.key, "key_figures": self.key_figures} | self.settings


class Application:
    def __init__(self, name, datasources, *, partitions=1, topic_settings=None, **settings):
        self.name = name
        self.datasources = datasources
        self.partitions = partitions  # of the posting topic; 0 leaves it uncreated
        self.topic_settings = topic_settings
        self.settings = {"encoding": "json", "schedule": "manual", "lanes": 1} | settings

    def configuration(self, topic):
        datasources = {datasource.name: datasource.configuration() for datasource in self.datasources}
        own = {} if self.settings.get("input") == "debezium" else {"topic": topic}
        return own | self.settings | {"datasources": datasources}


def sales(datasource_settings=None, **options):
    """What a Shop posts."""
    settings = datasource_settings or {}
    orders = Datasource("orders", ["order"], ["line_count"], settings)
    lines = Datasource("order_lines", ["order", "line"], ["quantity", "amount"], settings)
    return Application("sales", [orders, lines], **options)


def whole_sales(**options):
    """The same from a Shop's whole documents."""
    application = sales(input="documents", **options)
    application.datasources[1].settings = {
        "rows": "lines",
        "fields": {"amount": {"multiply": ["price", "quantity"]}},
    }
    return application


def plain_lines(**options):
    """Order lines alone, as a file or a table has them."""
    lines = Datasource("order_lines", ["order", "line"], ["quantity", "amount"])
    return Application("lines", [lines], **{"input": "documents"} | options)


def notes(datasource_settings=None, **options):
    """Small rows in which all but `id` has a default, for postings written by hand."""
    return Application(
        "memos", [Datasource("notes", ["id"], ["count"], datasource_settings or {})], **options
    )


def note(number, **fields):
    """A posting that creates one note."""
    return {"document": str(number), "changes": {"notes": [{"after": {"id": number, **fields}}]}}


def samples(**options):
    """A field of every type."""
    key_figures = ["small", "large", "single", "double", "money", "huge", "packed", "optional"]
    return Application("lab", [Datasource("samples", ["id"], key_figures)], **options)
