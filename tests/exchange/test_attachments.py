import pytest

from tests.support.documents import docx, pdf
from warmchat.base.errors import WarmchatError
from warmchat.exchange.attachments import LARGEST_FILE, decode, read_attachment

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


def attach(tmp_path, data, context=0):
    (file := tmp_path / "report").write_bytes(data)
    return read_attachment(file, context)[0].text


def test_a_pdf_gives_the_text_of_its_pages(tmp_path):
    assert attach(tmp_path, pdf(["First page.", None, "Last page."])) == "First page.\n\nLast page."


def test_a_docx_gives_its_paragraphs_lists_and_tables_without_what_was_deleted(tmp_path):
    body = (
        "<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>会议</w:t><w:tab/><w:t>notes</w:t></w:r>"
        "<w:del><w:r><w:delText>gone</w:delText></w:r></w:del></w:p>"
        "<w:p><w:pPr><w:numPr/></w:pPr><w:r><w:t>Item</w:t></w:r></w:p>"
        "<w:tbl><w:tr><w:tc><w:p><w:r><w:t>a</w:t></w:r></w:p></w:tc><w:tc><w:p/></w:tc>"
        "<w:tc><w:p><w:r><w:t>b</w:t></w:r></w:p><w:p><w:r><w:t>c</w:t></w:r></w:p></w:tc></w:tr></w:tbl>"
    )
    assert attach(tmp_path, docx(body)) == "会议\tnotes\n- Item\na\t\tb c"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: pdf([None, None]), "is a scan"),
        (lambda: pdf(["Secret"], locked=True), "locked with a password"),
        (lambda: pdf(["Cut off"])[:90], "a damaged PDF"),
        (lambda: pdf(["Many words here."] * 500), "far longer than the context of 100 tokens"),
        (lambda: pdf(["x"] * 2001), "the limit is 2,000"),
        (lambda: docx("<w:p/>"), "has no text"),
        (lambda: docx("<w:p>"), "is damaged"),
        (lambda: docx("<w:p/>")[:60], "is damaged"),
        (lambda: docx(" " * 2**26), "unpacks to more than the limit of 64 MiB"),
        (lambda: docx("", part="xl/workbook.xml"), "not a text file, a PDF or a docx"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "locked or in an old Office format"),
    ],
)
def test_a_document_that_cannot_be_used_is_refused_with_the_cause(tmp_path, make, cause):
    with pytest.raises(WarmchatError, match=f"report .*{cause}"):
        attach(tmp_path, make(), context=100)


def test_a_stray_byte_costs_only_itself():
    assert decode(CHINESE.encode() + b"\xff end", "app.log") == CHINESE + "\ufffd end"
