"""Reading other apps' exports: files, to JSON items, to conversations, to chats."""
