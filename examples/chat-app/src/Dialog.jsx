import { useLayoutEffect, useRef } from "react";

/** A modal dialog, which is open for as long as it is rendered. */
export function Dialog({ title, onClose, children }) {
  const dialog = useRef();
  useLayoutEffect(() => dialog.current.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <header>
        <h2 dir="auto">{title}</h2>
        <button className="plain" onClick={() => dialog.current.close()}>
          Close
        </button>
      </header>
      {children}
    </dialog>
  );
}
