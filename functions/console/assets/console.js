// Conveniences. Every page works without them.

/**
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
const all = (selector) => Array.from(document.querySelectorAll(selector));

/**
 * @param {number} ms
 * @returns {Promise<void>}
 */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Replaces an element's content with what the server now renders for it.
 * @param {HTMLElement} element
 * @param {Promise<Response>} request
 * @param {() => boolean} stillWanted
 * @returns {Promise<HTMLElement | null>} The element as it was rendered.
 */
async function refresh(element, request, stillWanted) {
  const text = await request.then((response) => response.text()).catch(() => "");
  const fresh = new DOMParser().parseFromString(text, "text/html").getElementById(element.id);
  if (fresh && stillWanted()) element.replaceChildren(...fresh.childNodes);
  return fresh;
}

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement) || !target.matches(".copy") || !target.previousElementSibling) return;
  const source = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    target.textContent = "Copied";
  } catch {
    // A frame may be denied the clipboard.
    getSelection()?.selectAllChildren(source);
    target.textContent = "Selected";
  }
  await pause(1500);
  target.textContent = "Copy";
});

// On a phone the menu is one row that scrolls.
document.querySelector(".menu [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });

// `data-when="name=a b"` shows a part of a form only while that field is a or b.
for (const part of all("[data-when]")) {
  const [name = "", values = ""] = (part.dataset.when ?? "").split("=");
  const field = part.closest("form")?.elements.namedItem(name);
  if (!(field instanceof HTMLSelectElement)) continue;
  const show = () => (part.hidden = !values.split(" ").includes(field.value));
  field.addEventListener("change", show);
  show();
}

// `data-narrows` hides the choices beside it that lack what is typed.
for (const search of all("[data-narrows]")) {
  if (!(search instanceof HTMLInputElement)) continue;
  search.addEventListener("input", () => {
    for (const choice of search.parentElement?.querySelectorAll("label") ?? []) {
      choice.hidden = !choice.textContent?.toLowerCase().includes(search.value.toLowerCase());
    }
  });
}

// `data-preview` is rendered again by its URL as the fields around it change.
for (const preview of all("[data-preview]")) {
  const form = preview.closest("form");
  let latest = 0;
  preview.parentElement?.addEventListener("input", async () => {
    const turn = ++latest;
    await pause(250);
    if (turn !== latest || !form) return;
    const body = new URLSearchParams(Array.from(new FormData(form), ([name, value]) => [name, String(value)]));
    await refresh(preview, fetch(preview.dataset.preview ?? "", { method: "POST", body }), () => turn === latest);
  });
}

// `data-live` is kept fresh, ever less often, until the server leaves that attribute off.
all("[data-live]").forEach(async (live) => {
  const inUse = () => live.querySelector(":focus, :popover-open") !== null || getSelection()?.type === "Range";
  for (let wait = 500; wait < 60_000; wait *= 1.15) {
    await pause(wait);
    if (document.hidden || inUse()) continue;
    const fresh = await refresh(live, fetch(location.href), () => !inUse());
    if (fresh && !("live" in fresh.dataset) && wait > 1000) return;
  }
});
