// Shows the passage that an answer cites and, if it is from a PDF, that page of the PDF.
import { useEffect, useState } from "react";

import { backstay, bytesOf, unless } from "./api.js";
import { Dialog } from "./Dialog.jsx";

const PDF = "application/pdf";

const fileOf = (id) => backstay("GET", `/v1/documents/${encodeURIComponent(id)}/file`);

/** Returns `{ file, pdf }`, of which a document may have neither, or else `{ notice }`. */
async function read({ document_id: id, page }) {
  if (!id) return {};
  const file = await fileOf(id).catch(unless(404));
  if (!file) return { notice: "The original is not available. This is the cited passage." };
  const isPdf = page && [file.detected_media_type, file.media_type].includes(PDF);
  if (!isPdf || !navigator.pdfViewerEnabled) return { file };
  // Backstay serves a file only as a download. The copy's type is fixed here, so that the browser
  // never takes what a user uploaded for a web page of this app.
  return { file, pdf: new Blob([await bytesOf(file)], { type: PDF }) };
}

export function SourceViewer({ citation, onClose }) {
  const { title, page, quote, document_id } = citation;
  const [{ file, pdf, notice }, setOriginal] = useState({ notice: "Opening…" });
  const report = (error) => setOriginal((shown) => ({ ...shown, notice: error.message }));
  useEffect(() => {
    read(citation).then(setOriginal, report);
  }, []);

  // A link lasts 15 minutes, so it is asked for when it is needed.
  const download = () =>
    fileOf(document_id).then(({ download_url }) => location.assign(download_url), report);

  return (
    <Dialog title={page ? `${title}, page ${page}` : title} onClose={onClose}>
      <blockquote dir="auto" tabIndex={0}>
        {quote}
      </blockquote>
      {pdf && <PdfPage {...{ pdf, page }} />}
      {notice && (
        <small role="status" className="quiet">
          {notice}
        </small>
      )}
      {file && !pdf && <button onClick={download}>Download the file</button>}
    </Dialog>
  );
}

function PdfPage({ pdf, page }) {
  const [url, setUrl] = useState();
  useEffect(() => {
    const made = URL.createObjectURL(pdf);
    setUrl(made);
    return () => URL.revokeObjectURL(made);
  }, [pdf]);
  return url && <iframe title="The cited page" src={`${url}#page=${page}&navpanes=0&view=FitH`} />;
}
