// Drives the pages that `tests/it/html.rs` leaves in the target directory, so `tests/run` must come first.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
const reports = path.resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "tmp/reports");
const onPath = process.env.PATH.split(path.delimiter).map((directory) => path.join(directory, "chromium"));
const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);

let browser;
before(async () => {
  assert.ok(executablePath, "install chromium, or set CHROMIUM to a browser like it");
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});
after(() => browser?.close());

/** Runs `drive` on a report, which must log no error and ask for nothing but itself. */
function onPage(title, address, drive) {
  test(title, async () => {
    const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
    const [errors, requests] = [[], []];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => errors.push(message.text()));
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(`${pathToFileURL(reports)}/${address}`);
    await drive(page);
    assert.deepEqual(errors, []);
    assert.equal(new Set(requests).size, 1, requests.join(" "));
    await page.close();
  });
}

const texts = (page, selector) => page.locator(selector).allTextContents();
const field = (page) => page.getByRole("spinbutton", { name: "Step" });
const step = async (page) => Number(await field(page).inputValue());
const value = (page, name) => page.locator(`.variable[data-name="${name}"] code`).textContent();

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function jump(page, number) {
  await press(page, "g", ...String(number), "Enter");
}

/** Whether what `selector` finds lies within the visible part of its pane. */
function isInSight(page, selector) {
  return page.locator(selector).evaluate((element) => {
    const [box, pane] = [element, element.closest(".scroller")].map((it) => it.getBoundingClientRect());
    return box.top >= pane.top && box.top < pane.bottom && box.left >= pane.left && box.left < pane.right;
  });
}

onPage("it opens at the failure", "payment.html", async (page) => {
  assert.deepEqual(await texts(page, ".verdict, .property small"), ["violated", "violated", "holds"]);
  assert.equal(await step(page), 13);
  assert.deepEqual(await texts(page, ".box.fails"), ["assert(cash == 70)"]);
  assert.deepEqual(await texts(page, ".line.fails i"), ["17"]);
  assert.equal(await value(page, "cash"), "40");
});

onPage("keys step, and the source and the variables follow", "payment.html", async (page) => {
  await press(page, "Home", "ArrowLeft");
  assert.deepEqual([await step(page), await value(page, "cash"), await texts(page, ".changed")], [0, "100", []]);
  await press(page, "ArrowRight", "ArrowRight");
  assert.deepEqual(await texts(page, ".line.current i"), ["13"]);
  assert.deepEqual(await texts(page, ".changed del, .changed code"), ["[]", "[(Charge, 30)]"]);
  await press(page, "j");
  assert.deepEqual(await texts(page, ".changed"), ["tries =01"]);
  await press(page, "k", "PageDown");
  assert.equal(await step(page), 12);
  await press(page, "End", "ArrowRight");
  assert.equal(await step(page), 13);
});

onPage("a number, a box, a variable and a button each jump", "payment.html", async (page) => {
  await jump(page, 2);
  assert.equal(await step(page), 2);
  await page.locator('.variable[data-name="cash"]').click();
  assert.deepEqual(await texts(page, ".changed[data-name=cash] :is(del, code)"), ["100", "70"]);
  assert.deepEqual(await texts(page, ".line.current i"), ["25", "34", "35"]);
  assert.ok(await isInSight(page, '.line[data-line="34"]'));
  await page.locator(".box", { hasText: "tries++" }).first().click();
  assert.equal(await step(page), 3);
  await page.getByRole("button", { name: "Previous step" }).click();
  assert.equal(await step(page), 2);
  await jump(page, 99);
  assert.equal(await step(page), 13);
});

onPage("each message is an arrow", "payment.html", async (page) => {
  // Two charges and one answer go through buffers, and the bank meets the ledger once for each charge.
  assert.equal(await page.locator(".arrow.delivery").count(), 3);
  assert.equal(await page.locator(".arrow.rendezvous").count(), 2);
});

onPage("a property with no trace shows the source and what is unreached", "payment.html", async (page) => {
  await page.getByRole("button", { name: "end-states" }).click();
  assert.deepEqual(await texts(page, "h2, .line.current"), ["end-states: holds"]);
  assert.deepEqual(await texts(page, ".line.unreached i"), ["28", "37", "39"]);
});

