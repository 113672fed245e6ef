"""A proxy on loopback between the bridge and the tests' broker, for faults of the network."""

import contextlib
import queue
import socket
import struct
import threading

from .waiting import PATIENCE_S

ADD_PARTITIONS_TO_TXN = 24
END_TXN = 26
INVALID_PRODUCER_EPOCH = 47
PRODUCER_FENCED = 90


class Proxy:
    """It puts its own address in the broker's answers, so that clients keep coming through it."""

    def __init__(self, broker_address):
        host, port = broker_address.split(":")
        self._broker = host, int(port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._endpoints = _endpoint(*self._broker), _endpoint(*self._listener.getsockname())
        self._trap = None
        self._caught = queue.SimpleQueue()
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        _spawn(self._accept)
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def intercept(self, api_key, transactional_id, rewrite=lambda request: None):
        """Replaces the producer's next such request by the result of `rewrite`. None cuts the connection."""
        self._trap = api_key, transactional_id.encode(), rewrite

    def intercepted(self):
        """Waits for the request, and returns it as its client sent it."""
        return self._caught.get(timeout=PATIENCE_S)

    def deliver_end_txn(self, request):
        """Gives the broker a request that was held up, and returns its error code."""
        with socket.create_connection(self._broker, PATIENCE_S) as broker:
            _write_frame(broker, request)
            response = next(_read_frames(broker))
        (version,) = struct.unpack_from(">h", request, 2)
        # After the correlation id, the header's tags from version 3, and the throttle time.
        return struct.unpack_from(">h", response, 9 if version >= 3 else 8)[0]

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                _spawn(self._connect, self._listener.accept()[0])

    def _connect(self, client):
        with client, socket.create_connection(self._broker) as broker:
            answers = _spawn(_pump, broker, client, lambda response: response.replace(*self._endpoints))
            _pump(client, broker, self._filter)
            answers.join()

    def _filter(self, request):
        if trap := self._trap:
            api_key, transactional_id, rewrite = trap
            if struct.unpack_from(">h", request) == (api_key,) and transactional_id in request:
                self._trap = None
                self._caught.put(request)
                return rewrite(request)
        return request


def _endpoint(host, port):
    return host.encode() + struct.pack(">i", port)


def _spawn(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _pump(source, target, change):
    with contextlib.suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for frame in _read_frames(source):
            if (changed := change(frame)) is None:
                break
            _write_frame(target, changed)
    for end in source, target:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


def _read_frames(connection):
    with connection.makefile("rb") as stream:
        while len(prefix := stream.read(4)) == 4:
            size = int.from_bytes(prefix)
            if len(frame := stream.read(size)) == size:
                yield frame


def _write_frame(connection, frame):
    connection.sendall(len(frame).to_bytes(4) + frame)
