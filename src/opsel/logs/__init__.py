"""A device's log, from its text to advice."""
