"""The `matchbus` command."""
