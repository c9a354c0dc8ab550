// Clicks the last submit control that matches `selector`.
(selector) => {
  const control = [...document.querySelectorAll(selector)].at(-1);
  control?.click();
  return Boolean(control);
};