onPage("the address names a step", "payment.html#property=assertions&step=3", async (page) => {
  assert.deepEqual([await step(page), await value(page, "tries")], [3, "1"]);
  await press(page, "ArrowRight");
  await page.waitForURL(/step=4$/);
});

onPage("a lasso goes round its cycle", "lasso.html", async (page) => {
  assert.equal(await page.locator(".sheet .cycle").count(), 1);
  assert.match(await page.locator(".story").textContent(), /finisher\[1\] starves/);
  await press(page, "ArrowRight");
  assert.deepEqual([await step(page), await value(page, "turn")], [2, "1"]);
  assert.deepEqual(await texts(page, ".line.current code"), ["    :: turn = (turn + 1) % 3"]);
  await press(page, "c");
  assert.equal(await step(page), 1);
});

onPage("a Rust model shows its source, and its values as text", "rust.html", async (page) => {
  await jump(page, 2);
  assert.deepEqual(await texts(page, ".line.current code"), ["    let job = jobs.recv().await;"]);
  assert.equal(await value(page, "job"), '"</script>"');
  assert.deepEqual(await texts(page, ".box.current"), ['<i>jobs</i>?"</script>"']);
});

onPage("markup in a model stays text", "markup.html", async (page) => {
  await jump(page, 1);
  assert.equal(await page.title(), "<model>: violated");
  assert.deepEqual(await texts(page, "h2"), ["</script><b>bold</b>: violated"]);
  assert.deepEqual(await texts(page, ".effect"), [`prints "</script><script>document.title = 'taken'</script><!--"`]);
  assert.match(await page.locator(".listing").textContent(), /<img src =x onerror=/);
  assert.equal(await page.locator("img, body script").count(), 0);
});

onPage("an incomplete search says why", "incomplete.html", async (page) => {
  assert.deepEqual(await texts(page, ".verdict"), ["incomplete"]);
  assert.match(await page.locator("h2").textContent(), /incomplete, because the search reached its limit of 10 states/);
  assert.doesNotMatch(await page.locator("nav").textContent(), /reached/i);
});

onPage("of 10,000 steps only those in sight are drawn", "long.html", async (page) => {
  assert.deepEqual([await step(page), await value(page, "n")], [10_000, "5000"]);
  await jump(page, 7776);
  assert.deepEqual(await texts(page, ".changed :is(del, code)"), ["3887", "3888"]);
  assert.ok(await isInSight(page, '.step.current[data-step="7776"]'));
  assert.ok((await page.locator(".sequence *").count()) < 300);

  await page.locator(".sequence").evaluate((chart) => chart.scrollTo(0, 0));
  await page.locator('.box[data-step="4"]').click();
  assert.equal(await value(page, "n"), "2");

  await page.getByRole("button", { name: "Waveforms" }).click();
  await jump(page, 9000);
  assert.ok(await isInSight(page, "rect.cursor"));
  assert.ok((await texts(page, '.track[data-name="n"] text')).includes("4500"));
  assert.ok((await page.locator(".waves svg *").count()) < 300);
});

onPage("modules are shown as waveforms", "modules.html", async (page) => {
  assert.deepEqual(await texts(page, '.track[data-name="light"] text'), ["Red", "Green", "Amber"]);
  assert.equal(await page.locator('.track[data-name="walk"] .bit').count(), 2);
  await page.locator('.track[data-name="light"] .bus').nth(1).click();
  assert.deepEqual([await step(page), await value(page, "light")], [3, "Green"]);
  assert.match(await page.locator(".line.current").last().textContent(), /light == Red && waited == 2/);
});

