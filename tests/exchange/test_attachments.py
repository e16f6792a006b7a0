import pytest

from warmchat.errors import WarmchatError
from warmchat.exchange.attachments import LARGEST_FILE, decode

CHINESE = "会议记录：我们决定下周一开始新的项目。\n请大家提前准备好材料。\n"
FRENCH = "Le café coûte 3 € – c’est très cher.\nÀ demain, tout le monde.\n"
JAPANESE = "明日の会議は午後三時から始まります。\n資料を準備してください。\n"
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, encoding) for text in (CHINESE, FRENCH) for encoding in UNICODE),
        (CHINESE, "gb18030"),
        ("你好\n", "gb18030"),
        (FRENCH, "cp1252"),
        (JAPANESE, "shift_jis"),
    ],
    ids=lambda value: value[:10],
)
def test_text_is_the_same_however_it_was_saved(text, encoding, line_end):
    assert decode(text.replace("\n", line_end).encode(encoding), "notes.txt") == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "is empty"),
        (b"%PDF-1.7 words", "not a text file"),
        (bytes(range(256)) * 9, "not a text file"),
        (b"x" * (LARGEST_FILE + 1), "limit of 4 MiB"),
    ],
    ids=["empty", "pdf", "binary", "large"],
)
def test_what_is_not_text_is_refused_by_name(data, cause):
    with pytest.raises(WarmchatError, match=f"notes.txt .*{cause}"):
        decode(data, "notes.txt")
