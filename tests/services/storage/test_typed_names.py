"""Finding an account by a name that was typed on another keyboard."""

import pytest

from matchbus_services.storage import accounts

pytestmark = pytest.mark.database

SAME = {
    "O\u2019Brien": "o'brien",
    "D'Arcy": "D\u2019Arcy",
    "Ann  Lee": "Ann Lee",
    "Mia\u2764\ufe0f": "Mia\u2764",
    "I\u015f\u0131k": "I\u015eIK",
    "\u0130rem": "irem",
    "\u03a0\u03b1\u0390\u03c2": "\u03a0\u03b1\u0390\u03c2".upper(),
    "\u0639\u0644\u06cc": "\u0639\u0644\u064a",
    "\u0643\u0631\u0645": "\u06a9\u0631\u0645",
}


def test_a_name_is_found_however_it_is_typed_but_not_by_its_look(database):
    with database.write() as connection:
        for name, typed in SAME.items():
            account = accounts.add_account(connection, name, "")
            assert accounts.find_account(connection, typed) == account
        accounts.add_account(connection, "burn", "")
        assert accounts.find_account(connection, "bum") is None