onPage("private steps and ticks are folded, except where the reader is", "folds.html", async (page) => {
  const folds = ["(3 private steps)", "(300 ticks pass)"];
  assert.deepEqual(await texts(page, ".box.fold"), folds);
  assert.deepEqual(await texts(page, ".step"), ["start", "1–3", "4", "5", "6–305", "306", "307"]);
  await page.locator(".box.fold").first().click();
  assert.deepEqual(await texts(page, ".box:is(.current, .fold)"), ["let a = 1", folds[1]]);
  await press(page, "ArrowRight", "ArrowRight");
  assert.deepEqual(await texts(page, ".box.current"), ["let c = b - 1"]);
  await press(page, "ArrowRight");
  assert.deepEqual(await texts(page, ".box.fold"), folds);

  await jump(page, 305);
  assert.deepEqual(await texts(page, ".box.current"), [folds[1]]);
  await press(page, "ArrowLeft");
  assert.deepEqual(await texts(page, ".box.current"), ["(a tick passes)"]);
  assert.ok(await isInSight(page, '.step.current[data-step="304"]'));
});

onPage("a large value tells which fields change", "folds.html", async (page) => {
  const gain = 'replica.log: gains "<b>won</b>"';
  assert.deepEqual(await texts(page, ".effect, .changed :is(del, ins)"), [gain, "", gain]);
  await jump(page, 4);
  assert.deepEqual(await texts(page, ".effect, .changed ins"), ["replica.term: 1 → 2", "replica.term: 1 → 2"]);
  assert.match(await value(page, "replica"), /^Replica \{ term: 2, leader: "nobody", log: /);
});

onPage("the quiet cycles of a controller are folded", "controller.html", async (page) => {
  const heat = () => texts(page, '.track[data-name="heated_ms"] text');
  assert.deepEqual(await texts(page, "text.tick"), ["0", "1", "2", "3 … 998", "999", "1000"]);
  assert.deepEqual(await heat(), ["0", "10", "20", "30 … 9980", "9990", "10000"]);
  assert.deepEqual(await texts(page, "rect.fold"), ["cycles 3 to 998: only `heated_ms` changes"]);
  // The output has no value before the first cycle, is low for 999, and then rises.
  assert.equal(await page.locator('.track[data-name="output"] .bit').count(), 2);
  assert.equal(await page.locator(".source").count(), 0);

  await page.locator("rect.fold").click({ position: { x: 200, y: 5 } });
  assert.deepEqual([await step(page), (await heat()).slice(3, 6)], [3, ["30", "40", "50"]]);
  await jump(page, 500);
  assert.ok((await isInSight(page, "rect.cursor")) && (await heat()).includes("5000"));
  await press(page, "End");
  assert.equal((await heat()).length, 6);
});

onPage("a violated history is shown first, on a time line", "protocol.html", async (page) => {
  assert.deepEqual(await texts(page, ".chart [aria-pressed=true]"), ["History of <i>swap</i>"]);
  assert.deepEqual(await texts(page, ".bar code"), ['"lost"', '"<b>one</b>" → ""', '"two" → ""']);
  assert.deepEqual(await texts(page, ".bar small"), ["pending", "", "✗ cannot be placed"]);
  assert.equal(await page.locator("main i:not(.line i), .bar b").count(), 0);
  const [lost, one, two] = await page
    .locator(".bar")
    .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().toJSON()));
  assert.ok(lost.left < one.left && one.right < two.left && two.right < lost.right);
  assert.ok(lost.bottom < one.top && one.top === two.top);

  await page.locator(".bar").nth(1).click();
  assert.equal((await texts(page, ".effect.operation"))[0], 'gets "" from <i>swap</i>');
  assert.deepEqual(await texts(page, ".bar.future code"), ['"two" → ""']);
});

onPage("each message of a broadcast has a box, and an arrow if it arrives", "protocol.html", async (page) => {
  await page.getByRole("button", { name: "Sequence" }).click();
  const lap = (word) => [`net[1→0]!"${word}"`, `net[1→2]!"${word}"`, 'net[0→1]!""'];
  assert.deepEqual(await texts(page, ".box.send"), [...lap("<b>one</b>"), ...lap("two")]);
  // Nobody receives at node 2.
  const rowsOf = (selector, read) => page.locator(selector).evaluateAll(read);
  const sends = await rowsOf(".box.send", (boxes) => boxes.map((box) => Number.parseFloat(box.style.top)));
  const tails = await rowsOf(".arrow path", (paths) => paths.map((path) => path.getPointAtLength(0).y));
  assert.deepEqual(tails, [sends[0], sends[2], sends[3], sends[5]]);
});
