// The in-page steps of the page commands. A step whose precondition is not met returns `{ waiting: reason }`.
(stepName, ...stepArguments) => {
  // The isolated world, and therefore each element reference, lives as long as the document.
  const commandState = (globalThis[Symbol.for("lsearch")] ??= { refs: [], passwords: new WeakSet() });
  const REDACTED = "<redacted>";
  const buildRoleSelectors = (names) => names.split(" ").map((name) => `[role=${name}]`);
  const CONTROL_SELECTOR = [
    "a, button, input, textarea, select, summary, [onclick], [contenteditable]:not([contenteditable=false])",
    ...buildRoleSelectors("button link checkbox radio switch tab option menuitem combobox textbox searchbox slider"),
  ].join();
  const LANDMARK_SELECTOR = "[role], h1, h2, h3, main, nav, form";
  const PICKER_INPUT_TYPES = ["color", "date", "datetime-local", "month", "range", "time", "week"];
  const TEXT_INPUT_TYPES = ["email", "number", "password", "search", "tel", "text", "textarea", "url"];

  class NotReadyError extends Error {}
  const throwNotReady = (reason) => {
    throw new NotReadyError(reason);
  };
  const normalizeWhitespace = (text) => (text ?? "").trim().replace(/\s+/g, " ");
  const getComposedParent = (node) => node.assignedSlot ?? node.parentNode ?? node.host;
  const containsNode = (ancestor, node) =>
    Boolean(node) && (node === ancestor || containsNode(ancestor, getComposedParent(node)));

  function* iterateElements(root) {
    if (root.shadowRoot) yield* iterateElements(root.shadowRoot);
    for (const element of root.querySelectorAll("*")) {
      yield element;
      if (element.shadowRoot) yield* iterateElements(element.shadowRoot);
    }
  }

  function* iterateMatches(selector, root = document) {
    for (const element of iterateElements(root)) if (element.matches(selector)) yield element;
  }

  function isVisible(element) {
    const { width, height } = element.getBoundingClientRect();
    return width > 0 && height > 0 && element.checkVisibility({ visibilityProperty: true });
  }

  // Returns whether a person can read the text directly in `element`.
  function isTextReadable(element) {
    const style = getComputedStyle(element);
    if (style.visibility !== "visible" || parseFloat(style.fontSize) <= 2 || parseFloat(style.textIndent) < -900)
      return false;
    const parseColor = (color) => (color.startsWith("rgb") ? color.match(/[\d.]+/g).map(Number) : [NaN, NaN, NaN]);
    const [red, green, blue, alpha = 1] = parseColor(style.webkitTextFillColor);
    let hasContrast = style.textShadow !== "none" || parseFloat(style.webkitTextStrokeWidth) > 0 || undefined;
    const compareColor = (color) => alpha > 0.05 && !(Math.hypot(red - color[0], green - color[1], blue - color[2]) < 18);
    for (let node = element; node; node = getComposedParent(node)) {
      if (!(node instanceof Element)) continue;
      const own = getComputedStyle(node);
      if (own.display === "contents") continue;
      const box = node.getBoundingClientRect();
      const isOutOfFlow = own.position === "absolute" || own.position === "fixed";
      const isAnimated = own.transitionDuration !== "0s" || own.animationName !== "none";
      const isPage = node === document.body || node === document.documentElement;
      if (
        (parseFloat(own.opacity) <= 0.05 && !isAnimated) ||
        (!isPage && own.overflowY !== "visible" && Math.min(box.width, box.height) <= 1) ||
        (isOutOfFlow && /^rect\(([01]px(, )?){4}\)$/.test(own.clip)) ||
        /^inset\((50|100)%\)$/.test(own.clipPath) ||
        (isOutOfFlow && Math.min(parseFloat(own.left), parseFloat(own.top)) < -900 && (box.right < 0 || box.bottom < 0))
      )
        return false;
      const background = parseColor(own.backgroundColor);
      if (own.backgroundClip.includes("text")) hasContrast ??= true;
      // A positioned box can lie over an image.
      else if (own.backgroundImage !== "none") hasContrast ??= alpha > 0.05;
      else if (background[3] !== 0) hasContrast ??= background.length > 3 ? alpha > 0.05 : compareColor(background);
      else if (own.position !== "static" && !isPage) hasContrast ??= alpha > 0.05;
    }
    return hasContrast ?? (style.colorScheme.includes("dark") ? alpha > 0.05 : compareColor([255, 255, 255]));
  }

  const hasOwnText = (element) => [...element.childNodes].some((node) => node instanceof Text && node.data.trim());

  function getReadableText(element) {
    const hidesText = (item) => hasOwnText(item) && item.checkVisibility() && !isTextReadable(item);
    if (!hidesText(element) && ![...element.querySelectorAll("*")].some(hidesText))
      return element.innerText ?? element.textContent;
    const isReadable = isTextReadable(element);
    const readChild = (node) => {
      if (node instanceof Text) return isReadable ? node.data : "";
      if (!(node instanceof Element) || !node.checkVisibility()) return "";
      return getComputedStyle(node).display === "inline" ? getReadableText(node) : ` ${getReadableText(node)} `;
    };
    return [...element.childNodes].map(readChild).join("");
  }

  function resolveTarget(target) {
    const ref = /^@e(\d+)$/.exec(target);
    if (!ref) {
      const matches = [...iterateMatches(target)];
      return matches.find(isVisible) ?? matches[0] ?? throwNotReady(`No element matches ${target}`);
    }
    const element = commandState.refs[ref[1] - 1];
    if (element?.isConnected) return element;
    const reason = element ? "its element was removed from the document" : "no snapshot of this page contains it";
    throw `${target} is stale: ${reason}. Run \`lsearch snapshot\` again.`;
  }

  // Remember password fields: a "show password" button changes `type`, but the value remains secret.
  function isPassword(element) {
    if (element.localName !== "input") return false;
    const names = element.type === "text" ? [element.autocomplete, element.name, element.id] : [element.type];
    if (/passw/i.test(names)) commandState.passwords.add(element);
    return commandState.passwords.has(element);
  }

  function getRedactedValue(element) {
    if (isPassword(element)) return element.value && REDACTED;
    return element.matches("input, textarea, select, button, option") ? element.value : null;
  }

  // React copies typed text into the `value` attribute, so the markup can contain a password.
  const findSerializedPasswordInputs = (root) =>
    [...iterateMatches("input[value]", root)].filter((input) => isPassword(input) && input.defaultValue);

  function redactPasswords(markup, root) {
    for (const input of findSerializedPasswordInputs(root)) {
      const copy = input.cloneNode();
      copy.setAttribute("value", REDACTED);
      markup = markup.replaceAll(input.outerHTML, () => copy.outerHTML);
    }
    return markup;
  }

  function getAccessibleName(element) {
    const isField = element.matches("input, textarea, select");
    const slottedNodes = [...element.querySelectorAll("slot")].flatMap((slot) => slot.assignedNodes({ flatten: true }));
    const labelIds = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
    const names = [
      isField ? element.labels?.[0]?.innerText : getReadableText(element),
      slottedNodes.map((node) => node.textContent).join(" "),
      element.getAttribute("aria-label"),
      labelIds.map((id) => element.getRootNode().getElementById(id)?.textContent).join(" "),
      element.matches("input:is([type=submit], [type=button], [type=reset])") ? element.value : "",
      ...["placeholder", "title", "alt"].map((name) => element.getAttribute(name)),
      element.querySelector("img[alt]")?.alt,
    ];
    return (names.map(normalizeWhitespace).find(Boolean) ?? "").slice(0, 240);
  }

  const getUrlAttribute = (element, name) =>
    (typeof element[name] === "string" && element[name]) || element.getAttribute(name);

  function describeElement(element, index) {
    const { x, y, width, height } = element.getBoundingClientRect();
    return {
      ref: `@e${index + 1}`,
      role: element.getAttribute("role") || element.localName,
      text: getAccessibleName(element),
      tag: element.localName,
      href: getUrlAttribute(element, "href"),
      value: getRedactedValue(element),
      bounds: { x: Math.round(x), y: Math.round(y), width: Math.round(width), height: Math.round(height) },
      ...(element.localName === "input" && { type: element.type }),
      ...(element.matches("input:is([type=checkbox], [type=radio])") && { checked: element.checked }),
      ...(element.matches(":disabled") && { disabled: true }),
    };
  }

  function extractField(record, selector, source, showValues) {
    const element = selector
      ? (record.querySelector(selector) ?? iterateMatches(selector, record).next().value)
      : record;
    if (!element) return null;
    if (source === "text")
      return normalizeWhitespace(element.innerText || element.textContent || element.shadowRoot?.textContent);
    if (source === "html") return showValues ? element.innerHTML : redactPasswords(element.innerHTML, element);
    if (source === "href" || source === "src") return getUrlAttribute(element, source);
    const name = source.replace(/^@/, "");
    const value = element.getAttribute(name);
    return value && name.toLowerCase() === "value" && isPassword(element) && !showValues ? REDACTED : value;
  }

  function isAnimating(element) {
    return document
      .getAnimations()
      .some(
        ({ effect, playState }) =>
          playState === "running" &&
          effect.getComputedTiming().endTime <= 1000 &&
          containsNode(effect.target, element) &&
          effect.getKeyframes().some((frame) => /transform|translate|top|left|margin|height/i.test(Object.keys(frame))),
      );
  }

  function getElementAtPoint(x, y, root = document) {
    const hit = root.elementFromPoint(x, y);
    return hit?.shadowRoot && hit.shadowRoot !== root ? (getElementAtPoint(x, y, hit.shadowRoot) ?? hit) : hit;
  }

  function focusElement(element, target) {
    if (element.matches(":disabled") || element.readOnly) throwNotReady(`${target} is disabled or read-only`);
    element.focus();
    // Key events go to the focused element, and a password must not be typed into another field.
    if (element.getRootNode().activeElement !== element) throwNotReady(`${target} is hidden or cannot receive focus`);
  }

  const dispatchEvents = (element, ...types) =>
    types.forEach((type) => element.dispatchEvent(new Event(type, { bubbles: true, composed: type === "input" })));

  const steps = {
    info: () => ({ url: location.href, title: document.title, readyState: document.readyState }),

    // Yields twice: for the tasks queued by event handlers, and for the tasks that those queue.
    yieldEventLoop: () => new Promise((resolve) => setTimeout(() => setTimeout(resolve))),

    snapshot(includeAll, limit) {
      const hasText = (element) => hasOwnText(element) && isTextReadable(element);
      const shouldInclude = (element) =>
        element.matches(CONTROL_SELECTOR) || (includeAll && (element.matches(LANDMARK_SELECTOR) || hasText(element)));
      const matches = [...iterateElements(document)].filter((element) => shouldInclude(element) && isVisible(element));
      commandState.refs = matches.slice(0, limit);
      const truncation = matches.length > limit && { total: matches.length };
      return {
        url: location.href,
        title: document.title,
        elements: commandState.refs.map(describeElement),
        ...truncation,
      };
    },

    extract: (selector, fields, limit, showValues) =>
      (selector.startsWith("@") ? [resolveTarget(selector)] : [...iterateMatches(selector)])
        .slice(0, limit)
        .map((record, index) => ({
          index,
          ...Object.fromEntries(
            fields.map(([name, ...fieldSpec]) => [name, extractField(record, ...fieldSpec, showValues)]),
          ),
        })),

    html(showValues) {
      const root = document.documentElement;
      const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
      return doctype + (showValues ? root.outerHTML : redactPasswords(root.outerHTML, root));
    },

    passwords: () => findSerializedPasswordInputs(document).map((input) => input.defaultValue),

    getPointerPosition(target, willClick) {
      const element = resolveTarget(target);
      if (willClick && element.matches(":disabled")) throwNotReady(`${target} is disabled`);
      // A styled checkbox is hidden, and users click its label.
      const clickTargets = [element, ...(element.labels ?? [])].filter(isVisible);
      if (isAnimating(element)) throwNotReady(`${target} is still animating`);
      let topElement;
      for (const clickTarget of clickTargets) {
        for (const block of ["nearest", "center"]) {
          clickTarget.scrollIntoView({ block, inline: block, behavior: "instant" });
          for (const box of clickTarget.getClientRects()) {
            const x = (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2;
            const y = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
            topElement = getElementAtPoint(x, y);
            if (containsNode(clickTarget, topElement))
              return { x, y, downloads: Boolean(topElement.closest("a[href][download]")) };
          }
        }
      }
      return throwNotReady(
        topElement
          ? `${target} is covered by <${topElement.localName}> "${getAccessibleName(topElement).slice(0, 40)}"`
          : `${target} is hidden`,
      );
    },

    // Returns `toType`: whether the caller must type the value. A <select> or picker accepts no text and is set here.
    edit(target, value, append) {
      const targetElement = resolveTarget(target);
      const element = (commandState.editedElement =
        targetElement.control ?? targetElement.shadowRoot?.querySelector("input, textarea, select") ?? targetElement);
      if (element.localName === "select") return steps.selectOption(element, target, value);
      const isPicker = element.localName === "input" && PICKER_INPUT_TYPES.includes(element.type);
      const isText =
        element.isContentEditable || (element.matches("input, textarea") && TEXT_INPUT_TYPES.includes(element.type));
      if (!isPicker && !isText) throw `${target} does not accept text. Specify a text field, or use \`lsearch click\`.`;
      isPassword(element);
      focusElement(element, target);
      if (isPicker) {
        const validationClone = Object.assign(element.cloneNode(), { value });
        if (validationClone.value !== value.toLowerCase() && validationClone.value !== value) {
          throw `${target} rejected the value as an invalid ${element.type}. Use the HTML value format, such as 2027-01-31 or 14:30.`;
        }
        element.value = value;
        dispatchEvents(element, "input", "change");
      } else if (append) getSelection().modify("move", "forward", "documentboundary");
      else if (element.isContentEditable) getSelection().selectAllChildren(element);
      else element.select();
      return isPicker ? { toType: false, value: element.value } : { toType: true };
    },

    select(target, value) {
      const element = resolveTarget(target);
      if (element.localName !== "select") throw `${target} is not a <select>. Click it, then click the option.`;
      return steps.selectOption(element, target, value);
    },

    selectOption(element, target, value) {
      if (element.matches(":disabled")) throwNotReady(`${target} is disabled`);
      const options = [...element.options].filter((option) => !option.matches(":disabled"));
      const selectedOption =
        options.find((option) => option.value === value) ??
        options.find(({ label }) => label === normalizeWhitespace(value));
      if (!selectedOption)
        throwNotReady(
          `${target} has no matching option among ${JSON.stringify(options.slice(0, 20).map(({ label }) => label))}`,
        );
      element.selectedIndex = selectedOption.index;
      dispatchEvents(element, "input", "change");
      return { toType: false, value: element.value };
    },

    // The browser fires `change` only on blur, but the field must keep the focus for `press`.
    finishEdit() {
      const element = commandState.editedElement;
      if (element && !element.isContentEditable) dispatchEvents(element, "change");
      return element ? (getRedactedValue(element) ?? element.innerText) : null;
    },

    scroll(target, left, top) {
      const element = target && resolveTarget(target);
      (element || window).scrollBy({ left, top, behavior: "instant" });
      return element ? { x: element.scrollLeft, y: element.scrollTop } : { x: scrollX, y: scrollY };
    },

    wait(selector, text, url) {
      if (url && !location.href.includes(url)) throwNotReady("The page URL does not contain the --url value");
      if (selector) resolveTarget(selector);
      if (!text) return;
      const shadowChildren = [...iterateElements(document)].flatMap((element) => [
        ...(element.shadowRoot?.children ?? []),
      ]);
      const parts = [document.body, ...shadowChildren.filter((element) => element.checkVisibility())];
      if (!parts.some((part) => normalizeWhitespace(part?.innerText).includes(normalizeWhitespace(text))))
        throwNotReady("The visible text does not contain the --text value");
    },
  };

  try {
    return steps[stepName](...stepArguments);
  } catch (error) {
    if (error instanceof NotReadyError) return { waiting: error.message };
    throw error.name === "SyntaxError"
      ? `${error.message.replace(/^.*?': /, "")} Specify a CSS selector or a reference such as @e3.`
      : error;
  }
};
