"""What a message is made of, and the tree of versions that a chat's messages form."""
