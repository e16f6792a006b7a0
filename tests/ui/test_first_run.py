import shutil

from warmchat.ui import models_page


def test_with_no_model_three_ways_to_get_one_are_offered(user):
    page = user.launch().window.models_page
    assert page.isVisible()
    assert [card.button.text() for card in (*page.downloads, page.own)] == [
        "Download",
        "Download",
        "Open a GGUF file",
    ]


def test_one_click_downloads_a_model_and_the_chat_can_begin(user, hub, monkeypatch):
    monkeypatch.setattr(models_page, "catalogue", lambda: {"model": hub.entry})
    (card,) = user.launch().window.models_page.downloads
    hub.status = 404
    user.click(card.button)
    user.wait(lambda: "404" in card.status.text())

    hub.status = 200
    user.click(card.button)
    user.wait(user.composer.isVisible)
    user.session.change_settings({"max_tokens": 4})
    user.ask("Hello")

    assert len(user.texts()[1]) == 4


def test_a_file_that_is_no_model_is_refused_where_it_was_opened(user, tmp_path):
    (bad := tmp_path / "page.gguf").write_text("<html>")
    page = user.launch().window.models_page
    page.open_file(bad)
    user.wait(lambda: "is not a GGUF" in page.own.status.text())
    assert not user.session.chat.settings.model


def test_a_model_that_goes_missing_costs_no_text(user, tiny, tmp_path):
    model = shutil.copy(tiny["plain"], tmp_path / "model.gguf")
    user.launch(model).ask("First")
    model.rename(tmp_path / "elsewhere")
    user.ask("Second")
    assert "is missing" in user.view(-1).error.text()

    (tmp_path / "elsewhere").rename(model)
    user.click_named("Try again")
    user.settle()
    assert (user.texts()[2], len(user.texts())) == ("Second", 4)
