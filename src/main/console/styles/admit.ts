// The editor and the terminal style themselves as they go, in ways that the page's policy forbids, and
// xterm.js has no option for a nonce. This lets through what a script makes, and still nothing in markup.

const nonce = document.getElementById("styles")?.nonce ?? "";

document.createElement = (tag: string, options?: ElementCreationOptions) => {
  const element = Document.prototype.createElement.call(document, tag, options);
  if (tag === "style") element.nonce = nonce;
  return element;
};

HTMLSpanElement.prototype.setAttribute = function (name, value) {
  if (name === "style") this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
};
