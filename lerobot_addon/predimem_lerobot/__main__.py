"""Serves a LeRobot checkpoint to PrediMem, by openpi's protocol. Bad input exits with status 2."""

import argparse
import contextlib
import logging
import socket
import sys
import threading

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve

from predimem_lerobot.messages import pack, unpack

MAX_REQUEST_BYTES = 64 << 20


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m predimem_lerobot", description=__doc__)
    parser.add_argument("checkpoint", help="a hub name, or the folder with config.json")
    parser.add_argument("--dataset", default="", help="the folder or hub name of its training data, if that has moved")
    parser.add_argument("--host", default="127.0.0.1", help="no key is checked, so leave loopback only if you trust")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one")
    given = parser.parse_args()
    try:
        bound = socket.create_server((given.host, given.port))
        with contextlib.redirect_stdout(sys.stderr):  # PrediMem reads the address from the first line
            from lerobot.utils.import_utils import register_third_party_plugins

            from predimem_lerobot.policy import ChunkPolicy

            register_third_party_plugins()
            policy = ChunkPolicy(given.checkpoint, given.dataset)
            metadata = pack(policy.metadata())
    except (ValueError, OSError, OverflowError, ImportError) as error:
        parser.exit(2, f"error: {' '.join(str(error).split())}\n")
    turn = threading.Lock()

    def converse(connection: ServerConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            connection.send(metadata)
            for data in connection:
                try:
                    with turn:
                        reply = pack(policy.infer(unpack(data)))
                except Exception as error:
                    logging.getLogger(__name__).exception("a request failed")
                    connection.send(f"{type(error).__name__}: {' '.join(str(error).split())}")
                    return
                connection.send(reply)

    # Any page in this machine's browser can reach loopback, and sends an origin.
    with serve(converse, sock=bound, origins=[None], compression=None, max_size=MAX_REQUEST_BYTES) as server:
        print(f"serving on ws://{given.host}:{bound.getsockname()[1]}", flush=True)
        with contextlib.redirect_stdout(sys.stderr):
            server.serve_forever()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
