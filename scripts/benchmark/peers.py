"""The programs that `probe`, `record` and `catalog serve` talk to. All stay on loopback.

peers.py client LOG      sends each request of a recording to ANTHROPIC_BASE_URL
peers.py server CATALOG  an MCP server on standard input and output
"""

import json
import os
import sys
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Provider(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"content": [], "usage": {"input_tokens": 9000}}).encode())


@contextmanager
def provider() -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), Provider) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{http.server_port}"
        finally:
            http.shutdown()


def client(log: Path) -> None:
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    with log.open() as lines:
        for line in lines:
            body = json.dumps(json.loads(line)["request"]).encode()
            request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
            with urllib.request.urlopen(request) as response:
                response.read()


def server(catalog: Path) -> None:
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "records", "version": "1"},
        },
        "tools/list": json.loads(catalog.read_text()),
    }
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message:
            result = results.get(message["method"])
            error = {"code": -32601, "message": "no such method"}
            answer = {"result": result} if result else {"error": error}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | answer), flush=True)


if __name__ == "__main__":
    {"client": client, "server": server}[sys.argv[1]](Path(sys.argv[2]))
