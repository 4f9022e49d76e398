// The page of `replay --format html`, in a real browser. Run by scripts/test-page.sh.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const DEMO = "logs/desk.jsonl";
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  chromiumSandbox: process.getuid?.() !== 0,
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

function replay(...options) {
  return execFileSync(process.env.PREFIXLINT, ["replay", ...options], { maxBuffer: 1 << 28, encoding: "utf8" });
}

/** Opens a recording's page. The test fails if that loads anything, or logs an error. */
async function open(context, recording, { options = [], ...settings } = {}) {
  writeFileSync("page.html", replay("--format=html", ...options, recording));
  const address = pathToFileURL("page.html").href;
  const page = await browser.newPage({ viewport: { width: 1240, height: 900 }, ...settings });
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("request", (request) => request.url() === address || trouble.push(request.url()));
  await page.goto(address);
  context.after(() => assert.deepEqual(trouble, []));
  return page;
}

async function photograph(page, name, fullPage = true) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage });
}

function writeRecording(name, requests) {
  writeFileSync(name, requests.map((request) => JSON.stringify(request)).join("\n"));
  return name;
}

function call(system, question, model = "claude-sonnet-4-6") {
  const marked = [{ type: "text", text: system, cache_control: { type: "ephemeral" } }];
  return { model, max_tokens: 9, system: marked, messages: [{ role: "user", content: question }] };
}

/** Three long conversations: one is rebuilt with a new time, one shuffles its tools, and one pauses. */
function harbourDay() {
  const tools = ["book_berth", "fuel_prices", "tide_table"].map((name) => ({ name, description: `Use ${name} with care. `.repeat(150), input_schema: {} }));
  const desks = [
    { turns: 36, rebuilt: (turn) => turn - (turn % 7) },
    { turns: 28, shuffled: (turn) => turn >= 9 && turn < 21 },
    { turns: 32, pause: 19 },
  ];
  return desks.flatMap(({ turns, rebuilt, shuffled, pause }, desk) => {
    const at = (turn) => new Date(Date.UTC(2026, 2, 10, 9 + desk, turn >= pause ? 12 : 0, 40 * turn)).toISOString().replace(".000", "");
    const messages = [];
    return Array.from({ length: turns }, (_, turn) => {
      const stamp = rebuilt ? `Current time: ${at(rebuilt(turn))}. ` : "";
      const system = `You work for the harbour office. ${stamp}${`Desk ${desk} keeps rule ${desk} of the handbook. `.repeat(400)}`;
      messages.push({ role: "user", content: `Boat ${desk}.${turn} asks about its berth. `.repeat(20 + ((turn * 37) % 70)) });
      const request = { ...call(system), tools: shuffled?.(turn) ? tools.toReversed() : tools, messages: [...messages], cache_control: { type: "ephemeral" } };
      messages.push({ role: "assistant", content: `Berth ${turn} is free.` });
      return { time: at(turn), request };
    });
  });
}

const DAY = writeRecording("harbour.jsonl", harbourDay());

const chosen = async (page) => Number((await page.locator("#detail h3").innerText()).replace(",", "").match(/\d+/)[0]);

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
  return chosen(page);
}

test("it shows the totals, the fixes and every request", async (context) => {
  const page = await open(context, DAY);
  const { summary, requests } = JSON.parse(replay("--format=json", DAY));
  assert.ok(summary.fixes.length > 1);
  assert.equal(await page.locator(".figure").first().innerText(), `${(100 * summary.hit_rate).toFixed(1)}%`);
  const rules = await page.locator("#fixes .tag").allInnerTexts();
  assert.deepEqual(rules.slice(0, summary.fixes.length), summary.fixes.map((fix) => `${fix.finding.severity}[${fix.rule}]`));
  assert.equal(await page.locator(".bar").count(), requests.length);
  assert.equal(await page.locator(".bar .flag").count(), requests.filter((request) => request.cause).length);
  await photograph(page, "light");
});

test("choosing a break shows its layers, breakpoints and two texts", async (context) => {
  const page = await open(context, DEMO);
  await page.locator("#fixes li", { hasText: "clock-in-prefix" }).getByRole("button").click();
  await page.locator(".bar:has(.flag)").nth(1).click();
  assert.match(await page.locator("#detail .key").first().innerText(), /system\s[\d,]+, lost/);
  assert.equal(await page.locator("#detail .pins .pin").count(), 2);
  const clock = page.locator(".miss", { hasText: "clock-in-prefix" });
  const [earlier, later] = [clock.locator("del"), clock.locator("ins")];
  assert.match(await later.innerText(), /^2026-03-10T/);
  assert.notEqual(await earlier.innerText(), await later.innerText());
  const [left, right] = await Promise.all((await clock.locator("figure").all()).map((text) => text.boundingBox()));
  assert.ok(left.y === right.y && left.x + left.width <= right.x);
  await photograph(page, "chosen");
});

