// The request that a turn last sent to its model. It is read only when it is unfolded.

import { path } from "./address.js";
import { get } from "./api.js";
import { html, useState } from "./preact.js";
import { Alert, Json } from "./ui/layout.js";

export function TurnRequest({ id }) {
  const [content, setContent] = useState(null);
  async function read({ target }) {
    if (!target.open) return;
    try {
      setContent(html`<${Json} value=${await get(path`/v1/turns/${id}/request`)} />`);
    } catch (error) {
      setContent(html`<${Alert} error=${error} />`);
    }
  }
  return html`
    <details onToggle=${read}><summary>What the model was sent</summary>${content}</details>`;
}
