// The dialog in which a user adds documents, sees how far each has come, and removes them.
import { useRef, useState } from "react";

import { Dialog } from "./Dialog.jsx";

// Backstay's own words suggest a `vision_model`, which is the developer's to choose.
const SCANNED = "This is a scan or a picture, with no text. Add a copy that has text.";

const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export function Documents({ documents, uploads, add, remove, forget, onClose }) {
  const picker = useRef();
  const [trouble, setTrouble] = useState();

  function choose({ target }) {
    add([...target.files]);
    target.value = "";
  }

  function removeOrSay(document) {
    setTrouble();
    remove(document).catch(setTrouble);
  }

  return (
    <Dialog title="Your documents" onClose={onClose}>
      <p className="quiet">
        Add PDF, Word, PowerPoint, Excel or text files, and then ask about them in any chat.
      </p>
      <input ref={picker} type="file" multiple hidden onChange={choose} />
      <button className="primary" onClick={() => picker.current.click()}>
        Add files
      </button>
      {trouble && <Failure>{trouble.message}</Failure>}
      <ul className="documents">
        {uploads.map((each) => (
          <Row key={each.id} title={each.title} remove={each.error && (() => forget(each))}>
            {each.error && <Failure>Not added. {each.error.message}</Failure>}
            {!each.error && <Work>Uploading…</Work>}
          </Row>
        ))}
        {documents.map((each) => (
          <Row key={each.id} title={each.title ?? "Untitled"} remove={() => removeOrSay(each)}>
            <Status {...each} />
          </Row>
        ))}
      </ul>
    </Dialog>
  );
}

const Row = ({ title, remove, children }) => (
  <li>
    <div>
      <bdi>{title}</bdi>
      {children}
    </div>
    {remove && (
      <button className="plain" aria-label={`Remove ${title}`} onClick={remove}>
        Remove
      </button>
    )}
  </li>
);

const Failure = ({ children }) => (
  <small role="alert" className="bad">
    {children}
  </small>
);

/** Without a `value`, the bar shows only that something is going on. */
const Work = ({ children, ...amounts }) => (
  <>
    <small className="quiet">{children}</small>
    <progress aria-label="Progress" {...amounts} />
  </>
);

function Status({ status, error, progress, waiting_for, pages, unread_pages }) {
  if (status === "failed") {
    const cause = error.code === "scanned" ? SCANNED : (error.message ?? error.detail);
    return <Failure>{cause}</Failure>;
  }
  if (waiting_for.some((wait) => wait.reason === "credit")) {
    return <Failure>This will be read as soon as you have more credit.</Failure>;
  }
  if (status === "queued") {
    const done = { indexing: progress.indexed, embedding: progress.embedded }[progress.stage];
    return (
      <Work value={done} max={progress.passages}>
        Reading…
      </Work>
    );
  }
  const facts = [
    pages && counted(pages, "page"),
    unread_pages.length && `${counted(unread_pages.length, "scanned page")} could not be read`,
  ];
  return (
    <small className="quiet">
      <span className="good">Ready</span>
      {facts.filter(Boolean).map((fact) => ` · ${fact}`)}
    </small>
  );
}
