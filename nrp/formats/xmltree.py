"""XML as a tree that knows its line numbers and what has been read, so that no rule is skipped unseen."""

from collections.abc import Iterator
from xml.parsers import expat

from nrp.errors import InputError, TooLargeError
from nrp.formats.parsing import Cursor, whole

MAX_DEPTH = 50
MAX_ELEMENTS = 5_000_000


class Node:
    """An element. Visiting it moves the cursor to its line."""

    __slots__ = ("attributes", "children", "content", "cursor", "line", "seen", "tag")

    def __init__(self, tag: str, attributes: dict[str, str], line: int, cursor: Cursor) -> None:
        self.tag = tag
        self.attributes = attributes
        self.line = line
        self.cursor = cursor
        self.children: list[Node] = []
        self.content = ""
        self.seen = False

    def visit(self) -> "Node":
        self.seen = True
        self.cursor.line = self.line
        return self

    def __iter__(self) -> Iterator["Node"]:
        return (child.visit() for child in self.children)

    def all(self, path: str) -> Iterator["Node"]:
        """The elements at a path such as `Employees/Employee`."""
        tag, _, rest = path.partition("/")
        for child in self.children:
            if child.tag == tag:
                child.visit()
                yield from child.all(rest) if rest else (child,)

    def find(self, tag: str) -> "Node | None":
        found = [child for child in self.children if child.tag == tag]
        if len(found) > 1:
            raise InputError(f"<{self.tag}> has more than one <{found[1].visit().tag}>")
        return found[0].visit() if found else None

    def one(self, tag: str) -> "Node":
        if (child := self.find(tag)) is None:
            raise InputError(f"<{self.visit().tag}> has no <{tag}>")
        return child

    @property
    def text(self) -> str:
        return self.visit().content.strip()

    def __getitem__(self, tag: str) -> str:
        return self.one(tag).text

    def number(self) -> int:
        return whole(self.text, f"<{self.tag}>")

    def attribute(self, name: str, default: str | None = None) -> str:
        """Take an attribute; each can be taken once."""
        value = self.visit().attributes.pop(name, default)
        if value is None:
            raise InputError(f"<{self.tag}> has no attribute {name!r}")
        return value.strip()

    def weight(self, default: str | None = None) -> int:
        return whole(self.attribute("weight", default), "the weight")

    def ignore(self, *names: str) -> None:
        """Pass over children, and attributes written `@name`, that do not bear on the cost."""
        self.attributes = {name: value for name, value in self.attributes.items() if f"@{name}" not in names}
        self.children = [child for child in self.children if child.tag not in names]

    def discard(self) -> None:
        self.attributes, self.children = {}, []

    def refuse_unread(self) -> None:
        for name in self.attributes:
            if not name.startswith(("xmlns", "xsi:")):
                raise InputError(f"the attribute {name!r} of <{self.visit().tag}> is not supported")
        for child in self.children:
            if child.seen:
                if child.children or child.attributes:
                    child.refuse_unread()
            else:
                raise InputError(f"<{child.visit().tag}> in <{self.tag}> is not supported")


def parse(data: bytes, cursor: Cursor) -> Node:
    """A document type is refused, and with it every entity and outside reference."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    stack = [Node("", {}, 0, cursor)]
    elements = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal elements
        elements += 1
        node = Node(tag, attributes, parser.CurrentLineNumber, cursor)
        if len(stack) > MAX_DEPTH or elements > MAX_ELEMENTS:
            node.visit()
            raise TooLargeError(f"XML may be {MAX_DEPTH} levels deep and have {MAX_ELEMENTS:,} elements")
        stack[-1].children.append(node)
        stack.append(node)

    def text(content: str) -> None:
        if not stack[-1].children:
            stack[-1].content += content

    def doctype(*_: object) -> None:
        cursor.line = parser.CurrentLineNumber
        raise InputError("<!DOCTYPE> and entities are not allowed")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = text
    parser.StartDoctypeDeclHandler = doctype
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        cursor.line = error.lineno
        cause = expat.ErrorString(error.code)
        if cause in ("no element found", "unclosed token"):
            cause = f"the file ends inside <{stack[-1].tag}>; is it cut short?"
        raise InputError(f"not valid XML: {cause}") from None
    except InputError:
        raise
    except (LookupError, ValueError):
        raise InputError("the XML declares an encoding that cannot be read; save it as UTF-8") from None
    return stack[0].children[0].visit()
