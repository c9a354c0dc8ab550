// Serializes the rendered document as HTML that needs no stylesheet or script. `parts` alternates HTML strings and
// content frames; each frame has a fallback tag for when it cannot be read.
(isFrame, maxChars) => {
  const renderState = (globalThis.renderState ??= { frames: [], adFrames: new WeakSet(), closedRoots: new WeakMap() });
  const parseTagSet = (text) => new Set(text.split(" "));
  const VOID_TAGS = parseTagSet("area base br col embed hr img input meta source track wbr");
  const OMITTED_TAGS = parseTagSet("style link template noscript noframes noembed datalist");
  const LEAF_TAGS = parseTagSet("svg canvas video audio object select textarea");
  const TAG_REPLACEMENTS = { frameset: "div", frame: "iframe", xmp: "pre", plaintext: "pre" };
  const FRAME_TAG_REPLACEMENTS = { ...TAG_REPLACEMENTS, body: "div", main: "div" };
  const OMITTED_ATTRIBUTE_PATTERN = /^(on(?!click$)|sizes$|hidden$|computed-style$|has-scripts$|element-count$)|[^\w:.-]/;
  const FORMULA_CLASS_PATTERN = /\b(katex|mwe-math-element)\b/;
  const OVERLAY_SELECTOR = "dialog, [role=dialog], [aria-modal], [class*=modal], [class*=popup], [class*=cookie]";
  const SLIDES_SELECTOR = "[class*=slide], [class*=carousel], [class*=swiper], [class*=flip]";
  const INHERITED_PROPERTIES = parseTagSet(
    "visibility font-size color -webkit-text-fill-color -webkit-text-stroke-width text-shadow text-indent",
  );
  const STYLE_PROPERTIES = [
    ...parseTagSet(
      "display position float background-color background-image background-clip box-shadow mix-blend-mode filter " +
        "clip-path transform scale translate animation-name content-visibility margin-left margin-top padding-left",
    ),
  ];
  const POSITION_PROPERTIES = ["left", "top", "clip", "width"];
  const SIZE_PROPERTIES = [...parseTagSet("overflow-x overflow-y width height padding-top padding-bottom")];
  const INITIAL_VALUE_PATTERN = /^(none|auto|normal|visible|inline|static|border-box|0px|rgba\(0, 0, 0, 0\)|)$/;
  const SIGNIFICANT_INITIAL_PATTERN = /^(display:none|(width|height):0px)$/;
  const MIN_FONT_SIZE = "6px";
  const MAX_COVER_CONTAINERS = 300;
  const MAX_COVER_SIBLINGS = 50;
  const MAX_COVERED_CHARS = 1000;
  const ESCAPES = { "&": "&amp;", "<": "&lt;", '"': "&quot;" };
  const MAX_DEPTH = 1000;
  const escapeHtml = (text) => text.replace(/[&<"]/g, (character) => ESCAPES[character]);

  // Visibility check modes: geometry and style, style only, `display` only, or no check.
  const [CHECK_LAYOUT, CHECK_STYLE, CHECK_DISPLAY, CHECK_NONE] = [0, 1, 2, 3];
  const NO_STYLE = {};
  const parts = [];
  const scripts = [];
  let html = "";
  let flushedLength = 0;
  let visibleTextLength = 0;
  let hiddenParagraphChars = 0;
  const mainVisibilities = new Set();

  function getComposedChildren(element) {
    const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
    if (assigned.length) return assigned;
    const children = [];
    const parent = element.shadowRoot ?? renderState.closedRoots.get(element) ?? element;
    for (let child = parent.firstChild; child; child = child.nextSibling) children.push(child);
    return children;
  }

  const isVisible = (element) => getComputedStyle(element).visibility === "visible";
  const isAnimated = (style) => style.transitionDuration !== "0s" || style.animationName !== "none";
  const hasBackground = (style) =>
    style.content !== "none" && (style.backgroundImage !== "none" || style.backgroundColor !== "rgba(0, 0, 0, 0)");
  const coveredElements = findCoveredElements();

  function isClippedOrOffscreen(element, style) {
    if (style.position === "absolute" || style.position === "fixed") {
      const box = element.getBoundingClientRect();
      const isClipped = style.overflowX === "hidden" && box.width <= 1 && box.height <= 1;
      return (
        isClipped ||
        style.clip.startsWith("rect(0px, 0px, 0px") ||
        box.left + scrollX < -5000 ||
        (box.right + scrollX < -500 && element.parentElement?.getBoundingClientRect().left >= 0)
      );
    }
    const mayBeCollapsed = style.overflowY === "hidden" && style.display !== "inline" && style.display !== "contents";
    return mayBeCollapsed && element.clientHeight === 0 && !isAnimated(style) && !element.querySelector("h1, main");
  }

  // Chrome raises a relative font size to its minimum, but resolves `em` against the size that the page specified.
  function measureFontSize(element, style) {
    const probe = element.animate({ textUnderlineOffset: ["1em", "1em"] }, { fill: "both" });
    const size = style.textUnderlineOffset;
    probe.cancel();
    return size;
  }

  // Returns the declarations from which the extractor decides visibility, without initial and inherited values.
  function serializeStyle(element, style, parentValues) {
    const values = {};
    let text = "";
    for (const name of INHERITED_PROPERTIES) {
      values[name] = style.getPropertyValue(name);
      if (name === "font-size" && values[name] === MIN_FONT_SIZE) values[name] = measureFontSize(element, style);
      if (values[name] !== parentValues[name]) text += `${name}:${values[name]};`;
    }
    const isPositioned = style.position !== "static";
    const isClipping = style.overflowY !== "visible";
    for (const name of [STYLE_PROPERTIES, isPositioned ? POSITION_PROPERTIES : [], isClipping ? SIZE_PROPERTIES : []].flat()) {
      const value = style.getPropertyValue(name);
      const isInitial = INITIAL_VALUE_PATTERN.test(value) && !SIGNIFICANT_INITIAL_PATTERN.test(`${name}:${value}`);
      if (!isInitial) text += `${name}:${value.startsWith("url(") ? "url()" : value.slice(0, 100)};`;
    }
    if (style.textDecorationLine.includes("line-through")) text += "text-decoration-line:line-through;";
    if (style.opacity !== "1") text += `opacity:${style.opacity};`;
    if (style.transitionDuration !== "0s")
      text += `transition-duration:${style.transitionDuration};transition-property:${style.transitionProperty};`;
    if (isPositioned && ["::before", "::after"].some((name) => hasBackground(getComputedStyle(element, name))))
      text += "generated-background:yes;";
    if (element === document.documentElement && style.colorScheme.includes("dark")) {
      const isDark = !style.colorScheme.includes("light") || matchMedia("(prefers-color-scheme: dark)").matches;
      if (isDark) text += "color-scheme:dark;";
    }
    return [text, values];
  }

  // Returns the elements whose text lies entirely under an opaque box of the same small component.
  function findCoveredElements() {
    const covered = new Set();
    const getStackLevel = (element, container) => {
      let level = -0.5;
      for (; element !== container; element = element.parentElement) {
        const { position, zIndex, transform } = getComputedStyle(element);
        if (position !== "static" || zIndex !== "auto" || transform !== "none") level = parseInt(zIndex) || 0;
      }
      return level;
    };
    const isOpaque = (element, style) =>
      style.backgroundColor.startsWith("rgb(") &&
      style.opacity === "1" &&
      [style.transform, style.clipPath, style.maskImage].every((value) => value === "none") &&
      style.mixBlendMode === "normal" &&
      !isAnimated(style) &&
      element.checkVisibility({ visibilityProperty: true }) &&
      !element.matches(OVERLAY_SELECTOR);
    const containers = new Set();
    for (const element of document.body?.querySelectorAll("*") ?? []) {
      const style = getComputedStyle(element);
      if (style.position === "absolute" || (style.position === "relative" && parseInt(style.zIndex) < 0))
        containers.add(element.parentElement);
    }
    const range = document.createRange();
    for (const container of [...containers].slice(0, MAX_COVER_CONTAINERS)) {
      if (container.childElementCount > MAX_COVER_SIBLINGS || container.closest(SLIDES_SELECTOR)) continue;
      for (const cover of container.children) {
        if (!isOpaque(cover, getComputedStyle(cover))) continue;
        const box = cover.getBoundingClientRect();
        if (box.height >= innerHeight) continue;
        const coverLevel = getStackLevel(cover, container);
        for (const sibling of container.children) {
          if (sibling === cover || sibling.textContent.length > MAX_COVERED_CHARS) continue;
          const level = getStackLevel(sibling, container);
          const isEarlier = sibling.compareDocumentPosition(cover) & Node.DOCUMENT_POSITION_FOLLOWING;
          if (level > coverLevel || (level === coverLevel && (level === -0.5 || !isEarlier))) continue;
          range.selectNodeContents(sibling);
          const { left, right, top, bottom, width } = range.getBoundingClientRect();
          const isInside = left > box.left - 3 && right < box.right + 3 && top > box.top - 3 && bottom < box.bottom + 3;
          const isRaised = (element) => getComputedStyle(element).position !== "static";
          if (width && isInside && ![...sibling.querySelectorAll("*")].some(isRaised)) covered.add(sibling);
        }
      }
    }
    return covered;
  }

  function serializeAttributes(element) {
    let text = "";
    for (const name of element.getAttributeNames()) {
      if (OMITTED_ATTRIBUTE_PATTERN.test(name)) continue;
      let value = element.getAttribute(name) ?? "";
      if (name === "srcdoc" || (name.startsWith("src") && value.startsWith("data:"))) value = "";
      else if (isFrame && name === "href" && typeof element.href === "string") value = element.href;
      text += ` ${name}="${escapeHtml(value)}"`;
    }
    return text;
  }

  function writeScript(script) {
    const serializeScript = (text) =>
      `<script${serializeAttributes(script)}>${text.replace(/<(?=\/|!--)/g, "<\\")}</script>`;
    if (script.type.startsWith("math/") || (!isFrame && script.type.includes("ld+json")))
      html += serializeScript(script.text);
    else scripts.push(serializeScript(script.text.slice(0, 500)));
  }

  function writeFrame(frame, hidden) {
    if (renderState.adFrames.has(frame)) return;
    const { offsetWidth: width, offsetHeight: height } = frame;
    // Of two attributes with the same name, parsers use the first.
    const size = frame.checkVisibility() ? ` width="${width}" height="${height}"` : "";
    const fallbackHtml = `<iframe${size}${serializeAttributes(frame)}${hidden ? " hidden" : ""}></iframe>`;
    const index = hidden ? -1 : renderState.frames.indexOf(frame);
    if (index < 0) html += fallbackHtml;
    else {
      parts.push(html, { index, fallbackHtml });
      flushedLength += html.length;
      html = "";
    }
  }

  // Nothing hidden is removed: the extractor decides, from `computed-style` and from `hidden`, which marks what
  // only layout reveals.
  function writeElement(element, checkMode, depth, parentValues = {}) {
    const tag = element.localName;
    if (tag === "noscript" && /^.{0,2000}<img.{0,5000}$/s.test(element.textContent))
      html += `<noscript>${escapeHtml(element.textContent)}</noscript>`;
    if (OMITTED_TAGS.has(tag) || flushedLength + html.length > maxChars) return;
    if (tag === "script") return element instanceof HTMLScriptElement && writeScript(element);
    if (tag === "head" || tag === "math" || tag === "mjx-container") checkMode = CHECK_NONE;
    else if (tag === "span" && FORMULA_CLASS_PATTERN.test(element.getAttribute("class"))) checkMode = CHECK_NONE;

    const tracks = tag === "video" ? [...element.querySelectorAll("track")] : [];
    const children = LEAF_TAGS.has(tag) ? tracks : getComposedChildren(element);
    let hidden = false;
    let showsOwnText = true;
    const style = checkMode === CHECK_NONE && parentValues === NO_STYLE ? null : getComputedStyle(element);
    let [styleText, values] = style ? serializeStyle(element, style, parentValues) : ["", NO_STYLE];
    if (checkMode === CHECK_NONE) values = NO_STYLE;
    else if (tag !== "html") {
      const isBody = tag === "body";
      if (style.display === "none") [hidden, checkMode] = [!isBody, Math.max(checkMode, CHECK_STYLE)];
      else if (checkMode !== CHECK_DISPLAY && style.visibility !== "visible") {
        if (isBody || ![...element.querySelectorAll("*")].some(isVisible)) checkMode = CHECK_DISPLAY;
        else showsOwnText = false;
      } else if (checkMode === CHECK_LAYOUT && children.length && !isBody && isClippedOrOffscreen(element, style)) {
        [hidden, checkMode] = [true, CHECK_STYLE];
      } else hidden = coveredElements.has(element);
      if (hidden && element.closest("nav, footer")) return;
      if (tag === "main") mainVisibilities.add(checkMode === CHECK_LAYOUT ? "visible" : "hidden");
      if (tag === "p" && checkMode !== CHECK_LAYOUT && !element.closest(OVERLAY_SELECTOR))
        hiddenParagraphChars += element.textContent.length;
    }
    if (tag === "iframe" || tag === "frame") return writeFrame(element, hidden || checkMode === CHECK_DISPLAY);

    const name = (isFrame ? FRAME_TAG_REPLACEMENTS : TAG_REPLACEMENTS)[tag] ?? tag;
    const isTransparent = tag === "slot" && !hidden;
    // Without the slash, libxml2 parses the siblings after a <wbr> or <source> as its children.
    const tagEnd = VOID_TAGS.has(tag) ? " />" : ">";
    let marks = styleText ? ` computed-style="${escapeHtml(styleText)}"` : "";
    if (hidden) marks += " hidden";
    if (tag === "html" && document.scripts.length) marks += " has-scripts";
    if (tag === "html") marks += ` element-count="${document.querySelectorAll("*").length}"`;
    if (isTransparent) values = parentValues;
    else html += `<${name}${serializeAttributes(element)}${marks}${tagEnd}`;
    if (VOID_TAGS.has(tag)) return;
    const list = renderState.lists?.find(({ container }) => container === element);
    if (list?.recyclesRows) {
      html += list.rows.map((row) => row.html).join("");
    } else if (depth > MAX_DEPTH) html += escapeHtml(element.textContent);
    else {
      for (const child of children) {
        if (child.nodeType === Node.ELEMENT_NODE) writeElement(child, checkMode, depth + 1, values);
        else if (child instanceof Text) {
          html += escapeHtml(child.data);
          visibleTextLength += checkMode === CHECK_LAYOUT && showsOwnText ? child.data.trim().length : 0;
        }
      }
    }
    if (!isTransparent) html += `</${name}>`;
  }

  const isErrorPage =
    location.protocol === "chrome-error:" || performance.getEntriesByType("navigation")[0]?.responseStatus >= 400;
  const root = isFrame ? document.body : document.documentElement;
  if (root && !(isFrame && isErrorPage)) writeElement(root, CHECK_LAYOUT, 0);
  // On a blank page, scripts are the only evidence of a bot challenge.
  if (!isFrame && visibleTextLength < 200) html += scripts.join("");
  const isTooLarge = flushedLength + html.length > maxChars;
  const snapshot = {
    url: location.href,
    isParsed: document.readyState !== "loading",
    hiddenParagraphChars,
    isMainHidden: mainVisibilities.has("hidden") && !mainVisibilities.has("visible"),
    parts: isTooLarge ? null : [...parts, html],
  };

  renderState.serializeElement = (element) => {
    [html, flushedLength] = ["", 0];
    writeElement(element, CHECK_LAYOUT, 0);
    return html;
  };
  html = "";
  return snapshot;
};
