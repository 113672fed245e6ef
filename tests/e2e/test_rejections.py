"""A posting that does not fit goes whole to the rejected topic, and the bridge goes on."""

import random
from dataclasses import dataclass

import pytest
from harness import Message, note, notes
from harness.encoding import record_codec, to_json

KIB, MIB = 1 << 10, 1 << 20
POSTING_BYTES_MAX = 8 * MIB
NESTING_MAX = 64
HEADERS = [("trace", b"\x00\xff"), ("empty", b""), ("absent", None), ("trace", b"again")]


def changes(*images):
    return to_json({"document": "bad", "changes": {"notes": list(images)}})


def after(**fields):
    """Its first row is good, and must not be published either."""
    return changes({"after": {"id": -1}}, {"after": {"id": -2} | fields})


def nested(depth):
    """A posting that is this deep in all, by a field that nobody reads."""
    return to_json(note(0) | {"extra": "?"}).replace(b'"?"', b"[" * (depth - 1) + b"]" * (depth - 1))


def padded(size):
    return to_json(note(0)).ljust(size)


# The value, and what the reason must say.
BAD_JSON = {
    "text that is not JSON": (b"order 17", ["JSON"]),
    "an empty value": (b"", ["empty"]),
    "a tombstone": (None, ["tombstone"]),
    "a value that is cut short": (after()[:-3], ["JSON"]),
    "a second document after the first": (after() + b"{}", ["JSON"]),
    "invalid UTF-8": (after(text="?").replace(b"?", b"\xc3\x28"), ["UTF-8"]),
    "a broken number in a field that nobody reads": (after(extra="?").replace(b'"?"', b"12x3"), ["JSON"]),
    "a list for a document": (to_json(note(-1) | {"document": []}), ["document"]),
    "a missing field with no default": (changes({"after": {"text": "x"}}), ["notes", "id", "missing"]),
    "text for a number": (after(count="many"), ["count"]),
    "null for a field that is not nullable": (after(text=None), ["text", "null"]),
    "a number too large for its type": (after(count=2**31), ["count"]),
    "a decimal with too many places": (after(cost="1.234"), ["cost"]),
    "a decimal with too many digits": (after(cost="1000.00"), ["cost"]),
    "an unknown symbol": (after(tone="SHRILL"), ["tone", "SHRILL"]),
    "a key figure that cannot be negated": (
        changes({"before": {"id": -1, "count": -(2**31)}}),
        ["count", "negat"],
    ),
    "a key twice on one side": (changes({"after": {"id": -1}}, {"after": {"id": -1}}), ["notes", "key"]),
    "a row that no package could hold": (after(text="x" * 901 * KIB), ["notes", "row"]),
    "nesting just past the limit": (nested(NESTING_MAX + 1), [str(NESTING_MAX)]),
    "nesting far past the limit": (nested(400_000), [str(NESTING_MAX)]),
}

# How to spoil the Avro encoding of note -1, whose text is "mark". Its count, cost and tone follow the text.
TEXT = b"\x08mark"
BAD_AVRO = {
    "a first byte that is no known framing": (lambda value: b"\x7f" + value[1:], ["single-object"]),
    "another schema's fingerprint": (lambda value: value[:2] + bytes(8) + value[10:], ["fingerprint"]),
    "a value that is cut short": (lambda value: value[: value.index(TEXT) + 2], ["text"]),
    "bytes left over": (lambda value: value + b"\x00", ["left over"]),
    "a huge length": (lambda value: value.replace(TEXT, b"\xfe" + b"\xff" * 8 + b"\x01mark"), ["text"]),
    "a negative length": (lambda value: value.replace(TEXT, b"\x07mark"), ["text"]),
    "invalid UTF-8": (lambda value: value.replace(TEXT, b"\x08ma\xc3\x28"), ["text", "UTF-8"]),
    "a branch that the union lacks": (lambda value: value.replace(TEXT + b"\2\0", TEXT + b"\2\4"), ["cost"]),
    "a symbol that the enum lacks": (
        lambda value: value.replace(TEXT + b"\2\0\0", TEXT + b"\2\0\4"),
        ["tone"],
    ),
}


@dataclass
class Outcome:
    topic: str
    sent: dict  # by case
    rejected: dict  # by offset in the posting topic
    event: dict
    published: list


def run_between_good_postings(site, values):
    site.serve()
    bad = {case: Message(case.encode(), value, HEADERS) for case, value in values.items()}
    good = site.messages([note(number) for number in range(len(bad))])
    site.produce([message for pair in zip(bad.values(), good, strict=True) for message in pair])
    event = site.run()
    rejected = {int(message.header("deltaq.offset")): message for message in site.rejected()}
    return Outcome(site.posting_topic(), bad, rejected, event, [row["id"] for row in site.rows("notes")])


