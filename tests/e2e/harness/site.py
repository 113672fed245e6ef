"""One installation of deltaq, under a name of its own, so that many can share a broker."""

import contextlib
import itertools
import json
import shutil
import uuid

from . import warehouses
from .encoding import AvroCodec, to_json
from .kafka import Message
from .luws import assert_each_posting_once_and_in_order, read_luws
from .processes import Bridge, Process
from .waiting import wait_until


class Site:
    """Where a method takes an application's name, the default is the first application.

    `properties` go under `kafka`, and `settings` at the top. Leaving the site stops its bridges, which must
    end cleanly, and prints every log, which pytest shows if the test failed.
    """

    def __init__(self, kafka, folder, applications, properties=None, settings=None):
        self.kafka = kafka
        self.folder = folder
        self.name = f"t{uuid.uuid4().hex[:10]}"
        self._applications = {application.name: application for application in applications}
        self._properties = {"bootstrap.servers": kafka.address} | (properties or {})
        self._settings = settings or {}
        self._processes = []
        self._calls = itertools.count(1)
        self._codecs = {}
        self.deletes_topics = False  # when it is left
        self.configuration = self._configure("store")

    def __enter__(self):
        for application in self._applications.values():
            if application.partitions:
                topic = self.posting_topic(application.name)
                self.kafka.create_topic(topic, application.partitions, application.topic_settings)
        return self

    def __exit__(self, *_):
        with contextlib.ExitStack() as stack:
            if self.deletes_topics:
                stack.callback(self.kafka.delete_topics_of, self.name)
            stack.callback(lambda: print(*(process for process in self._processes if process.log), sep="\n"))
            for process in self._processes:
                stack.callback(process.kill)
                if isinstance(process, Bridge) and not process.ended_by_test:
                    stack.callback(process.stop)

    # Names

    def topic(self, suffix):
        return f"{self.name}.{suffix}"

    def posting_topic(self, application=None):
        return self.topic(f"postings.{self._application(application).name}")

    def datasource_topic(self, name):
        owner = self._owner(name)
        return owner.configuration(self.posting_topic(owner.name))["datasources"][name]["topic"]

    def lane_id(self, lane=0, application=None):
        """The lane's transactional id."""
        return f"{self.name}.lane.{self._application(application).name}.{lane}"

    # Programs

    def serve(self, faults=None, *, store="store", clock_ahead_s=0):
        """Starts a node, and does not wait for it. Nodes differ by their store."""
        bridge = Bridge(self._stem(), self._configure(store), faults, clock_ahead_s)
        self._processes.append(bridge)
        return bridge

    def start(self, *arguments, environment=None, **options):
        """`options` are those of Process."""
        environment = {"DELTAQ_CONFIG": str(self.configuration)} | (environment or {})
        process = Process(self._stem(), arguments, environment=environment, **options)
        self._processes.append(process)
        return process

    def call(self, *arguments, status=0, **options):
        return self.start(*arguments, **options).finish(status)

    def ask(self, *arguments, status=0):
        return self.call(*arguments, "--json", status=status).json

    def start_run(self, application=None):
        return self.start("run", self._application(application).name, "--json")

    def run(self, application=None, status=0):
        return self.start_run(application).finish(status).json

    def reconfigure(self, *applications):
        """For the programs that start from here on."""
        self._applications = {application.name: application for application in applications}
        self._codecs = {}
        for path in self.folder.glob("*.yaml"):
            path.unlink()
        self._configure("store")

    def change_settings(self, datasource_settings=None, **settings):
        """Of the first application, for the programs that start from now on."""
        application = self._application(None)
        application.settings |= settings
        for datasource in application.datasources:
            datasource.settings = datasource.settings | (datasource_settings or {})
        self.reconfigure(*self._applications.values())

    def delete_store(self):
        shutil.rmtree(self.folder / "store")

    # Input

    def avro(self, application=None):
        """The codec of the posting schema that deltaq prints."""
        name = self._application(application).name
        if name not in self._codecs:
            self._codecs[name] = AvroCodec(self.call("schema", "posting", name).json)
        return self._codecs[name]

    def messages(self, postings, application=None, **fields):
        is_avro = self._application(application).settings["encoding"] == "avro"
        encode = self.avro(application).encode if is_avro else to_json
        return [Message(posting["document"].encode(), encode(posting), **fields) for posting in postings]

    def produce(self, messages, application=None, properties=None):
        self.kafka.produce(self.posting_topic(application), messages, properties)
        return messages

    def post(self, postings, application=None, **fields):
        """Returns the messages, with their offsets. `fields` are those of Message."""
        return self.produce(self.messages(postings, application, **fields), application)

    def run_after_transaction(self, postings, end):
        """Posts in a transaction whose `end` is "commit" or "abort", and runs once its marker is there."""
        transaction = self.kafka.transaction(f"{self.name}.producer")
        transaction.produce(self.posting_topic(), self.messages(postings))
        getattr(transaction, end)()
        self.kafka.read(self.posting_topic())  # waits for the marker
        self.run()

    def post_documents(self, documents, application=None):
        """Pairs of a key and a whole document, which is None for a tombstone."""
        messages = [Message(key.encode(), document and to_json(document)) for key, document in documents]
        return self.produce(messages, application)

    # Progress

    def queues(self, application=None):
        """One entry per lane; none before a bridge has made its topics."""
        name = self._application(application).name
        if not self.kafka.partitions(self.topic(f"state.{name}")):
            return []
        return [queue for queue in self.ask("queues")["queues"] if queue["application"] == name]

    def wait_for_queues(self, condition, what, application=None):
        def matching():
            queues = self.queues(application)
            return queues if queues and condition(queues) else None

        return wait_until(matching, what)

    def wait_for_staged(self, postings, application=None):
        def staged(queues):
            owned = all(queue["state"] != "unowned" for queue in queues)
            return owned and sum(queue["postings"] for queue in queues) == postings

        return self.wait_for_queues(staged, f"{postings} staged postings", application)

    def wait_for_state(self, state, application=None):
        """Of every lane."""
        return self.wait_for_queues(
            lambda queues: all(queue["state"] == state for queue in queues), f"the state {state}", application
        )

    def events(self, kind, *, settled=True):
        events = [
            json.loads(message.value) for message in self.kafka.read(self.topic("events"), settled=settled)
        ]
        return [event for event in events if event["event"] == kind]

    def wait_for_events(self, kind, count=1):
        def enough():
            events = self.events(kind, settled=False)
            return events if len(events) >= count else None

        return wait_until(enough, f"{count} of the event {kind}")

    # Output

    def luws(self, datasource, *, settled=True, same_input=True):
        """`same_input` is false once the posting topic has been made again, and its offsets with it."""
        settings = self._owner(datasource).settings
        stamped = settings.get("input") != "debezium"
        messages = self.kafka.read(self.topic(f"delta.{datasource}"), settled=settled)
        luws = read_luws(messages, settings["lanes"], stamped)
        if same_input and stamped:
            assert_each_posting_once_and_in_order(luws)
        return luws

    def rows(self, datasource, **options):
        return [row for luw in self.luws(datasource, **options) for row in luw.rows]

    def rejected(self, application=None):
        return self.kafka.read(self.topic(f"rejected.{self._application(application).name}"))

    def assert_delivered(self, shop, **options):
        """Every posting came out once, and both kinds of warehouse hold the shop's state."""
        for datasource in self._applications["sales"].datasources:
            luws = self.luws(datasource.name, **options)
            assert sum(luw.documents for luw in luws) == shop.postings_with_rows[datasource.name]
            rows, state = [row for luw in luws for row in luw.rows], shop.rows(datasource.name)
            assert warehouses.summed(rows, datasource) == warehouses.summed(state, datasource)
            assert warehouses.overwritten(rows, datasource) == warehouses.overwritten(state, datasource)

    def datasource(self, name):
        return next(datasource for datasource in self._owner(name).datasources if datasource.name == name)

    def _application(self, name):
        return self._applications[name or next(iter(self._applications))]

    def _owner(self, datasource):
        (owner,) = (a for a in self._applications.values() if datasource in (d.name for d in a.datasources))
        return owner

    def _stem(self):
        (self.folder / "calls").mkdir(exist_ok=True)
        return self.folder / "calls" / str(next(self._calls))

    def _configure(self, store):
        path = self.folder / f"{store}.yaml"
        if not path.exists():
            applications = {
                name: application.configuration(self.posting_topic(name))
                for name, application in self._applications.items()
            }
            settings = {"name": self.name, "kafka": self._properties, "store": store, "http": "off"}
            path.write_text("".join(_yaml(settings | self._settings | {"applications": applications})))
        return path


def _yaml(mapping, indent=""):
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield f"{indent}{key}:\n"
            yield from _yaml(value, indent + "  ")
        else:
            yield f"{indent}{key}: {json.dumps(value)}\n"
