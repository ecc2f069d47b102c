"use strict";

// Users' text reaches the page only as a value or as textContent, never as markup.
const [direction, key, source, target, file, learn, download, statusLine, notes] =
  ["direction", "key", "source", "target", "file", "learn", "download", "status", "notes"]
    .map((id) => document.getElementById(id));

const PAUSE_MS = 300;
let pause;
let current = new AbortController();

function element(name, ...children) {
  const made = document.createElement(name);
  made.dir = "auto";
  made.append(...children);
  return made;
}

function section(title, headings, rows) {
  if (rows.length === 0) return [];
  const row = (cell, texts) => element("tr", ...texts.map((text) => element(cell, text)));
  return [element("h2", title), element("table", row("th", headings), ...rows.map((r) => row("td", r)))];
}

function marks(review) {
  return element("ul", ...review.map((reason) => element("li", reason.message)));
}

function say(message, isError = false) {
  statusLine.textContent = message;
  statusLine.classList.toggle("error", isError);
}

async function call(path, options) {
  const response = await fetch(path, options);
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

function post(path, fields, signal) {
  const body = new FormData();
  const languages = JSON.parse(direction.value);
  Object.entries({ ...languages, ...fields, api_key: key.value }).forEach(([name, value]) => body.append(name, value));
  return call(path, { method: "POST", body, signal });
}

// Drops what is shown, and the request under way, which frees its place on the server.
function reset() {
  clearTimeout(pause);
  current.abort();
  current = new AbortController();
  learn.disabled = download.hidden = true;
  notes.replaceChildren();
  say("");
  return current.signal;
}

function report(error) {
  if (error.name !== "AbortError") say(error.message, true);
}

async function translateText() {
  const signal = reset();
  target.value = "";
  if (!source.value.trim()) return;
  say("Translating…");
  const reply = await post("translate", { q: source.value }, signal);
  target.value = reply.translatedText;
  say("");
  notes.replaceChildren(
    ...(reply.review.length ? [element("h2", "Please check"), marks(reply.review)] : []),
    ...section("From the memory", ["Similarity", "Stored source", "Stored translation"],
      reply.matches.map((match) => [`${Math.floor(100 * match.similarity)}%`, match.source, match.target])),
    ...section("Other stored translations", ["Translation", "Context"],
      reply.rivals.map((rival) => [rival.target, rival.context ?? ""])));
}

async function translateFile(chosen) {
  const signal = reset();
  say(`Translating ${chosen.name}…`);
  const reply = await post("translate_file", { file: chosen }, signal);
  // The server forgets the file soon, and the link should outlast that.
  const fetched = await fetch(reply.translatedFileUrl.replace(/^.*\/(?=download_file\/)/, ""), { signal });
  if (!fetched.ok) throw new Error((await fetched.json()).error);
  URL.revokeObjectURL(download.href);
  download.href = URL.createObjectURL(await fetched.blob());
  download.download = reply.fileName;
  download.textContent = `Download ${reply.fileName}`;
  download.hidden = false;
  say(reply.summary);
  notes.replaceChildren(...section("Please check", ["Source", "Translation", "Why"],
    reply.flagged.map((one) => [one.source, one.text, marks(one.review)])));
}

async function saveCorrection() {
  const reply = await post("suggest", { q: source.value, s: target.value });
  learn.disabled = true;
  say(reply.exact ? "Saved." : "Saved as a guide only: it differs in a placeholder, a number or a term.");
}

async function start() {
  const [languages, settings] = await Promise.all([call("languages"), call("frontend/settings")]);
  const names = Object.fromEntries(languages.map((language) => [language.code, language.name]));
  for (const { code, targets } of languages) {
    for (const to of targets) {
      direction.add(new Option(`${names[code]} → ${names[to]}`, JSON.stringify({ source: code, target: to })));
    }
  }
  key.hidden = !settings.keyRequired;
  learn.hidden = target.readOnly = !settings.suggestions;
  file.accept = settings.supportedFilesFormat.join(",");
  source.disabled = file.disabled = direction.hidden = direction.length === 0;
  if (source.disabled) say("This server has no model for translating.");
}

source.addEventListener("input", () => {
  reset();
  pause = setTimeout(() => translateText().catch(report), PAUSE_MS);
});
for (const setting of [direction, key]) setting.addEventListener("change", () => translateText().catch(report));
target.addEventListener("input", () => (learn.disabled = !source.value.trim() || !target.value.trim()));
learn.addEventListener("click", () => saveCorrection().catch(report));
file.addEventListener("change", () => {
  translateFile(file.files[0]).catch(report);
  file.value = "";
});
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  if (event.dataTransfer.files.length === 0) return;
  event.preventDefault();
  translateFile(event.dataTransfer.files[0]).catch(report);
});
start().catch(report);
