"""Types into `prefixlint server`, and times each edit until its diagnostics arrive."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from edits import Edit


@dataclass(frozen=True)
class Sample:
    wall: float
    # Since the first edit, since the system counts only in hundredths of a second.
    cpu_so_far: float
    megabytes: float


class Server:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.process = subprocess.Popen(
            [binary, "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.send("initialize", {"rootUri": folder.as_uri(), "capabilities": {}}, id=0)
        self.receive()
        self.send("initialized", {})

    def send(self, method: str, parameters: dict[str, Any], **more: int) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": parameters, **more})
        self.process.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self.process.stdin.flush()

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        length = int(self.process.stdout.readline().split()[1])
        self.process.stdout.readline()
        message: dict[str, Any] = json.loads(self.process.stdout.read(length))
        if message.get("method") == "window/showMessage":
            raise RuntimeError(message["params"]["message"])
        return message

    def wait_for(self, version: int) -> None:
        while self.receive().get("params", {}).get("version") != version:
            pass

    def cpu(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = map(int, fields[11:13])
        return (user + system) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024


def typing(
    binary: Path, folder: Path, files: dict[Path, Edit], edits: int, seconds: float
) -> list[Sample]:
    """Opens `files` and edits each in turn, so many times or for so long."""
    server = Server(binary, folder)
    with server.process:
        saved = {path: path.read_text() for path in files}
        for path, text in saved.items():
            document = {"uri": path.as_uri(), "languageId": "python", "version": 0, "text": text}
            server.send("textDocument/didOpen", {"textDocument": document})
        server.wait_for(0)
        samples: list[Sample] = []
        deadline, cpu_before = time.perf_counter() + seconds, server.cpu()
        for version, path in enumerate(islice(cycle(files), edits), 1):
            change = {
                "textDocument": {"uri": path.as_uri(), "version": version},
                "contentChanges": [{"text": files[path](saved[path], version)}],
            }
            started = time.perf_counter()
            server.send("textDocument/didChange", change)
            server.wait_for(version)
            wall = time.perf_counter() - started
            samples.append(Sample(wall, server.cpu() - cpu_before, server.megabytes()))
            if time.perf_counter() > deadline:
                break
    return samples
