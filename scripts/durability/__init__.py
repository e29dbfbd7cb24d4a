"""The trials of check_durability.py."""
