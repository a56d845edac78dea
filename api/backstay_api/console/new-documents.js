// The buttons that add documents to a collection: from files, from a URL, or from text.

import { path } from "./address.js";
import { Problem, newKey, post, putFile } from "./api.js";
import { bytes, count, counted } from "./format.js";
import { html, useState } from "./preact.js";
import { FormButton, openDialog, toast } from "./ui/dialogs.js";
import { ActionForm, Field } from "./ui/forms.js";
import { explained } from "./ui/layout.js";
import { badge, note } from "./ui/values.js";

const TONES = { uploading: "busy", added: "good", failed: "bad" };

const add = ({ id }, body, key) => post(path`/v1/collections/${id}/documents`, body, key);

export function NewDocumentButtons({ collection, onAdded }) {
  const addTyped = ({ title, ...source }, key) =>
    add(collection, { ...source, title: title || null }, key).then(onAdded);
  const content = (close) =>
    html`<${UploadForm} collection=${collection} onAdded=${onAdded} close=${close} />`;
  return html`
    <${FormButton} label="Add text" title="Add text" confirm="Add" action=${addTyped}
      about="Plain text or Markdown. Passages follow its headings.">
      <${Field} label="Title" name="title" required />
      <label><span>Text</span><textarea name="text" rows="8" dir="auto" required /></label>
    <//>
    <${FormButton} label="Add a URL" title="Add a URL" confirm="Add" action=${addTyped}
      about="A public web page or file. It is read once, and its links are not followed.">
      <${Field} label="URL" name="url" type="url" placeholder="https://" required />
      <${Field} label="Title" name="title" hint="Optional. By default, the page’s own." />
    <//>
    <button class="primary" onClick=${() => openDialog({ title: "Upload files", content })}>
      Upload files
    </button>`;
}

/** Each file has its own idempotency key, so trying again adds none of them twice. */
function UploadForm({ collection, onAdded, close }) {
  const [uploads, setUploads] = useState([]);
  const choose = ({ target }) =>
    setUploads([...target.files].map((file) => ({ file, key: newKey() })));

  function mark(upload, status, error) {
    Object.assign(upload, { status, error });
    setUploads((all) => [...all]);
  }

  async function uploadAll() {
    for (const upload of uploads.filter(({ status }) => status !== "added")) {
      mark(upload, "uploading");
      await addFile(collection, upload).then(
        () => mark(upload, "added"),
        (error) => mark(upload, "failed", error),
      );
    }
    const added = uploads.filter(({ status }) => status === "added").length;
    const outcome = `Added ${count(added)} of ${counted(uploads.length, "file")}.`;
    toast(outcome); // The dialog may have been closed meanwhile.
    if (added > 0) onAdded();
    if (added < uploads.length) {
      throw new Problem({ detail: `${outcome} Press Upload to try the rest again.` });
    }
    close();
  }

  const isBusy = uploads.some(({ status }) => status === "uploading");
  return html`
    <${ActionForm} action=${uploadAll}>
      <${Field} label="Files" type="file" multiple required disabled=${isBusy} onChange=${choose}
        hint="PDF, Word, PowerPoint, Excel, RTF, EPUB, HTML, Markdown, CSV or text." />
      ${uploads.length > 0 && html`<ul class="uploads">${uploads.map(uploadRow)}</ul>`}
      <div class="actions">
        <button type="button" onClick=${close}>Close</button>
        <button class="primary">Upload</button>
      </div>
    <//>`;
}

const uploadRow = ({ file, status, error }) => html`
  <li>
    <span><bdi>${file.name}</bdi> ${note(bytes(file.size))}</span>
    ${status && badge(status, TONES[status])}
    ${error && html`<small class="cause">${explained(error.message)}</small>`}
  </li>`;

async function addFile(collection, { file, key }) {
  const declared = {
    user: collection.user ?? undefined,
    name: file.name,
    media_type: file.type || "application/octet-stream",
    size: file.size,
  };
  const { id, upload } = await post("/v1/files", declared, `${key}-file`);
  if (upload) await putFile(upload, file); // An earlier try may have sent the bytes.
  await add(collection, { file_id: id }, key);
}
