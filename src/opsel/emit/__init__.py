"""Values to the text of build files. No I/O."""
