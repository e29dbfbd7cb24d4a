"""How hits and other people's text look, on the command line and on the screen alike."""
