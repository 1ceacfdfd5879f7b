/**
 * Complete the `result` of `time` with what activity.js has recorded in each document.
 * With `exact`, the rest of `ms` also passes once no timer is pending.
 * @param {{elapsed: number, next: number | null}} result
 * @param {number} ms
 * @param {boolean} exact
 */
function completeTick(result, ms, exact) {
  if (exact && result.next === null && result.elapsed < ms) {
    askClocks("pass", ms - result.elapsed);
    result.elapsed = ms;
  }
  /** @type {object[]} */
  const activity = [];
  const recordAnswer = (/** @type {any} */ event) => activity.push(JSON.parse(event.detail));
  for (const frameDocument of documents()) {
    frameDocument.addEventListener("broker-activity", recordAnswer);
    frameDocument.dispatchEvent(new CustomEvent("broker-ask-activity"));
    frameDocument.removeEventListener("broker-activity", recordAnswer);
  }
  return { ...result, activity };
}
