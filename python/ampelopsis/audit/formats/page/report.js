// Draws the findings. Crawled text only ever becomes a text node, or the address of a link to http or https.
"use strict";

const SEVERITIES = ["error", "warning", "notice"];
// How many groups of a problem, and pages of a group, are drawn at first. In a group with no target, the pages are the news.
const ON_SCREEN = { groups: { error: 20, warning: 10, notice: 10 }, pages: 50, pagesAlone: 50 };
const ON_PAPER = { groups: { error: 1000, warning: 200, notice: 100 }, pages: 10, pagesAlone: 200 };
const STEP = 200;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const texts = data.texts;
const lowered = texts.map((text) => `${text} ${readable(text)}`.toLowerCase());
const checks = new Map(data.checks.map(([name, title, severity, why, mend, isBuiltIn]) =>
  [name, { name, title, severity, why, mend, isBuiltIn }]));
const collator = new Intl.Collator("en", { numeric: true });

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// An address as people read it: the site's own as a path, and letters in place of their escapes.
function readable(url) {
  const origin = /^https?:\/\/([^/]+)(?=\/)/.exec(url);
  return (origin && origin[1] === data.host ? url.slice(origin[0].length) : url).replace(/(%[89A-F][0-9A-F])+/gi, (escapes) => {
    try {
      const letters = decodeURIComponent(escapes);
      return /[\p{C}\p{Z}]/u.test(letters) ? escapes : letters;
    } catch {
      return escapes;
    }
  });
}

