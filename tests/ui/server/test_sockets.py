import socket

from epith_core.ui.server.sockets import send_without_delay


def test_connections_to_the_apps_port_send_at_once_and_others_are_left_alone():
    def sends_at_once(listener):
        with socket.create_connection(listener.getsockname()), listener.accept()[0] as accepted:
            return bool(accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))

    with socket.create_server(("127.0.0.1", 0)) as ours, socket.create_server(("127.0.0.1", 0)) as other:
        send_without_delay(ours.getsockname()[1])
        assert (sends_at_once(ours), sends_at_once(other)) == (True, False)
