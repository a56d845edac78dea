// One document, with the passages that a search can find in it.

import { go, href, path, refresh } from "../address.js";
import { get, getPage } from "../api.js";
import { DeleteDocument, Passage, statusOf, titleOf } from "../documents.js";
import { FileCard } from "../files.js";
import { count, money } from "../format.js";
import { usePolling } from "../polling.js";
import { html, useState } from "../preact.js";
import { Facts, Heading, Metadata, StoredError } from "../ui/layout.js";
import { Filter, Filters, NoRows, PagedTable } from "../ui/lists.js";
import { code, link, time, userLink, webLink } from "../ui/values.js";

const getDocument = (id) => get(path`/v1/documents/${id}`);

export async function load({ id, query: { page, cursor } }) {
  const document = await getDocument(id);
  const [collection, passages] = await Promise.all([
    get(path`/v1/collections/${document.collection_id}`),
    getPage(path`/v1/documents/${id}/passages`, { page, cursor }),
  ]);
  return { document, collection, passages };
}

export default function Document({ id, data: { collection, passages, ...data }, query, signal }) {
  const [document, setDocument] = useState(data.document);
  usePolling(signal, async () => {
    if (!document.progress) return;
    const latest = await getDocument(id);
    if (latest.progress) setDocument(latest);
    else if (!signal.aborted) refresh();
  });

  const home = path`/collections/${collection.id}`;
  const state = {
    Status: html`<div class="status">${statusOf(document)}</div>`,
    Passages: count(document.passages),
    Pages: document.pages && count(document.pages),
    Charged: money(document.charge_micros),
  };
  const origin = {
    Collection: link(collection.name, home),
    Owner: userLink(document.user) ?? "The tenant",
    URL: webLink(document.url),
    "External id": document.external_id,
    Sent: time(document.updated_at),
  };
  const filters = html`
    <${Filters}><${Filter} label="Page" name="page" type="number" min="1" /><//>`;
  const rows = passages.data.map((each) => html`<${Passage} passage=${each} />`);
  const body = html`<ol class="passages" aria-label="Passages">${rows}</ol>`;
  const isOlder = document.status !== "ready" && document.passages > 0;
  return html`
    <${Heading} title=${titleOf(document)} about=${code(id)}>
      <${DeleteDocument} document=${document} onDone=${() => go(href(home))} />
    <//>
    <div class="split">
      <div class="about">
        <${Facts} values=${state} />
        <${Facts} values=${origin} />
        <${Metadata} value=${document.metadata} />
        ${document.file_id && html`<${FileCard} id=${document.file_id} />`}
      </div>
      <div class="stack">
        <${StoredError} error=${document.error} />
        ${isOlder && html`<p class="quiet">Searches still find the version before, shown here.</p>`}
        ${(query.page || (document.pages > 1 && document.passages > 0)) && filters}
        <${PagedTable} page=${passages} body=${body} labels=${["First", "Next"]}>
          <${NoRows} title="No passages">A document has them once it is ready.<//>
        <//>
      </div>
    </div>`;
}
