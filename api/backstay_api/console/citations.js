// An answer's citations: a link on each mark in its text, and the list of its sources.

import { path } from "./address.js";
import { withCitations } from "./marks.js";
import { html } from "./preact.js";
import { link, note, webLink } from "./ui/values.js";

const linkTo = ({ document_id: id, url, page }, text) =>
  id ? link(text, path`/documents/${id}`, { page }) : webLink(url, text);

const mark = (citation) => html`
  <span class="mark" title=${citation.title}>${linkTo(citation, `[${citation.number}]`)}</span>`;

export const citedText = (text, citations) =>
  withCitations(text, citations).map((piece) => (typeof piece === "string" ? piece : mark(piece)));

const source = (citation) => html`
  <li>
    <details>
      <summary>
        [${citation.number}] <bdi>${citation.title}</bdi>
        ${note(citation.page && ` page ${citation.page}`)}
      </summary>
      <blockquote class="said" dir="auto">${citation.quote}</blockquote>
      <div class="links">
        ${citation.document_id && linkTo(citation, "Open the document")}${webLink(citation.url)}
      </div>
    </details>
  </li>`;

export const Sources = ({ citations }) =>
  citations?.length > 0 &&
  html`<ul class="sources" aria-label="Sources">${citations.map(source)}</ul>`;
