"""Files that come into a chat, and chats that come in or go out as files."""
