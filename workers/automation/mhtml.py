"""Password redaction in every frame's part of an MHTML archive."""

import html
import quopri
import re
from collections.abc import Collection

# Chrome encodes each part as quoted-printable and double-quotes each attribute value.
_HTML_PART_PATTERN = re.compile(
    rb"(\r\nContent-Type: (?:text/html|application/xhtml\+xml)\r\n.*?\r\n\r\n)(.*?)(?=\r\n------Multipart)",
    re.S,
)
_INPUT_TAG_PATTERN = re.compile(rb'<input(?: [^\s=<>]+="[^"]*")++')
_PASSWORD_ATTRIBUTE_PATTERN = re.compile(rb' (?:type|autocomplete|name|id)="[^"]*passw', re.I)
_VALUE_ATTRIBUTE_PATTERN = re.compile(rb' value="([^"]+)"')


def redact_passwords(archive: bytes, known_passwords: Collection[str]) -> bytes:
    """`known_passwords` are the values of former password fields, which the markup no longer identifies."""

    def redact_input(tag: re.Match[bytes]) -> bytes:
        value = _VALUE_ATTRIBUTE_PATTERN.search(tag[0])
        if value and (
            _PASSWORD_ATTRIBUTE_PATTERN.search(tag[0])
            or html.unescape(value[1].decode(errors="replace")) in known_passwords
        ):
            return tag[0].replace(value[0], b' value="&lt;redacted&gt;"')
        return tag[0]

    def redact_part(part: re.Match[bytes]) -> bytes:
        markup = quopri.decodestring(part[2])
        if (redacted_markup := _INPUT_TAG_PATTERN.sub(redact_input, markup)) == markup:
            return part[0]
        return part[1] + re.sub(rb"\r?\n", b"\r\n", quopri.encodestring(redacted_markup))

    return _HTML_PART_PATTERN.sub(redact_part, archive)
