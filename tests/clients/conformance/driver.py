"""A client in a process of its own. It takes orders and sends reports, as lines of JSON."""

import asyncio
import itertools
import json
import os
from collections import defaultdict
from contextlib import asynccontextmanager

from matchbus import Refused
from tests.support.stack import PATIENCE, ROOT, eventually


class Driver:
    def __init__(self, name, writer):
        self.name = name
        self.seen = defaultdict(list)
        """By kind: `views`, `event`, `live`, `ended`, `chat`, `goodbye` and `closed`."""
        self._writer = writer
        self._refs = itertools.count(1)
        self._answers = {}

    def order(self, order, **fields):
        """Sent at once. The future gives the result, or raises Refused."""
        ref = next(self._refs)
        line = json.dumps({"ref": ref, "order": order, **fields}, ensure_ascii=False)
        self._writer.write(f"{line}\n".encode())
        self._answers[ref] = asyncio.Future()
        return asyncio.ensure_future(asyncio.wait_for(self._answers[ref], PATIENCE))

    def connect(self, *urls, token=None):
        return self.order("connect", urls=urls, token=token)

    def request(self, type, **fields):
        return self.order("request", type=type, fields=fields)

    def play(self, type, local=0, **fields):
        return self.order("play", command={"type": type, **fields}, local=local)

    @property
    def view(self):
        return self.seen["views"][-1][0]

    async def until(self, condition, what="a condition"):
        return await eventually(condition, f"{what} in {self.name}")

    async def read(self, reader):
        async for line in reader:
            kind, value = json.loads(line)
            if kind != "answer":
                self.seen[kind].append(value)
            elif "code" in value:
                self._answers.pop(value["ref"]).set_exception(Refused(value["code"]))
            else:
                self._answers.pop(value["ref"]).set_result(value["result"])
        for answer in self._answers.values():
            answer.set_exception(AssertionError(f"{self.name} has exited"))


@asynccontextmanager
async def start_driver(project):
    """Fails if the client printed an error, since Godot carries on after one."""
    connected = asyncio.Future()
    accept = asyncio.start_server(
        lambda *ends: connected.set_result(ends), "127.0.0.1", limit=2**24
    )
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    paths = [str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    log = project.folder / "driver.log"
    async with await accept as server:
        with log.open("w") as output:
            process = await asyncio.create_subprocess_exec(
                *project.driver(server.sockets[0].getsockname()[1]),
                cwd=project.folder,
                env=environment | {"PYTHONPATH": os.pathsep.join(paths)},
                stdout=output,
                stderr=output,
            )
        try:
            await eventually(lambda: connected.done() or has_errors(log.read_text()), project.name)
            reader, writer = connected.result()
            driver = Driver(project.name, writer)
            reading = asyncio.create_task(driver.read(reader))
            try:
                yield driver
            finally:
                reading.cancel()
                writer.close()
        finally:
            printed = log.read_text()
            if process.returncode is None:
                process.kill()
            await process.wait()
            assert not has_errors(printed), f"{project.name} printed:\n{printed[:2000]}"


def has_errors(printed):
    return any(word in printed for word in ("ERROR", "Error", "Exception"))
