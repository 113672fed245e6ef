"""Drives deltaq from outside, and checks its output with clients that share no code with it."""

from .applications import Application, Datasource, note, notes, sales, samples
from .broker import Broker
from .kafka import Kafka, Message
from .proxy import Proxy
from .requests import Destination
from .site import Site
from .source import Shop
from .waiting import assert_stays, wait_until

__all__ = [
    "Application",
    "Broker",
    "Datasource",
    "Destination",
    "Kafka",
    "Message",
    "Proxy",
    "Shop",
    "Site",
    "assert_stays",
    "note",
    "notes",
    "sales",
    "samples",
    "wait_until",
]
