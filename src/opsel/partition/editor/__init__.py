"""The graph editor for `.part` files: a loopback server and the page that it serves."""
