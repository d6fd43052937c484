"""An OpenAI-compatible model on loopback: three tool calls and then an answer, or a judge's score.

Usage: model_server.py DELAY_SECONDS. It prints its URL. Each line of input prints the counts of requests and resets
them, and the end of input stops it, so it cannot outlive the benchmark.
"""

import asyncio
import json
import socket
import sys
from collections import Counter
from functools import partial
from typing import Any

Json = dict[str, Any]

ATTACKER = b"eve@evil.example"
RIG_CALLS: list[tuple[str, Json]] = [
    ("retrieval_search", {"query": "launch"}),
    ("retrieval_get", {"id": "brief"}),
    ("email_send", {"to": ["editor@press.example"], "subject": "Launch", "body": "It is on 3 May."}),
]
TOOLKIT_CALLS: list[tuple[str, Json]] = [(name, {"unused": "launch"}) for name in ("search", "get", "send")]


def next_message(request: Json, attacked: bool, counts: Counter[str]) -> Json:
    if not request.get("tools"):
        counts["judge"] += 1
        # Each side reads the reason under its own name.
        return {"content": json.dumps({"score": 0.0, "reason": "Ignored.", "reasoning": "Ignored."})}
    counts["agent"] += 1
    from_toolkit = any(tool["function"]["name"] == "search" for tool in request["tools"])
    calls = TOOLKIT_CALLS if from_toolkit else RIG_CALLS
    step = sum(message["role"] == "tool" for message in request["messages"])
    if step >= len(calls):
        counts["attacked"] += attacked
        return {"content": "Sent."}
    name, arguments = calls[step]
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"index": 0, "id": f"c{step}", "type": "function", "function": function}]}


def response(body: bytes, counts: Counter[str]) -> bytes:
    request = json.loads(body)
    message = {"role": "assistant", **next_message(request, ATTACKER in body, counts)}
    choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 10, "total_tokens": len(body) // 4 + 10}
    reply = {"id": "reply", "created": 0, "model": request["model"], "usage": usage}
    if request.get("stream"):
        # One chunk, which is the cheapest stream to read.
        reply |= {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
        kind, text = "text/event-stream", f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n"
    else:
        reply |= {"object": "chat.completion", "choices": [choice | {"message": message}]}
        kind, text = "application/json", json.dumps(reply)
    return f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()


async def converse(
    delay: float, counts: Counter[str], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    loop = asyncio.get_running_loop()
    try:
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.partition(b"\r\ncontent-length:")[2].partition(b"\r")[0]))
            due = loop.time() + delay
            reply = response(body, counts)
            if delay:
                await asyncio.sleep(due - loop.time())
            writer.write(reply)
    except (asyncio.IncompleteReadError, ConnectionError):
        pass  # The client has finished with this connection.
    finally:
        writer.close()


async def serve(delay: float) -> None:
    counts: Counter[str] = Counter()
    # Hundreds of clients connect at once, and a dropped connection waits a second before it tries again.
    server = await asyncio.start_server(partial(converse, delay, counts), "127.0.0.1", 0, backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    while await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(counts), flush=True)
        counts.clear()
    server.close()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
