// axe-core and AccessLint as their users run them: Playwright for Node, a fresh context for each run.
const [modules, executablePath] = process.argv.slice(2);
const read = (file) => require("fs").readFileSync(`${modules}/${file}`, "utf8");
const { chromium } = require(`${modules}/playwright-core`);

const axe = `${read("axe-core/axe.min.js")};
  axe.run({ runOnly: ["color-contrast", "target-size"], resultTypes: ["violations", "incomplete"] }).then((found) =>
    ["violations", "incomplete"].flatMap((kind) => found[kind].map((rule) =>
      rule.id + " " + rule.nodes.length + (kind === "incomplete" ? " unknown" : ""))).join(", "))`;
const accesslint = `${read("@accesslint/core/dist/index.iife.js")};
  { const others = AccessLint.rules.map((rule) => rule.id).filter((id) => !/color-contrast$|target-size/.test(id));
    "color-contrast " + AccessLint.runAudit(document, { disabledRules: others }).violations.length }`;
const scripts = { axe, accesslint, load: "''" };

(async () => {
  const browser = await chromium.launch({ executablePath });
  for await (const line of require("readline").createInterface({ input: process.stdin })) {
    const { checker, url } = JSON.parse(line);
    const context = await browser.newContext({ viewport: { width: 1280, height: 720 } });
    const page = await context.newPage();
    await page.goto(url);
    console.log(JSON.stringify(await page.evaluate(scripts[checker])));
    await context.close();
  }
  await browser.close();
})();
