"""Small PDF and Word files, made from their parts."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

PICTURE = "q 500 0 0 700 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 80> EI Q"
# A lock that no password opens.
LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}> >> /ID [<00> <00>]"


def pdf(pages, *, locked=False):
    """A page of None is a picture, and one of bytes is a picture with those words stamped on it."""
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    font = "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    for text in pages:
        words = text.decode() if isinstance(text, bytes) else text
        stream = f"q {PICTURE} Q " * (not isinstance(text, str))
        stream += f"BT /F 12 Tf 50 700 Td ({words}) Tj ET" * (text is not None)
        page = f"/Parent 2 0 R /MediaBox [0 0 595 842] {font} /Contents {len(objects) + 2} 0 R"
        objects.append(f"<< /Type /Page {page} >>")
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {LOCK * locked} >>\n"
    return f"{body}{table}{trailer}startxref\n{len(body)}\n%%EOF\n".encode()


def docx(body, part="word/document.xml"):
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with ZipFile(data := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(part, f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>')
    return data.getvalue()
