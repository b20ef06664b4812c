/** With it, the editor and the terminal may add their style sheets. */
export const nonce = document.getElementById("styles")?.nonce ?? "";
