"""Tells a document's type by its name, where the server's type says little."""

from collections.abc import Mapping
from urllib.parse import unquote, urlsplit

_OFFICE = "application/vnd.openxmlformats-officedocument"
BY_EXTENSION = {
    "pdf": "application/pdf",
    "docx": f"{_OFFICE}.wordprocessingml.document",
    "xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    "xls": "application/vnd.ms-excel",
    "pptx": f"{_OFFICE}.presentationml.presentation",
    "txt": "text/plain",
    "md": "text/markdown",
    "markdown": "text/markdown",
}
# What servers send for a file that they do not know, or know only by its family.
VAGUE = (
    *("application/octet-stream", "binary/octet-stream", "application/download", "application/x-download"),
    *("application/force-download", "application/zip", "text/plain"),
    *("application/msword", "application/vnd.ms-excel", "application/vnd.ms-powerpoint"),
)


def file_name(url: str, headers: Mapping[str, str]) -> str:
    """The name under which a browser would save a response."""
    if "content-disposition" in headers:
        from email.message import Message

        message = Message()
        message["content-disposition"] = headers["content-disposition"].partition("\n")[0]
        if name := message.get_filename():
            return name
    return unquote(urlsplit(url).path.rpartition("/")[2])


def refined(media_type: str, url: str, headers: Mapping[str, str]) -> str:
    """The type that a file's extension stands for if `media_type` is vague, and else `media_type`."""
    if media_type not in VAGUE:
        return media_type
    name = file_name(url, headers).lower()
    if name in ("llms.txt", "llms-full.txt"):  # By their convention, these are Markdown.
        return BY_EXTENSION["md"]
    _, dot, extension = name.rpartition(".")
    return BY_EXTENSION.get(extension, media_type) if dot else media_type
