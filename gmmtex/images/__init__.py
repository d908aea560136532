"""From files and arrays to pixels, and which of them are valid."""
