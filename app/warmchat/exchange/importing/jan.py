"""Jan's threads: thread.json beside messages.jsonl."""

from warmchat.exchange.importing.model import Conversation, Node
from warmchat.exchange.importing.values import Json, add_content, mapping, moment, role, text


def read(thread: Json, messages: list[Json]) -> Conversation:
    nodes, asked = list[Node](), None
    active = {text(mapping(message.get("metadata")).get("activeChildId")) for message in messages}
    for number, message in enumerate(messages):
        metadata = mapping(message.get("metadata"))
        before = nodes[-1].id if nodes else None  # old threads are flat lists
        parent = text(metadata["parentId"]) if "parentId" in metadata else before
        node = Node(text(message.get("id"), number), parent, role(message.get("role")))
        node.time = moment(message.get("created_at"), message.get("created"))
        node.cut, node.preferred = message.get("status") in ("pending", "error", "stopped"), node.id in active
        if node.role == "assistant" and not node.parent:  # some versions of Jan lost it
            node.parent = asked
        asked = node.id if node.role == "user" else asked
        add_content(node, message.get("content"))
        nodes.append(node)
    return Conversation(
        source="Jan",
        id=text(*(message.get("thread_id") for message in messages[:1]), thread.get("id")),
        title=text(thread.get("title")),
        nodes=nodes,
        created=moment(thread.get("created")),
        updated=moment(thread.get("updated")),
        pinned=bool(mapping(thread.get("metadata")).get("is_favorite")),
    )
