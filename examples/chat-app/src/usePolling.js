import { useEffect, useRef } from "react";

const POLL_MS = 1500;

/** Calls `act` every so often while `isWanted`, one call at a time, unless the tab is hidden. */
export function usePolling(isWanted, act) {
  const latest = useRef();
  latest.current = act;
  useEffect(() => {
    let isPolling = isWanted;
    async function poll() {
      while (isPolling) {
        await new Promise((wake) => setTimeout(wake, POLL_MS));
        if (isPolling && !document.hidden) await latest.current();
      }
    }
    poll();
    return () => void (isPolling = false);
  }, [isWanted]);
}
