"""Claude's conversations.json."""

from warmchat.exchange.importing.model import Conversation, Node
from warmchat.exchange.importing.values import (
    Json,
    add_content,
    add_file,
    add_text,
    moment,
    objects,
    role,
    text,
)


def read(item: Json) -> Conversation:
    messages, nodes = objects(item["chat_messages"]), list[Node]()
    if all(moment(message.get("created_at")) for message in messages):
        messages.sort(key=lambda message: moment(message["created_at"]) or 0)
    for number, message in enumerate(messages):
        before = nodes[-1].id if nodes else None  # older exports are flat lists
        parent = text(message.get("parent_message_uuid")) or before
        nodes.append(node := Node(text(message.get("uuid"), number), parent, role(message.get("sender"))))
        node.time = moment(message.get("created_at"))
        _fill(node, message)
    return Conversation(
        source="Claude",
        id=text(item.get("uuid")),
        title=text(item.get("name")),
        nodes=nodes,
        created=moment(item.get("created_at")),
        updated=moment(item.get("updated_at")),
        current=text(item.get("current_leaf_message_uuid")),
        pinned=bool(item.get("is_starred")),
    )


def _fill(node: Node, message: Json) -> None:
    add_content(node, message.get("content"))
    if not node.texts and not node.thoughts and not node.left_out:
        add_text(node, text(message.get("text")))
    attached = {text(file.get("file_name")) for file in objects(message.get("attachments"))}
    for file in objects(message.get("attachments")):
        add_file(node, text(file.get("file_name")), text(file.get("extracted_content")))
    for name in (text(file.get("file_name")) for file in objects(message.get("files"))):
        if name not in attached:
            add_file(node, name, "")
