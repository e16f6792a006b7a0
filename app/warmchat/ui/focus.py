"""The order in which Tab goes through the window."""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget


def move_focus(window: QWidget, *, forwards: bool) -> bool:
    """As the widgets are laid out. Qt goes by when they were made, and messages come and go."""
    order, focused = list(_in_reading_order(window)), window.focusWidget()
    if focused not in order:
        return False
    reason = Qt.FocusReason.TabFocusReason if forwards else Qt.FocusReason.BacktabFocusReason
    window.setAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
    order[(order.index(focused) + (1 if forwards else -1)) % len(order)].setFocus(reason)
    return True


def _in_reading_order(widget: QWidget) -> Iterator[QWidget]:
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy():
        yield widget
    children = (child for child in widget.children() if isinstance(child, QWidget))
    shown = [child for child in children if child.isVisible() and child.isEnabled() and not child.isWindow()]
    shown.sort(key=cmp_to_key(_which_is_first))
    for child in shown:
        yield from _in_reading_order(child)


def _which_is_first(one: QWidget, other: QWidget) -> int:
    side_by_side = (
        one.geometry().top() <= other.geometry().bottom()
        and other.geometry().top() <= one.geometry().bottom()
    )
    return one.x() - other.x() if side_by_side else one.y() - other.y()
