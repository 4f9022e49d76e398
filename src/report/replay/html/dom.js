// Small builders. Strings become text nodes and nothing else, so prompt text is never markup.

const data = JSON.parse(document.getElementById("data").textContent);
const KINDS = ["read", "written", "uncached"];

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const grouped = (number) => number.toLocaleString("en-US");
const count = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const share = (part, whole) => `${(100 * part) / Math.max(whole, 1)}%`;
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** `element("p.note", "text", child)`; a child that is false or missing is left out. */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

function styled(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
  return node;
}

function button(selector, onclick, ...children) {
  return Object.assign(element(`button${selector}`, ...children), { onclick });
}

/** A message, with what stands between backticks set as code. */
function prose(text) {
  return sentence(text).split("`").map((part, index) => (index % 2 ? element("code", part) : part));
}

function ruleTag(finding) {
  return element(`span.tag.${finding.severity}`, `${finding.severity}[${finding.rule}]`);
}

/** A level bar of the tokens read, written and uncached, and a key with their numbers. */
function usageStrip(usage) {
  const part = (tokens, index) => styled(element(`span.${KINDS[index]}`), { width: share(tokens, sum(usage)) });
  const entry = (tokens, index) => element("li", element(`span.swatch.${KINDS[index]}`), element("b", grouped(tokens)), KINDS[index]);
  return [element("div.strip", usage.map(part)), element("ul.key", usage.map(entry))];
}
