// The filter, the order, the theme switch, and opening a row. Every figure was worked out before.
"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const theme = document.getElementById("theme");
const filter = document.getElementById("filter");
theme.hidden = filter.hidden = false;

theme.onclick = () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
};

// A long page carries the details of most rows as unparsed markup, which the program escaped.
function unpack(row) {
  const packed = row.querySelector(":scope > script");
  if (packed) packed.outerHTML = `<div class=body>${packed.textContent}</div>`;
}
document.addEventListener("toggle", (event) => unpack(event.target), true);

function reveal() {
  const row = document.getElementById(location.hash.slice(1));
  if (!row?.matches(".row")) return;
  unpack(row);
  row.open = row.parentNode.open = true;
  row.scrollIntoView();
}
addEventListener("hashchange", reveal);
reveal();

const sorting = document.getElementById("sorting");
const given = all(".group");
const scoreOf = (group) => parseFloat(group.firstChild.lastChild.textContent) || 0;
sorting.hidden = !document.body.matches(".measured") || given.length < 2;
sorting.onchange = ({ target }) => {
  const ordered = target.checked ? [...given].sort((a, b) => scoreOf(a) - scoreOf(b)) : given;
  document.querySelector(".list").append(...ordered);
};

const wordsOf = (cells) => cells.map((cell) => cell.textContent).join(" ").toLowerCase();

filter.oninput = () => {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const shown = new Set();
  for (const group of all(".group")) {
    const name = wordsOf([...group.firstChild.children].slice(0, 2));
    const rows = all(".row", group);
    for (const row of rows) {
      const text = `${name} ${wordsOf([...row.firstChild.children])}`;
      row.hidden = !words.every((word) => text.includes(word));
      if (!row.hidden) shown.add(`#${row.id}`);
    }
    group.hidden = rows.length
      ? rows.every((row) => row.hidden)
      : !words.every((word) => name.includes(word));
  }
  for (const mark of all("svg a")) mark.classList.toggle("out", !shown.has(mark.getAttribute("href")));
  document.getElementById("shown").value = words.length ? `${shown.size} shown` : "";
};
