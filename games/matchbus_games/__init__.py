"""The games that ship with matchbus."""
