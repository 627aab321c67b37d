"""A network of one's own between two processes on loopback."""

import select
import socket
import threading
from collections import Counter
from contextlib import suppress
from enum import Enum

from .trial import Trial


class Mode(Enum):
    PASS = "passes everything"
    CUT = "closes each connection"
    BLACK_HOLE = "takes everything and passes nothing"
    LOSE_REPLY = "passes a request, and closes the connection when the reply comes"


class Relay:
    def __init__(self, trial: Trial, target_port: int) -> None:
        self.mode, self.target_port = Mode.PASS, target_port
        # How often each mode has cost something.
        self.losses = Counter[Mode]()
        # Otherwise a connection that has lost bytes stays open and silent.
        self.resets_after_black_hole = False
        self.listener = trial.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port: int = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.carry, args=[client], daemon=True).start()

    def carry(self, client: socket.socket) -> None:
        target = ("127.0.0.1", self.target_port)
        with suppress(OSError), client, socket.create_connection(target) as server:
            is_dead = False
            while not (is_dead and self.resets_after_black_hole and self.mode is Mode.PASS):
                for source in select.select([client, server], [], [], 0.2)[0]:
                    content, mode = source.recv(1 << 16), self.mode
                    if not content:
                        return
                    if mode is Mode.CUT or mode is Mode.LOSE_REPLY and source is server:
                        self.losses[mode] += 1
                        return
                    if mode is Mode.BLACK_HOLE and not is_dead:
                        self.losses[mode] += 1
                        is_dead = True
                    if not is_dead:
                        (server if source is client else client).sendall(content)
