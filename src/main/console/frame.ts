// Runs in a frame with no origin and no network. It shows a guest's markup in a frame of its own,
// which runs no script, and which this frame's policy keeps from going anywhere.

/** Browsers connect ahead for these, whatever the policy says. */
const REACHING_OUT = "link, meta, base, iframe, frame, object, embed, template, noscript, script";

function tidied(markup: string): string {
  const page = new DOMParser().parseFromString(markup, "text/html");
  for (const element of page.querySelectorAll(REACHING_OUT)) element.remove();
  for (const link of page.querySelectorAll("a, area")) {
    link.removeAttribute("href");
    link.removeAttribute("xlink:href");
  }
  for (const { firstChild } of page.querySelectorAll("pre, textarea, listing")) {
    // Reading drops a first newline there, which writing does not put back.
    if (firstChild instanceof Text && firstChild.data.startsWith("\n")) firstChild.insertData(0, "\n");
  }
  return page.documentElement.outerHTML;
}

addEventListener("message", (event: MessageEvent<unknown>) => {
  if (event.source !== parent || typeof event.data !== "string") return;
  const markup = tidied(event.data);
  const inner = document.createElement("iframe");
  inner.setAttribute("sandbox", "");
  inner.title = document.title;
  // Markup can be made to read differently the second time.
  inner.srcdoc = tidied(markup) === markup ? `<!doctype html>${markup}` : "This markup is too malformed to show.";
  document.body.replaceChildren(inner);
});
