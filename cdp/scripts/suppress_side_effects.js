// Runs before the scripts of a page that is only being read, and suppresses its user-visible side effects.
(() => {
  Object.assign(window, {
    open: () => null,
    alert() {},
    confirm: () => false,
    prompt: () => null,
    print() {},
    focus() {},
  });

  const hasSideEffect = (link) =>
    link.hasAttribute("download") || !/^(https?|javascript):$/.test(link.protocol) || link.target === "_blank";
  addEventListener(
    "click",
    (event) => {
      const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
      if (link?.href && hasSideEffect(link)) event.preventDefault();
    },
    true,
  );
  // A click on a detached link does not propagate to the window listener.
  for (const name of ["click", "dispatchEvent"]) {
    const originalMethod = HTMLAnchorElement.prototype[name];
    HTMLAnchorElement.prototype[name] = function (...args) {
      return !this.isConnected && hasSideEffect(this) ? false : originalMethod.apply(this, args);
    };
  }
  window.navigation?.addEventListener("navigate", (event) => {
    if (event.downloadRequest !== null || !/^(https?|about):/.test(event.destination.url)) event.preventDefault();
  });

  const originalPlay = HTMLMediaElement.prototype.play;
  HTMLMediaElement.prototype.play = function () {
    this.muted = true;
    return originalPlay.call(this);
  };
  addEventListener(
    "loadstart",
    (event) => {
      event.target.muted = true;
    },
    true,
  );
  const originalConnect = AudioNode.prototype.connect;
  AudioNode.prototype.connect = function (target, ...rest) {
    const isAudible = target instanceof AudioDestinationNode && target.context instanceof AudioContext;
    return isAudible ? target : originalConnect.call(this, target, ...rest);
  };
  if (window.speechSynthesis) speechSynthesis.speak = () => {};
})();
