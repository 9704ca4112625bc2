"""A child process that answers with its id."""

import os

from matchbus.children.serving import serve_parent

if __name__ == "__main__":
    serve_parent(lambda: lambda _: b"%d" % os.getpid(), 60)
