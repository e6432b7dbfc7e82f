// spider-rs, which fetches bodies and follows links on one host. Prints pages and seconds as JSON.
const { Website } = require("@spider-rs/spider-rs");

(async () => {
  const site = new Website(process.argv[2]).build();
  const started = performance.now();
  await site.scrape();
  const seconds = (performance.now() - started) / 1000;
  console.log(JSON.stringify({ pages: site.getPages().length, seconds }));
  process.exit(0);
})();
