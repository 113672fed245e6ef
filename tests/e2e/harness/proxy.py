"""A proxy on loopback between the bridge and the tests' brokers, for faults of the network."""

import contextlib
import queue
import socket
import struct
import threading

from .waiting import PATIENCE_S

PRODUCE = 0
ADD_PARTITIONS_TO_TXN = 24
END_TXN = 26
INVALID_PRODUCER_EPOCH = 47
PRODUCER_FENCED = 90


class Proxy:
    """It puts its own addresses in the brokers' answers, so that clients keep coming through it."""

    def __init__(self, broker_addresses):
        brokers = [(host, int(port)) for host, port in (a.split(":") for a in broker_addresses.split(","))]
        self._listeners = {broker: socket.create_server(("127.0.0.1", 0)) for broker in brokers}
        own = [listener.getsockname() for listener in self._listeners.values()]
        self._endpoints = [(_endpoint(*old), _endpoint(*new)) for old, new in zip(brokers, own, strict=True)]
        self._clients = set()
        self._caught = queue.SimpleQueue()
        self.address = ",".join(f"{host}:{port}" for host, port in own)
        # Gets each request and its broker's address, and gives what to send on. None cuts the connection.
        self.filter = let_pass

    def __enter__(self):
        for broker in self._listeners:
            _spawn(self._accept, broker)
        return self

    def __exit__(self, *_):
        for listener in self._listeners.values():
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()

    def cut(self):
        """Ends every connection, and returns how many there were."""
        clients = list(self._clients)
        _shut(*clients)
        return len(clients)

    def intercept(self, api_key, transactional_id, rewrite=lambda request: None):
        """Replaces the producer's next such request by the result of `rewrite`. None cuts the connection."""

        def trap(request, _):
            if not is_request(request, api_key, transactional_id):
                return request
            self.filter = let_pass
            self._caught.put(request)
            return rewrite(request)

        self.filter = trap

    def intercepted(self):
        """Waits for the request, and returns it as its client sent it."""
        return self._caught.get(timeout=PATIENCE_S)

    def deliver_end_txn(self, request):
        """For a proxy of one broker."""
        (broker,) = self._listeners
        return deliver_end_txn(broker, request)

    def _accept(self, broker):
        with contextlib.suppress(OSError):
            while True:
                _spawn(self._connect, self._listeners[broker].accept()[0], broker)

    def _connect(self, client, address):
        with client, contextlib.suppress(OSError), socket.create_connection(address) as broker:
            self._clients.add(client)
            answers = _spawn(_pump, broker, client, self._readdress)
            _pump(client, broker, lambda request: self.filter(request, address))
            answers.join()
        self._clients.discard(client)

    def _readdress(self, response):
        for old, new in self._endpoints:
            response = response.replace(old, new)
        return response


def let_pass(request, _):
    return request


def is_request(request, api_key, *texts):
    """Whether it is of this kind, and names all of these."""
    return int.from_bytes(request[:2]) == api_key and all(text.encode() in request for text in texts)


def exchange(broker, request):
    """Sends one request on a connection of its own, and returns the response."""
    with socket.create_connection(broker, PATIENCE_S) as connection:
        _write_frame(connection, request)
        for response in _read_frames(connection):
            return response
    raise ConnectionResetError("the broker gave no answer")


def deliver_end_txn(broker, request):
    """Gives the broker a request that was held up, and returns its error code."""
    (version,) = struct.unpack_from(">h", request, 2)
    # After the correlation id, the header's tags from version 3, and the throttle time.
    return struct.unpack_from(">h", exchange(broker, request), 9 if version >= 3 else 8)[0]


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
    _shut(source, target)


def _shut(*ends):
    for end in ends:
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
