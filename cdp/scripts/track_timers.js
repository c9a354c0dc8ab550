// Runs before a page's scripts. Reports to measure_page.js the state that is visible only in the main world: pending
// callbacks and the number of closed shadow roots.
(() => {
  const MAX_TRACKED_DELAY_MS = 60_000;
  const IDLE_RUN_COUNT = 3; // A callback that runs this many times without a text change is polling.
  const FRAME_TIMEOUT_MS = 30;
  const MESSAGE_TIMEOUT_MS = 3000;
  const pendingTimers = new Map();
  const runCounts = new Map();
  let closedRootCount = 0;

  const isIdle = (timer) => !timer || runCounts.get(timer.signature) >= IDLE_RUN_COUNT;
  const wrapMethod = (target, name, apply) => {
    target[name] = new Proxy(target[name], { apply });
  };

  function trackScheduler(scheduleName, cancelName, idPrefix, { hasDelay = false, repeats = false } = {}) {
    wrapMethod(window, scheduleName, (schedule, thisArg, [callback, ...rest]) => {
      const delay = hasDelay ? Math.max(0, Number(rest[0]) || 0) : 0;
      if (delay > MAX_TRACKED_DELAY_MS) return Reflect.apply(schedule, thisArg, [callback, ...rest]);
      const isStringCallback = typeof callback !== "function";
      const timer = {
        signature: delay + String(callback).slice(0, 200),
        dueAt: performance.now() + delay,
        isStringCallback,
      };
      const runCallback = function (...args) {
        runCounts.set(timer.signature, (runCounts.get(timer.signature) ?? 0) + 1);
        if (repeats) timer.dueAt = performance.now() + delay;
        else pendingTimers.delete(idPrefix + id);
        return callback.apply(this, args);
      };
      const id = Reflect.apply(schedule, thisArg, [isStringCallback ? callback : runCallback, ...rest]);
      pendingTimers.set(idPrefix + id, timer);
      return id;
    });
    wrapMethod(window, cancelName, (clear, thisArg, args) => {
      pendingTimers.delete(idPrefix + args[0]);
      return Reflect.apply(clear, thisArg, args);
    });
  }

  // Chrome renders a background tab at about one frame per second, so a timer replaces a delayed frame.
  const { setTimeout: nativeSetTimeout, cancelAnimationFrame: nativeCancelFrame } = window;
  const pendingFrameIds = new Set();
  wrapMethod(window, "requestAnimationFrame", (request, thisArg, [callback]) => {
    const runCallback = (time) => pendingFrameIds.delete(id) && callback(time);
    const id = Reflect.apply(request, thisArg, [typeof callback === "function" ? runCallback : callback]);
    pendingFrameIds.add(id);
    nativeSetTimeout(() => {
      if (isIdle(pendingTimers.get(`frame${id}`))) return;
      nativeCancelFrame(id);
      runCallback(performance.now());
    }, FRAME_TIMEOUT_MS);
    return id;
  });
  wrapMethod(window, "requestIdleCallback", (request, thisArg, [callback]) =>
    Reflect.apply(request, thisArg, [callback, { timeout: FRAME_TIMEOUT_MS }]),
  );

  trackScheduler("setTimeout", "clearTimeout", "timer", { hasDelay: true });
  trackScheduler("setInterval", "clearInterval", "timer", { hasDelay: true, repeats: true });
  trackScheduler("requestAnimationFrame", "cancelAnimationFrame", "frame");
  trackScheduler("requestIdleCallback", "cancelIdleCallback", "idle");

  // A socket or a worker counts as a callback. It is overdue until its first message, like a request. After that, an
  // open socket may deliver at any time, and a worker is awaited only after a message is posted to it.
  const pendingChannels = new Map();
  const expectMessage = (channel, isOverdue = true) =>
    pendingChannels.set(channel, { since: performance.now(), isOverdue });
  for (const name of ["WebSocket", "EventSource", "Worker", "SharedWorker"]) {
    if (!window[name]) continue;
    const { prototype } = window[name];
    window[name] = prototype.constructor = new Proxy(window[name], {
      construct(target, args, newTarget) {
        const instance = Reflect.construct(target, args, newTarget);
        const channel = name === "SharedWorker" ? instance.port : instance;
        expectMessage(channel);
        channel.addEventListener("message", () =>
          name.endsWith("Worker") ? pendingChannels.delete(channel) : expectMessage(channel, false),
        );
        for (const type of ["close", "error"]) instance.addEventListener(type, () => pendingChannels.delete(channel));
        return instance;
      },
    });
  }
  wrapMethod(Worker.prototype, "postMessage", (post, worker, args) => {
    expectMessage(worker);
    return Reflect.apply(post, worker, args);
  });

  wrapMethod(Element.prototype, "attachShadow", (attach, host, args) => {
    if (args[0]?.mode === "closed") closedRootCount += 1;
    return Reflect.apply(attach, host, args);
  });

  addEventListener("lsearch-timers-request", ({ detail: textHasChanged }) => {
    if (textHasChanged) runCounts.clear();
    let nextDelay = Infinity;
    for (const timer of pendingTimers.values()) {
      const remainingMs = timer.dueAt - performance.now();
      // A string callback cannot be wrapped, and an animation frame may never fire.
      const isExpired = remainingMs < (timer.isStringCallback ? -100 : -3000);
      if (!isExpired && !isIdle(timer)) nextDelay = Math.min(nextDelay, remainingMs);
    }
    for (const { since, isOverdue } of pendingChannels.values()) {
      const waitedMs = performance.now() - since;
      if (waitedMs < MESSAGE_TIMEOUT_MS) nextDelay = Math.min(nextDelay, isOverdue ? -waitedMs : 0);
    }
    dispatchEvent(
      new CustomEvent("lsearch-timers-response", { detail: JSON.stringify({ nextDelay, closedRootCount }) }),
    );
  });
})();
