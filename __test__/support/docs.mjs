// The answers of the `docs` commands, cut down to what tests compare.
export const CATALOG = ".pappra/knowledge/catalog.json";

export const found = (app, ...args) =>
  app.json("docs", "search", ...args).results.map(({ path }) => path);

export const flagged = (app) =>
  Object.fromEntries(
    app
      .json("docs", "check", "--include-private")
      .entries.filter(({ reasons }) => reasons.length > 0)
      .map(({ path, reasons }) => [path, reasons.map(({ code }) => code)]),
  );
