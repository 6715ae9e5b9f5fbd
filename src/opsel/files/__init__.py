"""Reading, recognising and writing files, within limits; and text for a terminal."""
