"""Move the label of each tab to its panel."""

from itertools import islice

from lxml.html import HtmlElement

from .node import Node, make_word_set

TAB_LABEL = "tab label"
"""The attribute that holds a panel's label. No HTML attribute can have this name."""
MAX_LABEL_SIZE = 60
MAX_TAB_COUNT = 40

_TAB_LIST_TOKENS = make_word_set("tab tabs tabbed tablist")
_PANEL_TOKENS = make_word_set("tab tabs tabbed tabcontent tabpanel pane panel panels blocks")
_TARGET_ATTRIBUTES = ("aria-controls", "data-bs-target", "data-target", "data-tab", "href")


def is_tab_bar(element: HtmlElement) -> bool:
    return any(item.get("role") == "tablist" for item in islice(element.iter(), 3))


def attach_tab_labels(nodes: list[Node]) -> None:
    """Set `TAB_LABEL` on the panels among `nodes`, and remove their tabs from the tree."""
    tab_lists = [
        node for node in nodes if node.role == "tablist" or not _TAB_LIST_TOKENS.isdisjoint(node.name_tokens)
    ]
    nodes_by_id = {node.attrs["id"]: node for node in nodes if "id" in node.attrs} if tab_lists else {}
    for tab_list in tab_lists:
        if not 0 < tab_list.text_size < MAX_LABEL_SIZE * MAX_TAB_COUNT or not (tabs := _get_tabs(tab_list)):
            continue
        panels = [panel for tab in tabs if (panel := _find_named_panel(tab, nodes_by_id))]
        if len(set(panels)) != len(tabs):
            panels = _find_following_panels(tab_list, tabs)
        if len(panels) == len(tabs) and not any(tab_list.is_within(panel) for panel in panels):
            for tab, panel in zip(tabs, panels, strict=True):
                panel.attrs[TAB_LABEL] = tab.get_text()
                tab.remove_subtree()


def _get_tabs(tab_list: Node) -> list[Node]:
    descendants = islice(tab_list.iter_nodes(lambda node: node.role != "tab"), 1, 10 * MAX_TAB_COUNT)
    tabs = [node for node in descendants if node.role == "tab"] if tab_list.role == "tablist" else []
    if not tabs:
        tabs = [child for child in tab_list.get_child_nodes() if child.text_size]
        controls = (next((n for n in tab.iter_nodes() if _is_control(n)), None) for tab in tabs)
        if len(tabs) < 2 or not all(controls):
            return []
    is_label = (0 < tab.text_size <= MAX_LABEL_SIZE for tab in tabs)
    return tabs if len(tabs) <= MAX_TAB_COUNT and all(is_label) else []


def _is_control(node: Node) -> bool:
    return (
        node.tag in ("label", "button")
        or node.role == "tab"
        or "data-tab" in node.attrs
        or node.get_attribute("href").startswith("#")
    )


def _find_named_panel(tab: Node, nodes_by_id: dict[str, Node]) -> Node | None:
    targets = (
        nodes_by_id.get(node.attrs[name].removeprefix("#"))
        for node in tab.iter_nodes()
        for name in _TARGET_ATTRIBUTES
        if name in node.attrs
    )
    return next((node for node in targets if node and node.is_block and not node.is_within(tab)), None)


def _find_following_panels(tab_list: Node, tabs: list[Node]) -> list[Node]:
    """Return the panels after `tab_list`, or in the container after it, in the order of `tabs`."""
    node = tab_list
    while node.parent and node.parent.text_size == node.text_size:
        node = node.parent
    siblings = node.parent.get_child_nodes() if node.parent else [node]
    if node not in siblings:
        return []
    following = [sibling for sibling in siblings[siblings.index(node) + 1 :] if sibling.text_size]
    for candidates in (following, following[0].get_child_nodes() if following else []):
        panels = [candidate for candidate in candidates if candidate.is_block and _is_panel(candidate)]
        if len(panels) == len(tabs):
            by_tab_id = {panel.get_attribute("aria-labelledby"): panel for panel in panels}
            labelled = [by_tab_id[name] for tab in tabs if (name := tab.get_attribute("id")) in by_tab_id]
            return labelled if len(set(labelled)) == len(tabs) else panels
    return []


def _is_panel(node: Node) -> bool:
    parent = node.parent or node
    return node.role == "tabpanel" or (
        node.text_size > 0
        and node.tag in ("div", "section", "pre")
        and not _PANEL_TOKENS.isdisjoint(node.name_tokens | parent.name_tokens)
    )
