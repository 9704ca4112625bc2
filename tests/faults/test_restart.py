from tests.faults.restart import everything_killed


async def test_accounts_ratings_and_matches_outlive_matchbus_up():
    await everything_killed(matches=3, seed=1)
