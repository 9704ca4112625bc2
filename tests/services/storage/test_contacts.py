"""Friends and blocks that meet other changes to a player."""

import pytest

from matchbus_services.storage import accounts, contacts
from matchbus_services.storage.contacts import Named
from tests.services.storage.made_up import player

pytestmark = pytest.mark.database


def test_a_guest_who_has_just_made_an_account_is_listed_under_its_name(database):
    asker, guest = (Named(one.id, one.name) for one in (player(), player("guest")))
    with database.write() as connection:
        accounts.add_account(connection, "Ada", "", guest.id)
        contacts.add_friend(connection, asker, guest)
        assert [one.name for one in contacts.list_contacts(connection, asker.id)] == ["Ada"]
