// Redirects new-tab navigations to the current tab, where the site policy applies and no focus is taken. Returns a
// function that restores the original behaviour.
() => {
  const abortController = new AbortController();
  const captureOptions = { capture: true, signal: abortController.signal };
  const { open, print, focus, documentPictureInPicture } = window;
  const { submit } = HTMLFormElement.prototype;
  const getBaseTarget = () => document.querySelector("base[target]")?.target;
  const isNewTab = (name) =>
    Boolean(name) &&
    !/^_(self|parent|top)$/i.test(name) &&
    name !== window.name &&
    !document.querySelector(`:is(iframe, frame)[name="${CSS.escape(name)}"]`);
  const retargetToCurrentTab = (element, attribute, name) => {
    if (isNewTab(name || getBaseTarget())) element.setAttribute(attribute, "_top");
  };

  Object.assign(window, {
    open: (url, name) => {
      if (!isNewTab(name || "_blank")) return open.call(window, url, name);
      return navigator.userActivation.isActive ? open.call(window, url, "_top") : null;
    },
    print() {},
    focus() {},
  });
  Object.defineProperty(window, "documentPictureInPicture", { value: undefined, writable: true, configurable: true });

  const prepareLinkClick = (link, event) => {
    if (link.hasAttribute("download") || !/^(https?|javascript):$/.test(link.protocol)) return false;
    if (isNewTab(link.target || getBaseTarget()) && !navigator.userActivation.isActive) return false;
    retargetToCurrentTab(link, "target", link.target);
    return !(event?.ctrlKey || event?.metaKey || event?.shiftKey || event?.altKey);
  };
  addEventListener(
    "click",
    (event) => {
      const link = event
        .composedPath()
        .find((node) => node instanceof HTMLAnchorElement || node instanceof HTMLAreaElement);
      if (link?.href && !prepareLinkClick(link, event)) event.preventDefault();
    },
    captureOptions,
  );
  // A click on a detached link does not propagate to the window listener.
  for (const name of ["click", "dispatchEvent"]) {
    HTMLAnchorElement.prototype[name] = function (...args) {
      return (this.isConnected || prepareLinkClick(this)) && HTMLElement.prototype[name].apply(this, args);
    };
  }

  addEventListener(
    "submit",
    ({ target: form, submitter }) => {
      retargetToCurrentTab(form, "target", form.getAttribute("target"));
      if (submitter?.formTarget) retargetToCurrentTab(submitter, "formtarget", submitter.formTarget);
    },
    captureOptions,
  );
  HTMLFormElement.prototype.submit = function () {
    retargetToCurrentTab(this, "target", this.getAttribute("target"));
    submit.call(this);
  };

  window.navigation?.addEventListener(
    "navigate",
    (event) => {
      if (event.downloadRequest !== null || !/^(https?|about):/.test(event.destination.url)) event.preventDefault();
    },
    captureOptions,
  );

  return () => {
    abortController.abort();
    Object.assign(window, { open, print, focus, documentPictureInPicture });
    HTMLFormElement.prototype.submit = submit;
    delete HTMLAnchorElement.prototype.click;
    delete HTMLAnchorElement.prototype.dispatchEvent;
  };
};
