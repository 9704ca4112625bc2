"""Tally, as it may have become since a match was played."""

import threading

from tests.support.tally import Tally


class Private(Tally):
    observers = False


class PrivateNext(Private):
    version = 2


class Seated(Tally):
    replay_seats = True


class Looping(Tally):
    def start(self, table):
        while True:
            pass


class Blocking(Tally):
    def start(self, table):
        threading.Event().wait()
