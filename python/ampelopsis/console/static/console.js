// Every page works without this. It keeps the parts marked data-live fresh, and adds a few comforts.
"use strict";

const POLL_MS = 2000;
const FOCUSABLE = "a, button";
let pressing = false;

// A reload does not repeat a form's notice. Polls do ask for it, since it may say how the crawl stands.
const address = new URL(location);
const shown = new URL(location);
if (shown.searchParams.has("said")) {
  shown.searchParams.delete("said");
  history.replaceState(null, "", shown);
}
address.searchParams.set("poll", "1");

function replace(old, fresh) {
  const selection = getSelection();
  if (pressing || old.isEqualNode(fresh) || (!selection.isCollapsed && old.contains(selection.anchorNode))) return;
  const focused = document.activeElement;
  const place = [...old.querySelectorAll(FOCUSABLE)].indexOf(focused);
  old.replaceWith(fresh);
  if (place < 0) return;
  // Rows may have moved, and Enter must not press another site's button.
  const name = (element) => element.ariaLabel ?? element.getAttribute("href") ?? place;
  const candidates = [...fresh.querySelectorAll(FOCUSABLE)];
  candidates.find((each) => name(each) === name(focused))?.focus({ preventScroll: true });
}

// A reload would cancel a form, a link or a download that is on its way, so the new page takes this one's place.
function turnInto(page) {
  document.title = page.title;
  document.body.replaceWith(page.body);
  document.querySelector("[autofocus]")?.focus();
  keepDraft();
}

async function refresh() {
  const response = await fetch(address, { signal: AbortSignal.timeout(30000) });
  if (response.status >= 500) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const csrf = page.querySelector("[name=csrf]");
  if (csrf) document.querySelectorAll("[name=csrf]").forEach((field) => (field.value = csrf.value));
  const parts = [...document.querySelectorAll("[data-live]")].map((old) => [old, page.getElementById(old.id)]);
  if (response.status === 401 || parts.some(([, fresh]) => !fresh)) return turnInto(page);
  // A part marked data-keep holds what is being typed, and is watched only for its going.
  for (const [old, fresh] of parts) if (!("keep" in old.dataset)) replace(old, fresh);
}

async function poll() {
  if (!document.querySelector("[data-live]")) return;
  if (!document.hidden) {
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(poll, POLL_MS);
}
setTimeout(poll, POLL_MS / 2);

addEventListener("pointerdown", () => (pressing = true));
for (const name of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(name, () => (pressing = false));

// The second half of a double click would send a form again, and its answer would be the one shown.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")?.form) event.preventDefault();
});

addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  else if (event.submitter?.name !== "download") event.submitter?.setAttribute("aria-busy", "true");
});

addEventListener("pageshow", () => document.querySelector("[aria-busy]")?.removeAttribute("aria-busy"));

addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});

// The query outlasts a visit to another page, and a sign-in after a restart.
function keepDraft() {
  const editor = document.querySelector("[data-draft]");
  if (!editor) return;
  if (editor.dataset.draft === "restore") editor.value = sessionStorage.getItem("query") || editor.value;
  for (const name of ["input", "submit"]) editor.form.addEventListener(name, () => sessionStorage.setItem("query", editor.value));
  // The server counts characters, and a selection counts UTF-16 units.
  const caret = [...editor.value].slice(0, editor.dataset.caret ?? 0).join("").length;
  if (caret) editor.setSelectionRange(caret, caret);
}
keepDraft();
