// One collection: its documents, or with `?tab=search` a search of them.

import { go, here, href, path, refresh } from "../address.js";
import { get, getPage, remove } from "../api.js";
import { DeleteDocument, statusOf, titleOf } from "../documents.js";
import { count, money } from "../format.js";
import { NewDocumentButtons } from "../new-documents.js";
import { usePolling } from "../polling.js";
import { html, useState } from "../preact.js";
import { SearchTester, search } from "../search-tester.js";
import { FormButton } from "../ui/dialogs.js";
import { Facts, Heading, explained } from "../ui/layout.js";
import { Filter, Filters, NoRows, PagedTable } from "../ui/lists.js";
import { code, link, note, time, userLink } from "../ui/values.js";

const STATUSES = ["queued", "ready", "failed"];
const COLUMNS = {
  "Document.lead": (each) => [
    link(titleOf(each), path`/documents/${each.id}`),
    note(each.external_id),
  ],
  "Status.health": (each) => [
    statusOf(each),
    each.error && html`<small class="cause">${explained(each.error.detail)}</small>`,
  ],
  Sent: (each) => time(each.updated_at),
  "Passages.number": (each) => count(each.passages),
  "Charged.number": (each) => money(each.charge_micros),
  "Actions.controls": (each) =>
    html`<${DeleteDocument} class="small" document=${each} onDone=${refresh} />`,
};

export async function load({ id, query }) {
  const { tab, status, external_id, cursor } = query;
  const collection = await get(path`/v1/collections/${id}`);
  if (tab === "search") return { collection, results: await search(id, query) };
  const filters = { status, external_id, cursor };
  return { collection, documents: await getPage(path`/v1/collections/${id}/documents`, filters) };
}

export default function Collection({ id, query, data, signal }) {
  const [{ collection, documents, results }, setData] = useState(data);
  // A row stays where it is, even if it no longer fits the filter, so no button moves far.
  usePolling(signal, async () => {
    if (!documents?.data.some((each) => each.progress)) return;
    const { documents: page, collection } = await load({ id, query });
    const listed = new Map(page.data.map((each) => [each.id, each]));
    const latest = (each) => listed.get(each.id) ?? reread(each);
    const rows = (await Promise.all(documents.data.map(latest))).filter(Boolean);
    setData({ collection, documents: { ...documents, data: rows } });
  });

  const where = path`/collections/${id}`;
  // An upload may end after the reader has left for another page.
  const showAdded = () => here().where === where && go(href(where));
  const deleteAll = () => remove(path`/v1/collections/${id}`).then(() => go(href("/collections")));
  const facts = {
    Passages: count(collection.passages),
    Owner: userLink(collection.user) ?? "The tenant",
    Embedding: collection.embedding_model ?? "None",
    Vision: collection.vision_model ?? "None",
  };
  const tab = (label, name) => html`
    <a href=${href(where, { tab: name })} aria-current=${name === query.tab ? "page" : null}>
      ${label}
    </a>`;
  const tester = html`<${SearchTester} collection=${collection} results=${results} />`;
  return html`
    <${Heading} title=${collection.name} about=${code(id)}>
      <${FormButton} label="Delete collection" title="Delete ${collection.name}" confirm="Delete"
        about="This deletes all of its documents, and cannot be undone. Their files stay."
        action=${deleteAll} />
    <//>
    <${Facts} class="facts strip" values=${facts} />
    <div class="toolbar">
      <div class="tabs">
        ${tab("Documents")}${tab("Test a search", "search")}
        ${link("Chat", "/playground", { collection: id, user: collection.user })}
      </div>
      <div class="actions">
        <${NewDocumentButtons} collection=${collection} onAdded=${showAdded} />
      </div>
    </div>
    ${documents ? html`<${Documents} page=${documents} />` : tester}`;
}

/** Return a document as it is now, or null if it has been deleted. */
const reread = (document) =>
  document.progress
    ? get(path`/v1/documents/${document.id}`).catch((error) =>
        error.code === "not_found" ? null : document,
      )
    : document;

const Documents = ({ page }) => html`
  <${Filters}>
    <${Filter} label="Status" name="status" options=${STATUSES} />
    <${Filter} label="External id" name="external_id" />
  <//>
  <${PagedTable} page=${page} columns=${COLUMNS}>
    <${NoRows} title="No documents yet">Upload files, or add a URL or some text.<//>
  <//>`;
