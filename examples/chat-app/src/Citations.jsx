// An answer's marks, such as [1], and the list of its sources. Each opens what it cites.
import { withCitations } from "./marks.js";

/** Each source part carries its whole citation. Two steps of an answer may cite the same one. */
export function citationsOf(message) {
  const all = message.parts
    .filter((part) => part.type.startsWith("source-"))
    .map((part) => part.providerMetadata.backstay);
  return [...new Map(all.map((each) => [each.number, each])).values()];
}

export function CitedText({ text, citations, open }) {
  return withCitations(text, citations).map((piece, key) =>
    typeof piece === "string" ? (
      piece
    ) : (
      <Opener key={key} className="mark" citation={piece} open={open}>
        [{piece.number}]
      </Opener>
    ),
  );
}

export function Sources({ citations, open }) {
  if (citations.length === 0) return null;
  return (
    <ul className="sources" aria-label="Sources">
      {citations.map((citation) => (
        <li key={citation.number}>
          <Opener className="source" {...{ citation, open }}>
            <b>[{citation.number}]</b> <bdi>{citation.title}</bdi>{" "}
            <span className="quiet">{placeOf(citation)}</span>
          </Opener>
        </li>
      ))}
    </ul>
  );
}

/** Returns the address of a cited web page, but never one such as `javascript:`. */
function addressOf({ url, page }) {
  const address = URL.parse(url);
  if (!["http:", "https:"].includes(address?.protocol)) return null;
  if (page) address.hash = `page=${page}`;
  return address;
}

const placeOf = (citation) => (citation.page ? `page ${citation.page}` : addressOf(citation)?.host);

/** A web page opens in a new tab. For anything else, `open` is called with the citation. */
function Opener({ citation, open, className, children }) {
  const href = addressOf(citation)?.href;
  const shared = { className: `button ${className}`, title: citation.title, children };
  if (href) return <a href={href} target="_blank" rel="noreferrer" {...shared} />;
  return <button onClick={() => open(citation)} {...shared} />;
}