test("it works by keyboard alone", async (context) => {
  const page = await open(context, DEMO);
  for (let stops = 0; (await page.locator(".bar:focus").count()) === 0; stops++) {
    assert.ok(stops < 20, "Tab never reached a chart");
    await page.keyboard.press("Tab");
  }
  const first = await press(page, "Home");
  const second = await press(page, "ArrowRight");
  assert.ok(second > first);
  assert.equal(await press(page, "ArrowLeft", "ArrowLeft"), first);
  assert.equal(await press(page, "n", "n", "p"), second);
  assert.equal(await page.locator(".bar:focus[aria-selected=true] .flag").count(), 1);
});

test("it follows dark mode, and fits a phone", async (context) => {
  const page = await open(context, DAY, { colorScheme: "dark" });
  const brightness = (property) => page.evaluate((name) => Number(getComputedStyle(document.body)[name].match(/\d+/)[0]), property);
  assert.ok((await brightness("backgroundColor")) < 50 && (await brightness("color")) > 200);
  await photograph(page, "dark");
  await page.setViewportSize({ width: 390, height: 800 });
  await press(page, "n");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await photograph(page, "phone", false);
});

test("prompt text, names and paths never become markup", async (context) => {
  const attack = "</script><img src=x onerror=alert(1)><!--";
  const system = (time) => `${"Be brief. ".repeat(900)}${attack} 2026-03-10T09:14:${time}Z <script>$&\u2028`;
  const requests = ["05", "25"].map((time) => call(system(time), "Hello", `claude-${attack}`));
  const page = await open(context, writeRecording("<i>calls.jsonl", requests));
  assert.ok((await page.locator("#detail pre").last().innerText()).includes(attack));
  assert.ok((await page.locator("article").first().innerText()).includes(attack));
  assert.match(await page.locator("#subject").innerText(), /<i>calls/);
  assert.equal(await page.locator("img, i").count(), 0);
  assert.equal(await page.locator("script").count(), 2);
});

test("--redact leaves no prompt text in the file", async (context) => {
  assert.match(replay("--format=html", DEMO), /Current time/);
  const page = await open(context, DEMO, { options: ["--redact"] });
  assert.doesNotMatch(readFileSync("page.html", "utf8"), /Current time|harbour office/);
  assert.ok((await page.locator("#detail .miss .tag").count()) > 0);
  assert.equal(await page.locator("#detail pre").count(), 0);
});

for (const [conversations, turns] of [[1, 10_000], [250, 40], [10_000, 1]]) {
  test(`it stays small with ${conversations} conversations of ${turns} requests`, async (context) => {
    const rules = "Boats keep to starboard in the channel. ".repeat(130);
    // Repeats of a question are one conversation, and all are in one group. Every seventh request comes after a long wait.
    const requests = Array.from({ length: conversations * turns }, (_, index) => ({
      time: new Date(Date.UTC(2026, 2, 10, 9, 10 * Math.floor(index / 7), 10 * index)).toISOString(),
      request: call(rules, `Question ${Math.floor(index / turns)}`),
    }));
    const page = await open(context, writeRecording("long.jsonl", requests));
    assert.equal(await page.locator("#totals .muted").last().innerText(), "of 10,000 requests");
    assert.ok((await page.locator("#subject").innerText()).includes(`${conversations.toLocaleString("en-US")} conversation`));
    await page.locator("#order").selectOption("sent");
    const first = await chosen(page);
    assert.equal(await press(page, ...Array(20).fill("n")), first + 20 * 7);
    assert.equal(await press(page, "End"), 10_000);
    assert.ok((await page.locator("*").count()) < 5000);
    await photograph(page, `long-${conversations}`, false);
  });
}

test("it shows the best breakpoints, and another model beside the recorded one", async (context) => {
  const page = await open(context, DEMO, { options: ["--model=claude-opus-5", "--per-day=1000"] });
  assert.match(await page.locator("#plans li").innerText(), /put one breakpoint on[^]*a month/i);
  assert.match(await page.locator("#comparison").innerText(), /as recorded\s+claude-opus-5[^]*A month/);
  await photograph(page, "comparison");
});
