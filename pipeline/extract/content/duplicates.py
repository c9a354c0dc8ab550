"""Remove passages that a page repeats for its mobile, desktop and carousel layouts."""

from ..dom.node import Node


def remove_duplicates(content: list[Node]) -> None:
    nodes_by_text: dict[str, Node] = {}
    duplicates: list[Node] = []
    for part in content:
        for node in part.iter_nodes(
            lambda node: not node.is_leaf and node.tag not in ("table", "blockquote", "dl")
        ):
            if node.is_leaf and node.text_size > 8:
                text = node.get_text()
                if text in nodes_by_text and _is_duplicate(node, nodes_by_text[text]):
                    duplicates.append(node)
                else:
                    nodes_by_text[text] = node
    for node in duplicates:
        node.remove_subtree()


def _is_duplicate(node: Node, original: Node) -> bool:
    """Equal text in similar list entries is not a duplicate, since entries may legitimately share text."""
    paths = [[leaf, *leaf.iter_ancestors()][::-1] for leaf in (node, original)]
    divergent_pairs: list[tuple[Node, Node]] = [
        (first, second) for first, second in zip(*paths, strict=False) if first is not second
    ]
    if all(_are_similar(*pair) for pair in divergent_pairs):
        return node.text_size > 100 and any(
            first.get_attribute("class") != second.get_attribute("class") for first, second in divergent_pairs
        )
    first, second = divergent_pairs[0]
    return node.text_size > 40 or (
        not _are_similar(first, second) and (first.parent or first).text_size < 600
    )


def _are_similar(first: Node, second: Node) -> bool:
    return (
        first.tag == second.tag
        and first.get_attribute("class").split()[:1] == second.get_attribute("class").split()[:1]
    )
