// Calling the service. Whatever goes wrong becomes an Error in words for a person.

export class Locked extends Error {}

/** `notices` is given what the user should know beside the answer. */
export async function call(route, body, { token, signal, notices }) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  // Half an emoji, as an edit can leave, is no character to the server.
  const json = JSON.stringify(body, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
  const response = await fetch(route, { method: body ? "POST" : "GET", headers, body: json, signal }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  for (const { query, key, candidates, others } of JSON.parse(response.headers.get("Wordknit-Ambiguous"))?.taken ?? []) {
    notices.push(`“${query}” has ${candidates} meanings. This is about ${key}; for another, give its id: ${others.join(", ")}.`);
  }
  if (response.ok) return response.json();
  if (response.status === 401) throw new Locked(token ? "The token is wrong." : "This server needs its token.");
  if (response.status === 429) throw new Error("The server is busy with other requests. Try again in a moment.");
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.detail ?? `The server failed to answer, with status ${response.status}.`);
}

/** Return the text, or refuse it here: the server would name its field. */
export function checked(text, what, most) {
  const length = [...text].length;
  if (length <= most) return text;
  const [has, allowed] = [length, most].map((count) => count.toLocaleString("en"));
  throw new Error(`The ${what} is too long: it has ${has} characters, and may have ${allowed}. Please shorten it.`);
}
