"""Postings that are held, and their confirmations."""

import json

from .kafka import Message


def step(document, number, **fields):
    """A posting that gives the document one more note. Its id is the note's."""
    return {
        "document": document,
        "id": str(number),
        "changes": {"notes": [{"after": {"id": number, **fields}}]},
    }


def bad_step(document, number):
    """It fits only where `cost` is rounded."""
    return step(document, number, cost="1.239")


def published(site):
    return [row["id"] for row in site.rows("notes", same_input=False)]


def held(site, *choice):
    """The document and state of each, oldest first."""
    return [
        (entry["document"], entry["state"]) for entry in site.ask("held", "list", "memos", *choice)["held"]
    ]


def require_confirmations(site, partitions=1, **settings):
    site.kafka.create_topic(site.topic("confirmations"), partitions)
    site.change_settings(confirmations=site.topic("confirmations"), **settings)


def confirm(site, postings, status="ok"):
    values = [json.dumps({"confirms": posting["id"], "status": status}).encode() for posting in postings]
    keys = [posting["document"].encode() for posting in postings]
    site.kafka.produce(site.topic("confirmations"), list(map(Message, keys, values)))
