"""The Server tab of the settings panel."""

from warmchat.base.i18n import tr
from warmchat.ui.panel.controls import Choice
from warmchat.ui.panel.plan import Plan
from warmchat.ui.panel.proposal import Proposal
from warmchat.ui.panel.tab import Tab
from warmchat.ui.state.session import Session
from warmchat.ui.widgets.basic import STRETCH, column, label

OVERFLOW_NOTES = {
    "drop": tr("If the server finds the chat too long, its older half is left out. Pinned messages stay."),
    "stop": tr("Nothing is left out. Warmchat stops and asks you what to do."),
}


class ServerTab(Tab):
    """Replaces the Context tab while a chat runs on a server. It says where the messages are sent."""

    def __init__(self, session: Session, proposal: Proposal, plan: Plan) -> None:
        super().__init__(session, proposal, plan)
        self.note = label(look="muted", wrap=True)
        heading = label(tr("This chat leaves your computer"), "name")
        self.setLayout(
            column(heading, self.note, 10, self.field("overflow"), STRETCH, margins=(0, 16, 12, 8))
        )
        overflow = self.fields["overflow"].control
        assert isinstance(overflow, Choice)
        overflow.removeItem(overflow.findData("shift"))
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        if server := self._session.chat.settings.server:
            text = tr(
                "The whole chat is sent to {} with each message. The server sets the context size and cache.",
                server.host,
            )
            self.note.setText(text)

    def remark(self, name: str) -> tuple[str | None, str]:
        return OVERFLOW_NOTES.get(self._proposal.settings.overflow, OVERFLOW_NOTES["drop"]), "note"
