"""The one place that reads users' text: bounded, gzipped or not, in the encodings of Excel."""

import gzip
import logging
import zlib
from pathlib import Path

from ..errors import InputError
from .files import PathLike

_GZIP_MARK = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # our message says it all


def read_text(path: PathLike, what: str, limit: int) -> str:
    """A file's text, with every line ending in "\\n".

    what: the kind of file, for messages, such as "study".
    limit: the most bytes that it may have, once unpacked.
    """
    from bs4.dammit import UnicodeDammit

    data = _unpacked(path, what, limit)
    if not data:
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    guessed = not str(decoded.original_encoding).startswith(("utf-", "windows-1252"))
    if guessed or decoded.contains_replacement_characters:
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    text = str(decoded.unicode_markup).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{path} is not plain text: line {line} holds a NUL character. "
            f"Save the {what} as UTF-8 text."
        )
    return text


def _unpacked(path: PathLike, what: str, limit: int) -> bytes:
    chunks, size = [], 0
    try:
        with Path(path).open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MARK) else file
            while size <= limit and (chunk := stream.read(_CHUNK_BYTES)):
                chunks.append(chunk)
                size += len(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is a damaged gzip file. Copy or pack it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}.") from None
    except ValueError:
        raise InputError(f"Cannot read the {what} {path!r}: no file has such a name.") from None
    if size > limit:
        raise InputError(f"{path} is over {limit:,} bytes, which is the limit for a {what}.")
    return b"".join(chunks)
