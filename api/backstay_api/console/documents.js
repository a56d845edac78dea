// What the pages of a collection and of a document share: a status, a passage, and deletion.

import { path } from "./address.js";
import { remove } from "./api.js";
import { capital, count, counted, inMoney } from "./format.js";
import { html } from "./preact.js";
import { describeWaits } from "./runs.js";
import { FormButton } from "./ui/dialogs.js";
import { badge, note } from "./ui/values.js";

const MOST_PAGES_NAMED = 10;

export const titleOf = (document) => document.title || document.url || "Untitled";

/** Show a document's status, with how far its work has come, and which pages it lacks. */
export function statusOf({ status, progress, waiting_for, unread_pages: unread }) {
  const named = unread.slice(0, MOST_PAGES_NAMED).join(", ");
  const more = unread.length > MOST_PAGES_NAMED ? ", …" : "";
  return [
    badge(status),
    progress && progressOf(progress),
    waiting_for.length > 0 && note(describeWaits(waiting_for)),
    progress?.last_error && note(`Trying again: ${inMoney(progress.last_error.detail)}`),
    !progress &&
      unread.length > 0 &&
      note(`${counted(unread.length, "scanned page")} not read: ${named}${more}`),
  ];
}

function progressOf({ stage, passages, indexed, embedded }) {
  const done = { indexing: indexed, embedding: embedded }[stage];
  if (done === undefined) return note(`${capital(stage)}…`);
  return [
    note(`${capital(stage)}, ${count(done)} of ${count(passages)}`),
    html`<progress aria-label=${capital(stage)} value=${done} max=${passages} />`,
  ];
}

/** Show a passage under its page and headings. `lead` and `trail` go before and after those. */
export function Passage({ passage: { page, headings, text }, lead, trail }) {
  const place = [page && `Page ${page}`, headings.join(" › ")].filter(Boolean).join(" · ");
  return html`
    <li class="passage">
      ${(lead || place) && html`<header>${lead}${note(place)}${trail}</header>`}
      <p class="said" dir="auto">${text}</p>
    </li>`;
}

export const DeleteDocument = ({ document, onDone, ...props }) => html`
  <${FormButton} label="Delete" title="Delete ${titleOf(document)}" ...${props}
    about="Searches no longer find it. Its file stays, and so do the answers that quote it."
    action=${() => remove(path`/v1/documents/${document.id}`).then(onDone)} />`;
