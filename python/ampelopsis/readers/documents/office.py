"""The zip archive that a Word, Excel or PowerPoint file is."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from lxml import etree

from ampelopsis.readers.documents.conversion import Conversion, UnreadableError

MAX_XML_BYTES = 100_000_000
MAX_MEMBERS = 20_000
# The container of Office's formats before 2007, which is also put around an encrypted file.
COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")
_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"


def refuse_encrypted(body: bytes) -> None:
    if body.startswith(COMPOUND_FILE) and "EncryptedPackage".encode("utf-16-le") in body:
        raise UnreadableError("is encrypted")


def unpack(body: bytes, max_tags: int) -> dict[str, bytes]:
    """An archive's members by name, within the limits. All but XML, such as pictures, are left empty."""
    refuse_encrypted(body)
    if body.startswith(COMPOUND_FILE):
        raise UnreadableError("is in the format of Office 97 to 2003, which is not read")
    with ZipFile(BytesIO(body)) as archive:
        if len(archive.infolist()) > MAX_MEMBERS:
            raise UnreadableError(f"is too large: it has over {MAX_MEMBERS:,} parts")
        wanted = [each for each in archive.infolist() if each.filename.lower().endswith((".xml", ".rels"))]
        if sum(each.file_size for each in wanted) > MAX_XML_BYTES:
            raise UnreadableError(f"is too large: it unzips to over {MAX_XML_BYTES // 1_000_000} MB")
        members = dict.fromkeys(archive.namelist(), b"")
        for each in wanted:
            if each.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise UnreadableError("is compressed in a way that Office does not use")
            with archive.open(each) as member:
                # With no size given, all is inflated at once, however much more it is than was declared.
                members[each.filename] = member.read(each.file_size + 1)
    if sum(xml.count(b"<") for xml in members.values()) > max_tags:
        raise UnreadableError(f"is too large: it has over {max_tags:,} XML tags")
    if any(b"<!ENTITY" in xml.replace(b"\0", b"") for xml in members.values()):
        raise UnreadableError("defines XML entities, which Office does not allow")
    return members


def repack(members: dict[str, bytes]) -> BytesIO:
    """An archive of just these members, so that a library reads nothing that was not checked."""
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    file.seek(0)
    return file


def parse(xml: bytes) -> etree._Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def described(members: dict[str, bytes]) -> Conversion:
    """An empty Conversion with the file's title, author and description."""
    if not (xml := members.get("docProps/core.xml")):
        return Conversion()
    properties = parse(xml)
    title, author, description = (properties.findtext(_DUBLIN_CORE + n) for n in ("title", "creator", "description"))
    return Conversion(title, author, description)
