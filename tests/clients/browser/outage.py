"""A worker's death, timed so that a slow machine cannot pass for a clock that ran on."""

import time

WATCH_FOR_STALL = """async () => {
  const { Match } = await import("/matchbus.js");
  const { receive } = Match.prototype;
  Match.prototype.receive = function (push) {
    receive.call(this, push);
    window.toldOfStall = push.type === "stalled";
  };
}"""
TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
NOTICEABLE_SECONDS = 1.5
"""More than a clock that shows whole seconds, or is drawn a little ahead, can hide."""


class Outage:
    """Make it before the match starts."""

    def __init__(self, stack, page):
        self._stack, self._page = stack, page
        self._began = time.monotonic()

    async def begin(self):
        """Waits for the gateway's word, since an update on its way would end an earlier stall."""
        await self._page.evaluate(WATCH_FOR_STALL)
        self._stack.all("worker")[0].kill()
        self._died = time.monotonic()
        await self._page.wait_for_function("() => window.toldOfStall")
        await self._page.evaluate(TWO_FRAMES)

    async def wait_until_noticeable(self):
        """Until a clock that ran on would show it, however late the match started."""
        until = max(time.monotonic(), 2 * self._died - self._began) + NOTICEABLE_SECONDS
        while time.monotonic() < until:
            await self._page.evaluate(TWO_FRAMES)

    async def end(self):
        self._length = time.monotonic() - self._died
        await self._stack.add("worker")

    def most_seconds_played(self):
        return time.monotonic() - self._began - self._length