def assert_kept_whole(rejected, sent, topic):
    assert (rejected.key, rejected.value) == (sent.key, sent.value)
    assert [header for header in rejected.headers if not header[0].startswith("deltaq.")] == sent.headers
    origin = [rejected.header(f"deltaq.{name}") for name in ("topic", "partition", "offset")]
    assert origin == [topic, str(sent.partition), str(sent.offset)]


def assert_rejected(outcome, case, words):
    sent = outcome.sent[case]
    rejected = outcome.rejected[sent.offset]
    assert_kept_whole(rejected, sent, outcome.topic)
    for word in words:
        assert word in rejected.header("deltaq.reason")


def assert_only_good_postings_published(outcome):
    count = len(outcome.sent)
    assert outcome.published == list(range(count))
    assert (outcome.event["postings"], outcome.event["rejected"]) == (2 * count, count)


@pytest.mark.xdist_group("bad_json")
class TestJson:
    @pytest.fixture(scope="class")
    @staticmethod
    def outcome(open_site):
        with open_site(notes()) as site:
            return run_between_good_postings(site, {case: value for case, (value, _) in BAD_JSON.items()})

    @pytest.mark.parametrize("case", BAD_JSON)
    def test_it_is_rejected_whole_with_its_reason(self, outcome, case):
        assert_rejected(outcome, case, BAD_JSON[case][1])

    def test_no_row_of_a_rejected_posting_is_published_and_the_others_flow(self, outcome):
        assert_only_good_postings_published(outcome)


@pytest.mark.xdist_group("bad_avro")
class TestAvro:
    @pytest.fixture(scope="class")
    @staticmethod
    def outcome(open_site):
        with open_site(notes(encoding="avro")) as site:
            value = site.avro().encode(note(-1, text="mark"))
            return run_between_good_postings(
                site, {case: spoil(value) for case, (spoil, _) in BAD_AVRO.items()}
            )

    @pytest.mark.parametrize("case", BAD_AVRO)
    def test_it_is_rejected_whole_with_its_reason(self, outcome, case):
        assert_rejected(outcome, case, BAD_AVRO[case][1])

    def test_no_row_of_a_rejected_posting_is_published_and_the_others_flow(self, outcome):
        assert_only_good_postings_published(outcome)


def test_an_application_may_reject_unknown_fields(deploy):
    site = deploy(notes(unknown_fields="reject"))
    assert_rejected(run_between_good_postings(site, {"unknown": after(colour="red")}), "unknown", ["colour"])


def test_a_posting_at_the_limits_of_size_and_nesting_is_published_and_a_larger_one_is_not(deploy):
    site = deploy(notes(topic_settings={"max.message.bytes": 9 * MIB}))
    site.serve()
    values = [padded(POSTING_BYTES_MAX), nested(NESTING_MAX), padded(POSTING_BYTES_MAX + 1)]
    *_, too_large = site.produce([Message(b"0", value) for value in values])
    site.run()

    assert [row["_source_offset"] for row in site.rows("notes")] == [0, 1]
    (rejected,) = site.rejected()
    assert_kept_whole(rejected, too_large, site.posting_topic())
    assert str(POSTING_BYTES_MAX) in rejected.header("deltaq.reason")


def test_the_largest_posting_that_the_input_takes_still_fits_the_rejected_topic(deploy):
    site = deploy(notes())
    site.serve()
    # The headers of a record batch and of its one record, with a key of one byte.
    framing_bytes = 61 + 12
    limit = int(site.kafka.settings(site.posting_topic())["max.message.bytes"])
    (sent,) = site.produce([Message(b"0", random.Random(1).randbytes(limit - framing_bytes))])
    site.run()

    rejected = site.rejected()
    assert len(rejected) == 1
    assert_kept_whole(rejected[0], sent, site.posting_topic())


def test_a_posting_that_fitted_the_input_only_compressed_is_rejected_in_parts(deploy):
    site = deploy(notes())
    site.serve()
    sent = Message(b"large", bytes(range(256)) * (20 * MIB // 256), HEADERS)
    site.produce([sent], properties={"compression.type": "zstd"})
    site.post([note(1)])
    assert site.run()["rejected"] == 1

    parts = site.rejected()
    assert [part.header("deltaq.part") for part in parts] == [
        f"{n + 1}/{len(parts)}" for n in range(len(parts))
    ]
    whole = record_codec("message").decode_body(b"".join(part.value for part in parts))
    assert (whole["key"], whole["value"]) == (sent.key, sent.value)
    assert [(header["name"].decode(), header["value"]) for header in whole["headers"]] == HEADERS
    assert [row["id"] for row in site.rows("notes")] == [1]
