// Requests to the server, and whether it still answers.

/** The server answers every request for news within half a second. */
const STALLED_AFTER = 2000;
const RETRY_AFTER = 700;
/** A slow link gets longer to deliver a large answer with each try. */
const PATIENCE = { least: 5000, most: 80_000 };

const pause = (time) => new Promise((resolve) => { setTimeout(resolve, time); });

/** Gives the text of an answer. It tries again, after telling `onFailure`, while `isWanted()`. */
export async function insist(url, { body, isWanted = () => true, onFailure }) {
  const method = body === undefined ? "GET" : "POST";
  for (let patience = PATIENCE.least; isWanted();) {
    try {
      const response = await fetch(url, { method, body, signal: AbortSignal.timeout(patience) });
      if (!response.ok) throw new Error(`status ${response.status}`);
      const text = await response.text();
      return isWanted() ? text : null;
    } catch (error) {
      if (error.name === "TimeoutError") patience = Math.min(PATIENCE.most, 2 * patience);
      if (isWanted()) onFailure();
      await pause(RETRY_AFTER);
    }
  }
  return null;
}

/** Asks for news for ever. `onLink` is told whether what has come can be taken for the present. */
export async function listen({ onNews, onLink }) {
  for (let bookmark = ""; ;) {
    let isLate = false;
    const onFailure = () => {
      isLate = true;
      onLink(false);
    };
    const watchdog = setTimeout(onFailure, STALLED_AFTER);
    const text = await insist(`stream?${bookmark}`, { onFailure });
    clearTimeout(watchdog);
    try {
      const news = JSON.parse(text);
      bookmark = news.bookmark;
      onNews(news);
      // An answer that was held up is old news, so only the next one ends the warning.
      if (!isLate) onLink(true);
    } catch (error) {
      reportError(error);
      onLink(false);
      await pause(RETRY_AFTER);
    }
  }
}
