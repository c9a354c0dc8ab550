// Runs before a page's scripts in a hidden target, which Chrome never renders. Without rendering, animation frames,
// observers, scroll events and CSS animations would stop, so a timer performs those steps of each frame instead.
(() => {
  const FRAME_INTERVAL_MS = 16;
  const OBSERVER_INTERVAL_MS = 40;
  const { setTimeout, setInterval, reportError } = window;
  const invokeCallback = (callback, thisArg, ...args) => {
    try {
      callback.apply(thisArg, args);
    } catch (error) {
      reportError(error);
    }
  };

  const frameCallbacks = new Map();
  let lastFrameId = 0;
  let isFrameScheduled = false;
  function runFrameCallbacks() {
    isFrameScheduled = false;
    const time = performance.now();
    for (const [id, callback] of [...frameCallbacks]) {
      if (frameCallbacks.delete(id)) invokeCallback(callback, undefined, time);
    }
  }
  window.requestAnimationFrame = (callback) => {
    if (typeof callback !== "function") throw new TypeError("The callback must be a function.");
    if (!isFrameScheduled) setTimeout(runFrameCallbacks, FRAME_INTERVAL_MS);
    isFrameScheduled = true;
    frameCallbacks.set(++lastFrameId, callback);
    return lastFrameId;
  };
  window.cancelAnimationFrame = (id) => void frameCallbacks.delete(id);

  // Subclasses a native observer. `measure` returns a target's entry, and a state whose change is reported.
  const activeObservers = new Map();
  function replaceObserver(name, measure) {
    window[name] = class extends window[name] {
      #states = new Map();
      #callback;
      constructor(callback, ...rest) {
        super(callback, ...rest);
        this.#callback = callback;
      }
      observe(target, ...rest) {
        super.observe(target, ...rest);
        if (!this.#states.has(target)) this.#states.set(target, undefined);
        activeObservers.set(this, () => this.#deliverEntries());
      }
      unobserve(target) {
        super.unobserve(target);
        this.#states.delete(target);
      }
      disconnect() {
        super.disconnect();
        this.#states.clear();
        activeObservers.delete(this);
      }
      #deliverEntries() {
        const entries = [];
        for (const [target, previousState] of this.#states) {
          const [entry, state] = measure(target, this);
          if (state !== previousState) entries.push(entry);
          this.#states.set(target, state);
        }
        if (entries.length) invokeCallback(this.#callback, this, entries, this);
      }
    };
  }

  function intersectRects(first, second) {
    const [left, top] = [Math.max(first.left, second.left), Math.max(first.top, second.top)];
    const [right, bottom] = [Math.min(first.right, second.right), Math.min(first.bottom, second.bottom)];
    return right >= left && bottom >= top ? new DOMRect(left, top, right - left, bottom - top) : null;
  }

  replaceObserver("IntersectionObserver", (target, { root, rootMargin, thresholds }) => {
    const rootRect = root?.getBoundingClientRect?.() ?? new DOMRect(0, 0, innerWidth, innerHeight);
    const [top, right, bottom, left] = rootMargin.split(" ").map((length, index) => {
      const percent = (index % 2 ? rootRect.width : rootRect.height) / 100;
      return Number.parseFloat(length) * (length.endsWith("%") ? percent : 1);
    });
    const { x, y, width, height } = rootRect;
    const rootBounds = new DOMRect(x - left, y - top, width + left + right, height + top + bottom);
    const boundingClientRect = target.getBoundingClientRect();
    let intersection = target.getClientRects().length ? intersectRects(boundingClientRect, rootBounds) : null;
    for (let parent = target.parentElement; intersection && parent; parent = parent.parentElement) {
      if (parent === root || parent === document.body) break;
      if (getComputedStyle(parent).overflow === "visible") continue;
      intersection = intersectRects(intersection, parent.getBoundingClientRect());
    }
    const area = boundingClientRect.width * boundingClientRect.height;
    const intersectionRatio = !intersection ? 0 : area ? (intersection.width * intersection.height) / area : 1;
    const thresholdCount = intersection ? thresholds.filter((value) => value <= intersectionRatio).length : 0;
    const entry = { target, time: performance.now(), rootBounds, boundingClientRect, intersectionRatio };
    const intersectionRect = intersection ?? new DOMRect();
    return [{ ...entry, intersectionRect, isIntersecting: thresholdCount > 0 }, thresholdCount];
  });

  replaceObserver("ResizeObserver", (target) => {
    const style = getComputedStyle(target);
    const getPadding = (side) => Number.parseFloat(style[`padding${side}`]) || 0;
    const width = Math.max(0, target.clientWidth - getPadding("Left") - getPadding("Right"));
    const height = Math.max(0, target.clientHeight - getPadding("Top") - getPadding("Bottom"));
    const contentRect = new DOMRect(getPadding("Left"), getPadding("Top"), width, height);
    const contentBoxSize = [{ inlineSize: width, blockSize: height }];
    const borderBoxSize = [{ inlineSize: target.offsetWidth ?? width, blockSize: target.offsetHeight ?? height }];
    const entry = { target, contentRect, contentBoxSize, borderBoxSize, devicePixelContentBoxSize: contentBoxSize };
    return [entry, `${width} ${height}`];
  });

  const scrollPositions = new Map([[document, "0 0"]]);
  function trackScrolling(target) {
    if (!(target instanceof Element) || target === document.scrollingElement) return;
    if (!scrollPositions.has(target)) scrollPositions.set(target, "0 0");
  }
  const onscroll = Object.getOwnPropertyDescriptor(HTMLElement.prototype, "onscroll");
  Object.defineProperty(HTMLElement.prototype, "onscroll", {
    set(handler) {
      trackScrolling(this);
      onscroll.set.call(this, handler);
    },
  });
  EventTarget.prototype.addEventListener = new Proxy(EventTarget.prototype.addEventListener, {
    apply(addListener, target, args) {
      if (args[0] === "scroll") trackScrolling(target);
      return Reflect.apply(addListener, target, args);
    },
  });
  function dispatchScrollEvents() {
    for (const [target, previousPosition] of scrollPositions) {
      const position = target === document ? `${scrollX} ${scrollY}` : `${target.scrollLeft} ${target.scrollTop}`;
      if (position === previousPosition) continue;
      scrollPositions.set(target, position);
      for (const type of ["scroll", "scrollend"]) target.dispatchEvent(new Event(type, { bubbles: target === document }));
    }
  }

  // An animation stays pending until a frame starts it, so each finite one is finished once its duration has passed.
  const animationStartTimes = new WeakMap();
  function finishAnimations() {
    for (const animation of document.getAnimations()) {
      if (animation.playState !== "running" || !animation.playbackRate) continue;
      if (!animationStartTimes.has(animation)) animationStartTimes.set(animation, performance.now());
      const elapsedMs = performance.now() - animationStartTimes.get(animation);
      if (elapsedMs < animation.effect.getComputedTiming().endTime) continue;
      animation.finish();
      const { animationName, transitionProperty: propertyName, effect } = animation;
      if (animationName) {
        effect.target.dispatchEvent(new AnimationEvent("animationend", { animationName, bubbles: true }));
      } else if (propertyName) {
        effect.target.dispatchEvent(new TransitionEvent("transitionend", { propertyName, bubbles: true }));
      } else animation.dispatchEvent(new AnimationPlaybackEvent("finish"));
    }
  }

  // Chrome loads a lazy frame when rendering finds it near the viewport.
  function loadLazyFrames() {
    for (const frame of document.querySelectorAll('iframe[loading="lazy" i]')) {
      if (frame.getBoundingClientRect().top < 3 * innerHeight) frame.loading = "eager";
    }
  }

  // A view transition waits for a frame before it calls its callback. Skipping it only omits the animation.
  Document.prototype.startViewTransition = new Proxy(Document.prototype.startViewTransition, {
    apply(startTransition, target, args) {
      const transition = Reflect.apply(startTransition, target, args);
      transition.skipTransition();
      transition.ready.catch(() => {});
      return Object.defineProperty(transition, "ready", { value: transition.updateCallbackDone });
    },
  });

  function runObserverSteps() {
    if (document.readyState === "loading") return; // Each step forces a layout, which would slow the parser.
    dispatchScrollEvents();
    finishAnimations();
    loadLazyFrames();
    for (const deliverEntries of [...activeObservers.values()]) deliverEntries();
  }
  setInterval(runObserverSteps, OBSERVER_INTERVAL_MS);
  function handleScroll(event) {
    event.preventDefault();
    trackScrolling(event.composedPath()[0]);
    runObserverSteps();
  }
  addEventListener("lsearch-scroll", handleScroll, true);
})();
