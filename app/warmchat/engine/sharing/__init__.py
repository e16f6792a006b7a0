"""How several programs reach one engine: the channels to it, and its address."""
