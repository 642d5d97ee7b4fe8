import asyncio
import socket
import sys

import pytest
import uvicorn


@pytest.mark.skipif(sys.platform == "win32", reason="uvloop has no Windows build")
def test_the_servers_event_loop_sends_small_answers_at_once():
    """On Streamlit's kind of socket, asyncio's own loop leaves every answer waiting 40 ms behind its headers."""

    async def sends_at_once(listener):
        accepted = asyncio.Queue()
        async with await asyncio.start_server(lambda _, writer: accepted.put_nowait(writer), sock=listener):
            with socket.create_connection(listener.getsockname()):
                writer = await accepted.get()
                setting = writer.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
                writer.close()
        return setting

    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        asyncio.Runner(loop_factory=uvicorn.Config(None, log_config=None).get_loop_factory()) as runner,
    ):
        assert runner.run(sends_at_once(listener))
