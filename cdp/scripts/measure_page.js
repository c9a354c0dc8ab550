// Returns inexpensive document metrics: text length, content frames and the delay until the next callback.
(textHasChanged, isPassive) => {
  const renderState = (globalThis.renderState ??= { frames: [], adFrames: new WeakSet(), closedRoots: new WeakMap() });
  const AD_NAME_PATTERN = /(^|[^a-z])(ads?|advert\w*|adslot|adsbygoogle|sponsor\w*|dfp|gpt)([^a-z]|$)/i;
  const AD_SIZES = ["300x250", "336x280", "300x600", "160x600", "120x600", "320x100", "970x250", "250x250"];
  const WIDGET_URL_PATTERN =
    /embed|player|video|\/maps|widget|captcha|challenge|doubleclick|\/ads?[/.]|plugins\/|forms?\b/i;
  const NON_CONTENT_SELECTOR = "nav, footer, aside, dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
  const frames = [];
  let textLength = 0;
  let elementCount = 0;

  function measureTree(root) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
    let isCode = false;
    for (let node; (node = walker.nextNode());) {
      if (node.nodeType === Node.TEXT_NODE) {
        if (!isCode) textLength += node.data.trim().length;
        isCode = false;
        continue;
      }
      const tag = node.localName;
      elementCount += 1;
      isCode = (tag === "script" || tag === "style" || tag === "noscript") && node.firstChild !== null;
      if (tag === "iframe" || tag === "frame") frames.push(node);
      const shadowRoot = node.shadowRoot ?? renderState.closedRoots.get(node);
      if (shadowRoot) measureTree(shadowRoot);
    }
  }

  function isContentFrame(frame) {
    const { offsetWidth: width, offsetHeight: height } = frame;
    if (width < 100 || height < 100 || !frame.checkVisibility({ visibilityProperty: true })) return false;
    const isThirdParty = /^https?:/.test(frame.src) && new URL(frame.src).hostname !== location.hostname;
    const isWidget = frame.allowFullscreen || WIDGET_URL_PATTERN.test(frame.src);
    if ((isWidget && (isThirdParty || textLength > 400)) || frame.closest(NON_CONTENT_SELECTOR)) return false;
    let isAd = isThirdParty && AD_SIZES.includes(`${frame.clientWidth}x${frame.clientHeight}`);
    for (
      let ancestor = frame, depth = 0;
      ancestor && ancestor !== document.body && depth < 3;
      ancestor = ancestor.parentElement, depth++
    ) {
      const isFloating = getComputedStyle(ancestor).position === "fixed" && width < innerWidth / 2;
      const names = ["id", "class", "aria-label"].map((name) => ancestor.getAttribute(name)).join(" ");
      isAd ||= isFloating || (AD_NAME_PATTERN.test(names) && ancestor.textContent.length < 2000);
    }
    if (isAd) renderState.adFrames.add(frame);
    return !isAd;
  }

  // Scroll events fire in the next frame and observers run after that. Until then, report an overdue callback.
  renderState.scrollElement ??= (scroller, top) => {
    const previousTop = scroller.scrollTop;
    scroller.scrollTo({ top, behavior: "instant" });
    if (scroller.scrollTop === previousTop) return false;
    renderState.scrolledAt = performance.now();
    const finishScroll = () => (renderState.scrolledAt = null);
    // In a hidden target, `supply_frames.js` handles and cancels this event, and no frame follows.
    if (scroller.dispatchEvent(new CustomEvent("lsearch-scroll", { cancelable: true, composed: true }))) {
      requestAnimationFrame(() => requestAnimationFrame(finishScroll));
    } else setTimeout(finishScroll, 50);
    return true;
  };

  measureTree(document.body ?? document);
  const contentFrames = frames.filter(isContentFrame).map((frame) => {
    if (frame.loading === "lazy" && !isPassive) frame.loading = "eager";
    return renderState.frames.includes(frame) ? renderState.frames.indexOf(frame) : renderState.frames.push(frame) - 1;
  });

  let timerReport = { nextDelay: null, closedRootCount: 0 };
  const onTimerReport = (event) => (timerReport = JSON.parse(event.detail));
  addEventListener("lsearch-timers-response", onTimerReport);
  dispatchEvent(new CustomEvent("lsearch-timers-request", { detail: textHasChanged }));
  removeEventListener("lsearch-timers-response", onTimerReport);

  const [navigation] = performance.getEntriesByType("navigation");
  const msSinceScroll = performance.now() - (renderState.scrolledAt ?? -Infinity);
  // The load event may fire at any time, so it counts as a callback that is due.
  const delays = [
    timerReport.nextDelay,
    msSinceScroll < 3000 ? -msSinceScroll : null,
    document.readyState === "complete" ? null : 0,
  ].filter((delay) => delay !== null);
  return {
    textLength,
    elementCount,
    frames: contentFrames,
    isParsed: document.readyState !== "loading",
    // Deferred scripts and modules have run.
    isDomReady: document.readyState === "complete" || navigation?.domContentLoadedEventEnd > 0,
    nextCallbackMs: delays.length ? Math.min(...delays) : null,
    closedRootCount: timerReport.closedRootCount,
  };
};
