"""Keyboard handling: the Tab order, and keys that the focused widget ignores."""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QWidget

COMMANDS = (
    Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier | Qt.KeyboardModifier.MetaModifier
)


def move_focus(window: QWidget, *, forwards: bool) -> bool:
    """Move the focus in layout order. Returns False if the focused widget is not in that order.

    Qt's own Tab order is the order of creation, which is wrong once message widgets come and go.
    """
    order, focused = list(_in_reading_order(window)), window.focusWidget()
    if focused not in order:
        return False
    reason = Qt.FocusReason.TabFocusReason if forwards else Qt.FocusReason.BacktabFocusReason
    window.setAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
    order[(order.index(focused) + (1 if forwards else -1)) % len(order)].setFocus(reason)
    return True


def pass_on(event: QKeyEvent, focused: QWidget | None, composer: QWidget) -> bool:
    """Send typed text to the composer, or open the context menu on Shift+F10.

    Qt handles Shift+F10 by itself only on Windows. Returns whether the key was handled.
    """
    if focused and event.key() == Qt.Key.Key_F10 and event.modifiers() == Qt.KeyboardModifier.ShiftModifier:
        point = focused.visibleRegion().boundingRect().center()
        menu_event = QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, point, focused.mapToGlobal(point))
        return QApplication.sendEvent(focused, menu_event)
    is_typing = event.text().strip() and event.text().isprintable() and not event.modifiers() & COMMANDS
    if is_typing and composer.isVisible() and focused is not composer:
        composer.setFocus()
        return QApplication.sendEvent(composer, event)
    return False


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
