"""Services: lobby, matchmaker, accounts and results."""
