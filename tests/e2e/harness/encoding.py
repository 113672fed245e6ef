"""Postings and the bridge's own records, as bytes."""

import datetime
import io
import json

import fastavro
from fastavro.schema import fingerprint, to_parsing_canonical_form

from .paths import RECORD_SCHEMAS


def to_json(value):
    """Dates and times become ISO 8601, decimals exact text."""

    def text(scalar):
        return scalar.isoformat() if isinstance(scalar, datetime.date | datetime.time) else str(scalar)

    return json.dumps(value, default=text, ensure_ascii=False).encode()


class AvroCodec:
    """Avro's single-object encoding, for one schema."""

    def __init__(self, schema):
        self._schema = fastavro.parse_schema(schema)
        self.frame = b"\xc3\x01" + bytes.fromhex(
            fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO")
        )

    def encode(self, record):
        stream = io.BytesIO()
        fastavro.schemaless_writer(stream, self._schema, record)
        return self.frame + stream.getvalue()

    def decode(self, value):
        assert value.startswith(self.frame), "not the schema's fingerprint"
        return self.decode_body(value[len(self.frame) :])

    def decode_body(self, body):
        stream = io.BytesIO(body)
        record = fastavro.schemaless_reader(stream, self._schema)
        assert stream.read() == b"", "bytes left over"
        return record


def record_codec(name):
    """For one of the bridge's own records, by its published schema."""
    return AvroCodec(json.loads((RECORD_SCHEMAS / f"{name}.avsc").read_text()))
