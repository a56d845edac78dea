// The user's documents. They are in one collection, which is made when the first one is added.
import { useRef, useState } from "react";

import { backstay, store, unless } from "./api.js";
import { usePolling } from "./usePolling.js";

// With an `embedding_model`, search is also by meaning, and the user pays for the embeddings.
const COLLECTION = { name: "My documents", external_id: "chat-app" };

async function readLibrary(user) {
  const { data } = await backstay("GET", `/v1/collections?external_id=${COLLECTION.external_id}`);
  const id = data.find((each) => each.user === user)?.id; // The list also has their team's.
  const documents = [];
  for (let cursor = ""; id && cursor !== null;) {
    const query = new URLSearchParams({ limit: 200, ...(cursor && { cursor }) });
    const page = await backstay("GET", `/v1/collections/${id}/documents?${query}`);
    documents.push(...page.data);
    cursor = page.next_cursor;
  }
  return { id, documents };
}

async function addFile(file) {
  // Its `external_id` makes this return the collection if the user has it already.
  const { id } = await backstay("POST", "/v1/collections", COLLECTION);
  await backstay("POST", `/v1/collections/${id}/documents`, { file_id: await store(file) });
}

export function useDocuments(user) {
  const [{ id, documents }, setLibrary] = useState({ documents: [] });
  const [uploads, setUploads] = useState([]); // files that are on their way, or were refused
  const reads = useRef({ begun: 0, shown: 0 });

  async function refresh() {
    const number = ++reads.current.begun;
    const latest = await readLibrary(user);
    if (number < reads.current.shown) return; // A later read has overtaken this one.
    reads.current.shown = number;
    setLibrary(latest);
  }

  const forget = (upload) => setUploads((all) => all.filter((each) => each.id !== upload.id));

  async function add(files) {
    const added = files.map((file) => ({ id: crypto.randomUUID(), title: file.name, file }));
    setUploads((all) => [...added, ...all]);
    for (const upload of added) {
      try {
        await addFile(upload.file);
        await refresh();
        forget(upload);
      } catch (error) {
        setUploads((all) => all.map((each) => (each === upload ? { ...each, error } : each)));
      }
    }
  }

  /** Deleting a document leaves its file, which would go on using the user's storage. */
  async function remove({ id, file_id }) {
    await backstay("DELETE", `/v1/documents/${id}`).catch(unless(404));
    if (file_id) await backstay("DELETE", `/v1/files/${file_id}`).catch(unless(404));
    await refresh();
  }

  // A read that fails is made up for by the next one.
  const isWorking = documents.some((each) => each.progress);
  usePolling(isWorking, () => refresh().catch(() => {}));

  // With nothing to search, the model is not offered the tool, which would cost tokens.
  const canSearch = documents.some((each) => each.status !== "failed" || each.passages);
  return { documents, uploads, collections: canSearch ? [id] : [], refresh, add, remove, forget };
}
