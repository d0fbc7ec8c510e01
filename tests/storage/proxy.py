"""A proxy on loopback that drops or swallows a connection when its client sends certain bytes."""

import select
import socket
import threading
from contextlib import suppress


class Proxy:
    def __init__(self, target):
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.is_down = False
        self.has_struck = threading.Event()
        self._fault = None
        self._sockets = [self._listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def strike(self, fault, marker, delivered=0):
        """Plan one "drop" or "swallow". Of the packet with `marker`, the server gets `[:delivered]`."""
        self.has_struck.clear()
        self._fault = fault, marker, delivered

    def close(self):
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.is_down:
                    client.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self._target))
                self._sockets += [client, server]
                threading.Thread(target=self._relay, args=(client, server), daemon=True).start()

    def _relay(self, client, server):
        with suppress(OSError, ValueError):
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(2**16)):
                    break
                if source is client and self._fault and self._fault[1] in data:
                    (fault, _, delivered), self._fault = self._fault, None
                    server.sendall(data[:delivered])
                    self.has_struck.set()
                    if fault == "swallow":
                        return  # Both ends stay open, and TCP goes on acknowledging.
                    break
                (server if source is client else client).sendall(data)
        client.close()
        server.close()
