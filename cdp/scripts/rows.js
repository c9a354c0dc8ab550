// One iteration over each virtual or infinite list: records the rendered rows and scrolls past them. Returns
// `shouldContinue` and `hasNewRows` (whether any row is absent from the first snapshot). Requires snapshot.js to have run.
(mayBeInfiniteList) => {
  const MIN_ROWS = 5;
  const SKIPPED_SELECTOR = "script, style, noscript, nav, footer, aside, select, svg";
  const rootScroller = document.scrollingElement;
  const getScrollerTop = (scroller) => (scroller === rootScroller ? 0 : scroller.getBoundingClientRect().top);
  const getShadowRoot = (element) => element.shadowRoot ?? renderState.closedRoots.get(element);
  const getParent = (element) => element.assignedSlot ?? element.parentElement ?? element.parentNode?.host;

  function getChildNodes(element) {
    const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
    return assigned.length ? assigned : [...(getShadowRoot(element) ?? element).childNodes];
  }
  const getChildren = (element) => getChildNodes(element).filter((node) => node instanceof Element);
  const getText = (node) =>
    node instanceof Text ? node.data : node instanceof Element ? getChildNodes(node).map(getText).join("") : "";

  function findScroller(container) {
    for (let ancestor = container; ancestor && ancestor !== rootScroller; ancestor = getParent(ancestor)) {
      const isScrollable = /auto|scroll/.test(getComputedStyle(ancestor).overflowY);
      if (isScrollable && ancestor.scrollHeight > ancestor.clientHeight + 1) return ancestor;
    }
    return rootScroller;
  }

  function measureRows(container, scroller) {
    const origin = getScrollerTop(scroller) - scroller.scrollTop;
    return getChildren(container)
      .map((element) => ({ element, text: getText(element).trim(), box: element.getBoundingClientRect() }))
      .filter(({ text, box }) => text && box.height)
      .map(({ element, text, box }) => ({ element, text, top: box.top - origin, height: box.height }))
      .sort((left, right) => left.top - right.top);
  }

  // Returns the elements with several same-tag children, largest first, each with its share of the text of `root`.
  function findRowContainers(root) {
    const candidates = [];
    const measureText = (element, depth) => {
      if (depth > 100 || element.matches(SKIPPED_SELECTOR)) return 0;
      const children = getChildren(element);
      if (!children.length) return getText(element).trim().length;
      let [textLength, maxChildLength, sameTagCount] = [0, 0, 0];
      for (const [index, child] of children.entries()) {
        const childLength = measureText(child, depth + 1);
        [textLength, maxChildLength] = [textLength + childLength, Math.max(maxChildLength, childLength)];
        if (childLength && child.localName === children[index - 1]?.localName) sameTagCount += 1;
      }
      if (sameTagCount >= MIN_ROWS - 1 && maxChildLength < textLength / 2) candidates.push({ element, textLength });
      return textLength;
    };
    const totalLength = measureText(root, 0);
    return candidates
      .map(({ element, textLength }) => ({ container: element, share: textLength / totalLength }))
      .sort((left, right) => right.share - left.share);
  }

  // A virtual list reserves space, without text, for the rows that are not rendered.
  function hasReservedSpace(container, scroller) {
    const rows = measureRows(container, scroller);
    if (!rows.length) return false;
    const extent = rows.at(-1).top + rows.at(-1).height - rows[0].top;
    const maxTextLength = getText(container).length + 100;
    let wrapper = container;
    while (wrapper !== scroller && getParent(wrapper) && getText(getParent(wrapper)).length < maxTextLength) {
      wrapper = getParent(wrapper);
    }
    return wrapper.scrollHeight > extent * 1.3 + 100 && (wrapper !== rootScroller || wrapper.scrollHeight > innerHeight);
  }

  // Only the largest container in each scroller can be a list.
  function findLists() {
    const lists = [];
    const seenScrollers = new Set();
    for (const { container, share } of rootScroller && document.body ? findRowContainers(document.body) : []) {
      const scroller = findScroller(container);
      const isPanel = scroller !== rootScroller;
      if (seenScrollers.has(scroller)) continue;
      seenScrollers.add(scroller);
      if (!isPanel && share <= 0.1) continue;
      const mayGrow = mayBeInfiniteList && (share > 0.5 || (isPanel && share > 0.1));
      if (mayGrow || hasReservedSpace(container, scroller)) {
        lists.push({ container, scroller, rows: [], recyclesRows: false, hasNewRows: false });
      }
    }
    return lists;
  }

  // Returns whether the list was scrolled.
  function advanceList(list) {
    const isFirstStep = !list.hasStarted;
    list.hasStarted = true;
    if (isFirstStep && list.scroller !== rootScroller && list.scroller.scrollTop > 0) {
      list.hasNewRows = true;
      return renderState.scrollElement(list.scroller, 0);
    }
    if (!list.container.isConnected) list.container = findRowContainers(list.scroller)[0]?.container ?? list.container;

    const renderedRows = measureRows(list.container, list.scroller);
    const [firstRow, lastRow, previousLastRow] = [renderedRows[0], renderedRows.at(-1), list.rows.at(-1)];
    const hasChanged =
      lastRow &&
      (lastRow.text !== previousLastRow?.text || Math.abs(lastRow.top - previousLastRow.top) > lastRow.height / 2);
    if (!hasChanged) return false;

    // Rendered rows replace the recorded rows from the same offset onward. Offsets shift as a list measures its rows.
    const getDistance = (row) => Math.abs(row.top - firstRow.top);
    const matchingRows = list.rows.filter((row) => row.text === firstRow.text && getDistance(row) < 3 * firstRow.height);
    const startOffset =
      matchingRows.sort((left, right) => getDistance(left) - getDistance(right))[0]?.top ?? firstRow.top;
    const precedingRows = list.rows.filter((row) => row.top + row.height / 2 < startOffset);
    list.recyclesRows ||= precedingRows.length > 0;
    list.hasNewRows ||= Boolean(previousLastRow) && (list.recyclesRows || renderedRows.length > list.rows.length);
    list.rows = [
      ...precedingRows,
      ...renderedRows.map(({ element, ...row }) => ({ ...row, html: renderState.serializeElement(element) })),
    ];
    return renderState.scrollElement(list.scroller, lastRow.top);
  }

  const lists = (renderState.lists ??= findLists());
  for (const list of lists) list.isFinished ||= !advanceList(list);
  return { shouldContinue: lists.some((list) => !list.isFinished), hasNewRows: lists.some((list) => list.hasNewRows) };
};
