"""The sidebar: the list of chats, search, the archive and the trash."""
