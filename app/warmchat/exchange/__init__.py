"""Reading attachments, and importing and exporting chats."""
