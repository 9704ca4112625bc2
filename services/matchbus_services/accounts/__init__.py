"""Built-in accounts, and the outside account service that can replace them."""
