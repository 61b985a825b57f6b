import errno
import os
import socket
from contextlib import closing

from supervisor.control import protocol
from supervisor.control.server import Server, socket_path


def test_a_client_that_could_not_be_checked_is_not_served():
    def failing_check(client):
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))

    handled = []
    with closing(Server(socket_path("session"))) as server, socket.socket(socket.AF_UNIX) as client:
        client.connect(str(server.path))
        client.sendall(protocol.encode(protocol.Stop()))
        for _ in range(2):
            server.serve(server.readers(), [], failing_check, lambda client, request: handled.append(request))
        assert (handled, server.clients) == ([], {})
