// The panel for the chosen request.

const LAYERS = ["tools", "system", "messages"];
// A layer's size is an estimate, where the tokens read may be the provider's own count.
const READ_NEARLY_ALL = 0.8;

function detailOf(request) {
  const facts = [request.place, request.model, request.cost].filter(Boolean).join(" · ");
  return [
    element("h3", `Request ${grouped(request.number)}`, request.lost > 0 && element("span.loss", `${count(request.lost, "token")} lost`)),
    element("p.muted", facts),
    request.layout && [element("h4", "Layers and breakpoints"), ...layersOf(request)],
    element("h4", request.observed ? "Tokens, as billed" : "Tokens, as predicted"),
    usageStrip(request.usage),
    request.misses.map((miss) => missOf(miss, request)),
    request.misses.length === 0 && element("p.miss", request.remark ? `${sentence(request.remark)}.` : "No break in this request."),
  ].flat().filter(Boolean);
}

function layersOf({ layout, misses, usage }) {
  const total = layout.ends.at(-1);
  const lost = new Set(misses.flatMap((miss) => data.findings[miss.finding].invalidates));
  const stateOf = (name, end) => (lost.has(name) ? "lost" : usage[0] >= READ_NEARLY_ALL * end ? "kept" : "unread");
  const layers = LAYERS.map((name, index) => ({
    name,
    tokens: layout.ends[index] - (layout.ends[index - 1] ?? 0),
    state: stateOf(name, layout.ends[index]),
  })).filter((layer) => layer.tokens > 0);
  const part = (layer) => styled(element(`span.layer.${layer.state}`), { width: share(layer.tokens, total) });
  const pin = (tokens) => styled(element("span.pin"), { left: share(Math.min(tokens, total), total) });
  const entry = (layer) => element("li", element(`span.swatch.${layer.state}`), element("b", layer.name), `${grouped(layer.tokens)}, ${layer.state === "unread" ? "unchanged but not read" : layer.state}`);
  const places = new Intl.ListFormat("en-US").format(layout.breakpoints.map(grouped));
  return [
    element("div.pins", layout.breakpoints.map(pin)),
    element("div.strip", layers.map(part)),
    element("ul.key", layers.map(entry), element("li.breakpoints", places ? [element("span.pin"), `${count(layout.breakpoints.length, "breakpoint")}, at ${places}`] : "no breakpoints")),
  ];
}

function missOf(miss, request) {
  const finding = data.findings[miss.finding];
  const text = (caption, tag, excerpt) =>
    excerpt && element("figure", element("figcaption", caption), element("pre", excerpt[0], element(tag, excerpt[1]), excerpt[2]));
  return element(
    "section.miss",
    // The message's figures and names are those of the cause's first request.
    element("p.meta", ruleTag(finding), finding.first && finding.first !== request.number && `as first seen in request ${grouped(finding.first)}`),
    element("p.message", prose(finding.message)),
    miss.after && element("div.texts", text("Earlier request", "del", miss.before), text("This request", "ins", miss.after)),
    element("p.muted", prose(finding.help)),
  );
}