function link(url, label = readable(url)) {
  const text = element("bdi", "", label);
  if (!/^https?:\/\/[^\s/]+\//.test(url)) return text;
  return Object.assign(element("a", "", text), { href: url, target: "_blank", rel: "noopener noreferrer" });
}

function place([url, where]) {
  return [link(texts[url]), texts[where] && element("span", "muted", " · ", element("bdi", "", texts[where]))];
}

// Draws the first of the items, and a button for more.
function fill(parent, items, draw, noun, number, start = 0) {
  const end = start + number;
  parent.append(...items.slice(start, end).map(draw));
  if (end >= items.length) return;
  const more = element("button", "more", `and ${counted(items.length - end, `more ${noun}`)}`);
  more.addEventListener("click", () => {
    const last = more.previousElementSibling;
    more.remove();
    fill(parent, items, draw, noun, STEP, end);
    last.nextElementSibling.querySelector("summary, a")?.focus({ preventScroll: true });
  });
  parent.append(more);
}

function drawGroup({ problem, target, cause, findings }, limits) {
  const isNew = (finding) => finding[2];
  const newBadge = (text = "new") => element("span", "badge new", text);
  const fresh = findings.filter(isNew).length;
  // In mixed content, the scheme is the fault.
  const name = target && element("span", "target", link(target, problem === "mixed_content" ? target : undefined));
  const reason = cause && element("bdi", "", checks.get(problem).isBuiltIn ? cause[0].toUpperCase() + cause.slice(1) : cause);
  const others = findings.length > 1 && element("span", "muted", `, and ${(findings.length - 1).toLocaleString("en")} more`);
  const where = element("div", "where", element("span", "muted", "on "), ...place(findings[0]), others);
  const parts = [element("div", "what", name, name && " ", reason, where)];
  if (fresh) parts.push(newBadge(fresh < findings.length ? `${fresh.toLocaleString("en")} new` : "new"));
  if (findings.length === 1) return element("div", "group", element("div", "line", ...parts));

  const count = element("span", "badge", counted(new Set(findings.map(([url]) => url)).size, "page"));
  const group = element("details", "group", element("summary", "line", ...parts, count));
  const drawPages = () => {
    if (group.children.length > 1) return;
    const pages = group.appendChild(element("div", "pages"));
    const sorted = [...findings].sort((a, b) => b[2] - a[2] || collator.compare(texts[a[0]], texts[b[0]]));
    const draw = (finding) => element("div", "", ...place(finding), isNew(finding) && fresh < findings.length && newBadge());
    fill(pages, sorted, draw, "page", target ? limits.pages : limits.pagesAlone);
  };
  group.addEventListener("toggle", drawPages);
  if (limits === ON_PAPER) {
    group.open = true;
    drawPages();
  }
  return group;
}

function drawProblem({ check, groups, number }, view, limits) {
  const isOpen = view === "open" || view === "new";
  const badge = element("span", `badge ${isOpen ? check.severity : view === "mended" ? "good" : ""}`, isOpen ? check.severity : view);
  const figures = counted(number, "finding") + (groups.length < number ? `, ${groups.length.toLocaleString("en")} distinct` : "");
  const header = element("header", "", element("h2", "", check.title), badge, element("span", "n muted", figures));
  const mend = isOpen && check.mend && element("span", "mend", " ", element("b", "", "To mend: "), check.mend);
  const card = element("section", "card problem", header, element("p", "advice", element("span", "muted", check.why), mend));
  card.id = `${view}-${check.name}`;
  fill(card, groups, (group) => drawGroup(group, limits), "item", limits.groups[check.severity]);
  return card;
}

// The problems that pass the filters, each with its groups, in the chosen order.
function select(view) {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const severity = byId("severity").value;
  const problems = new Map();
  for (const [problem, target, cause, all] of data[view === "new" ? "open" : view]) {
    const check = checks.get(texts[problem]);
    if (severity && check.severity !== severity) continue;
    const shared = `${check.name} ${check.title}`.toLowerCase() + ` ${lowered[target]} ${lowered[cause]}`;
    const wanted = words.filter((word) => !shared.includes(word));
    const findings = all.filter(([url, where, isNew]) =>
      (view !== "new" || isNew) && wanted.every((word) => lowered[url].includes(word) || lowered[where].includes(word)));
    if (!findings.length) continue;
    if (!problems.has(check)) problems.set(check, { check, groups: [], number: 0 });
    problems.get(check).groups.push({ problem: check.name, target: texts[target], cause: texts[cause], findings });
    problems.get(check).number += findings.length;
  }
  const order = byId("order").value;
  const label = (group) => group.target || group.cause;
  const hasNew = (group) => group.findings.some((finding) => finding[2]);
  const [ofProblems, ofGroups] = {
    severity: [
      (a, b) => SEVERITIES.indexOf(a.check.severity) - SEVERITIES.indexOf(b.check.severity) || b.number - a.number,
      (a, b) => hasNew(b) - hasNew(a) || b.findings.length - a.findings.length,
    ],
    count: [(a, b) => b.number - a.number, (a, b) => b.findings.length - a.findings.length],
    name: [(a, b) => collator.compare(a.check.title, b.check.title), (a, b) => collator.compare(label(a), label(b))],
  }[order];
  for (const problem of problems.values()) problem.groups.sort(ofGroups);
  return [...problems.values()].sort(ofProblems);
}

function draw(limits = ON_SCREEN) {
  const view = byId("view").value;
  const problems = select(view);
  const cards = problems.map((problem) => drawProblem(problem, view, limits));
  for (const other of limits === ON_PAPER && view === "open" ? ["mended", "accepted"] : []) {
    const found = select(other).map((problem) => drawProblem(problem, other, limits));
    if (found.length) cards.push(element("h2", "part", other === "mended" ? "Mended since the last audit" : "Accepted"), ...found);
  }
  byId("findings").replaceChildren(...cards);
  const number = problems.reduce((sum, problem) => sum + problem.number, 0);
  const search = byId("search").value.trim();
  byId("status").textContent = counted(number, `${view} ${byId("severity").value || "finding"}`) + (search && ` with “${search}”`);
}

function show(view, severity) {
  byId("view").value = view;
  byId("severity").value = severity;
  byId("search").value = "";
  draw();
}

let onScreen = null;
addEventListener("beforeprint", () => {
  onScreen ??= [...byId("findings").children];
  draw(ON_PAPER);
});
addEventListener("afterprint", () => {
  byId("findings").replaceChildren(...onScreen);
  onScreen = null;
});
byId("filters").addEventListener("input", () => draw());
for (const tile of document.querySelectorAll(".tile")) {
  tile.addEventListener("click", () => {
    show(tile.dataset.view, tile.dataset.severity);
    byId("filters").scrollIntoView();
  });
}
for (const anchor of document.querySelectorAll("[data-problem]")) anchor.addEventListener("click", () => show("open", ""));
if (data.open.length + data.mended.length + data.accepted.length) {
  byId("filters").hidden = false;
  draw();
}
