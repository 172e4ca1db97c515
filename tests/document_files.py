"""Makes small PDF, Word, Excel and PowerPoint files."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"


def pdf(*pages, title="", annotation="", trailer=""):
    """A page is a list of lines: the size of type, the height on the page, and the text. PDF readers rebuild the xref."""
    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Courier>>",
        f"<</Title({title})/Author(The office)>>",
    ]
    for lines in pages:
        text = "\n".join(f"BT /F 1 Tf {size} 0 0 {size} 50 {y} Tm ({words}) Tj ET" for size, y, words in lines)
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R/Annots[{annotation}]>>",
            f"<</Length {len(text)}>>stream\n{text}\nendstream",
        ]
        annotation = ""
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R/Info 4 0 R{trailer}>>\n%%EOF".encode("latin-1")


def pdf_link(target, left, bottom, right, top):
    return f"<</Subtype/Link/Rect[{left} {bottom} {right} {top}]/A<</S/URI/URI({target})>>>>"


def zipped(members):
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def _relations(**by_kind):
    each = (f'<Relationship Id="{kind}" Type="{_RELATIONS}/{kind}" Target="{to}"/>' for kind, to in by_kind.items())
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{"".join(each)}</Relationships>'


def word(heading, text, target, rows=()):
    body = (
        f'<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>{heading}</w:t></w:r></w:p>'
        f'<w:p><w:r><w:t>{text}</w:t></w:r><w:hyperlink r:id="hyperlink"><w:r><w:t>more</w:t></w:r></w:hyperlink></w:p>'
    )
    cells = ("".join(f"<w:tc><w:p><w:r><w:t>{cell}</w:t></w:r></w:p></w:tc>" for cell in row) for row in rows)
    body += f"<w:tbl><w:tr>{'</w:tr><w:tr>'.join(cells)}</w:tr></w:tbl>" if rows else ""
    names = f'xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{_RELATIONS}"'
    return zipped(
        {
            "word/document.xml": f"<w:document {names}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": _relations(hyperlink=target),
        }
    )


def excel(cells, target="/"):
    """One sheet, named Prices, from values by their cells' names."""
    values = {
        name: f"><v>{value}</v>" if isinstance(value, int | float) else f' t="inlineStr"><is><t>{value}</t></is>'
        for name, value in cells.items()
    }
    rows = "".join(f'<row><c r="{name}"{value}</c></row>' for name, value in values.items())
    names = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_RELATIONS}"'
    return zipped(
        {
            "_rels/.rels": _relations(officeDocument="xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook {names}><sheets><sheet name="Prices" sheetId="1" r:id="worksheet"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": _relations(worksheet="worksheets/sheet1.xml"),
            "xl/worksheets/sheet1.xml": f"<worksheet {names}><sheetData>{rows}</sheetData></worksheet>",
            "xl/worksheets/_rels/sheet1.xml.rels": _relations(hyperlink=target),
        }
    )


def powerpoint(title, text, target, notes):
    from pptx import Presentation

    deck, file = Presentation(), BytesIO()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = title
    frame = slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text_frame
    frame.text = text
    run = frame.paragraphs[0].add_run()
    run.text, run.hyperlink.address = "more", target
    slide.notes_slide.notes_text_frame.text = notes
    deck.save(file)
    return file.getvalue()
