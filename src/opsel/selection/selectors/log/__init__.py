"""A device's log as a selector."""
