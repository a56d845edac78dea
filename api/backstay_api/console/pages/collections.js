// The list of collections, and the form that creates one.

import { go, href, path } from "../address.js";
import { getAll, getPage, post } from "../api.js";
import { count } from "../format.js";
import { html } from "../preact.js";
import { FormButton } from "../ui/dialogs.js";
import { Field } from "../ui/forms.js";
import { Heading } from "../ui/layout.js";
import { Filter, Filters, NoRows, PagedTable } from "../ui/lists.js";
import { code, link, note, time, userLink } from "../ui/values.js";

const COLUMNS = {
  "Collection.lead": ({ id, name }) => [link(name, path`/collections/${id}`), note(code(id))],
  Owner: (collection) => userLink(collection.user) ?? "The tenant",
  Embedding: (collection) => collection.embedding_model ?? "None",
  Created: (collection) => time(collection.created_at),
  "Passages.number": (collection) => count(collection.passages),
};

export const load = ({ query: { user, external_id, cursor } }) =>
  Promise.all([
    getPage("/v1/collections", { user, external_id, cursor }),
    getAll("/v1/models", { kind: "all" }),
  ]);

export default function Collections({ data: [page, models] }) {
  return html`
    <${Heading} title="Collections" about="Sets of documents that an agent can search and cite.">
      <${NewCollection} models=${models.data} />
    <//>
    <${Filters}>
      <${Filter} label="User" name="user" />
      <${Filter} label="External id" name="external_id" />
    <//>
    <${PagedTable} page=${page} columns=${COLUMNS}>
      <${NoRows} title="No collections yet">Create one, and add files, web pages or text to it.<//>
    <//>`;
}

function NewCollection({ models }) {
  async function create(values, key) {
    const body = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
    const { id } = await post("/v1/collections", body, key);
    go(href(path`/collections/${id}`));
  }
  const option = ({ alias }) => [alias, alias];
  const choices = (fits) => [["", "None"], ...models.filter(fits).map(option)];
  return html`
    <${FormButton} class="primary" label="New collection" title="New collection" confirm="Create"
      about="Its owner pays for embedding its documents, and for reading scans." action=${create}>
      <${Field} label="Name" name="name" required />
      <${Field} label="Owner" name="user" hint="A user’s id. Leave it empty for the tenant." />
      <${Field} label="Embedding model" name="embedding_model"
        options=${choices((model) => model.kind === "embedding")}
        hint="Without one, search is by words alone." />
      <${Field} label="Vision model" name="vision_model"
        options=${choices((model) => model.kind === "chat" && model.capabilities.images)}
        hint="Without one, scanned pages are not read." />
    <//>`;
}
