"""Reads Jan's threads, each of which is a thread.json beside a messages.jsonl."""

from warmchat.exchange.importing.conversation import Conversation, Node
from warmchat.exchange.importing.values import Json, add_content, mapping, moment, role, text


def read(thread: Json, messages: list[Json]) -> Conversation:
    nodes, asked = list[Node](), None
    metadatas = [mapping(message.get("metadata")) for message in messages]
    active = {text(metadata.get("activeChildId")) for metadata in metadatas}
    is_flat = not any("parentId" in metadata for metadata in metadatas)  # old threads have no branches
    for number, (message, metadata) in enumerate(zip(messages, metadatas, strict=True)):
        follows = is_flat or role(message.get("role")) != "assistant"
        parent = text(metadata.get("parentId", nodes[-1].id if nodes and follows else None))
        node = Node(text(message.get("id"), number), parent, role(message.get("role")))
        node.time = moment(message.get("created_at"), message.get("created"))
        node.cut = message.get("status") in ("pending", "error", "stopped")
        if node.role == "assistant" and not node.parent:  # some versions of Jan lose the parent
            node.parent = asked
        asked = node.id if node.role == "user" else asked
        add_content(node, message.get("content"))
        nodes.append(node)
    ranked = sorted(nodes, key=lambda node: (node.id in active, node.time or 0))
    for shown in {node.parent: node for node in ranked}.values():
        shown.preferred = True
    return Conversation(
        source="Jan",
        id=text(*(message.get("thread_id") for message in messages[:1]), thread.get("id")),
        title=text(thread.get("title")),
        nodes=nodes,
        created=moment(thread.get("created")),
        updated=moment(thread.get("updated")),
        pinned=bool(mapping(thread.get("metadata")).get("is_favorite")),
    )
