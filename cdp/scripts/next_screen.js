// Scrolls down by one viewport and returns whether the position changed. Requires measure_page.js to have run.
() => Boolean(document.scrollingElement) && renderState.scrollElement(document.scrollingElement, scrollY + innerHeight);
