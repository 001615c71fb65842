// As much of HiveQL as it takes to colour it and to cut a script into statements.

import { el } from "./dom.js";

const MAX_COLOURED_LENGTH = 50000;
const KEYWORDS = new Set(
  `add all alter analyze and as asc between by case cast cluster clustered columns compute create cross cube
  database databases delete desc describe distinct distribute drop else end except exists explain extended external
  false formatted from full grant group having if in inner insert intersect interval into is join lateral left like
  limit load location matched materialized merge not null on or order outer over overwrite partition partitioned
  partitions revoke right rlike role rollup select semi set show sort statistics stored table tables tblproperties
  temporary then to true truncate union update use using values view when where window with`.split(/\s+/),
);

// Each alternative is a kind of token. One that is not closed runs to the end.
const TOKEN = new RegExp(
  [
    /(?<comment>--[^\n]*|\/\*[^]*?(?:\*\/|$))/,
    /(?<string>'[^'\\]*(?:\\[^][^'\\]*)*'?|"[^"\\]*(?:\\[^][^"\\]*)*"?)/,
    /(?<name>`[^`]*`?)/,
    /(?<literal>\d+(?:\.\d+)?(?!\w))/,
    /(?<word>[\p{L}\w]+)/,
    /(?<space>\s+)/,
    /(?<symbol>[^])/,
  ]
    .map((part) => part.source)
    .join("|"),
  "gu",
);

// In the plain text of these, a slash and a star are a pattern of paths, and a quote may be an apostrophe.
const TAKES_PLAIN_TEXT = /^(set|add|dfs)$/i;
const PLAIN_TOKEN = /(?<comment>--[^\n]*)|(?<string>(?<!\w)(?:'[^'\n]*'|"[^"\n]*"))|(?<symbol>\\;|\w+|[^])/gu;

function* tokens(text) {
  let first = null; // word of the statement
  for (let index = 0; index < text.length; ) {
    const pattern = TAKES_PLAIN_TEXT.test(first) ? PLAIN_TOKEN : TOKEN;
    pattern.lastIndex = index;
    const { 0: token, groups } = pattern.exec(text);
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined);
    if (token === ";") first = null;
    else if (kind !== "space" && kind !== "comment") first ??= token;
    yield { kind: kind === "word" && KEYWORDS.has(token.toLowerCase()) ? "keyword" : kind, token, index };
    index += token.length;
  }
}

// Each is {text, start}. As in beeline, a semicolon outside quotes and comments ends one.
export function statements(script) {
  const found = [];
  let start = null;
  for (const { kind, token, index } of tokens(script)) {
    if (token === ";" && start !== null) found.push({ text: script.slice(start, index), start });
    if (token === ";") start = null;
    else if (kind !== "space" && kind !== "comment") start ??= index;
  }
  return start === null ? found : [...found, { text: script.slice(start).trimEnd(), start }];
}

// The text as nodes. The token at `mistake`, an index, is marked.
export function coloured(text, mistake = -1) {
  if (text.length > MAX_COLOURED_LENGTH) return [text];
  return Array.from(tokens(text), ({ kind, token, index }) => {
    if (mistake >= index && mistake < index + token.length) return el("span.mistake", token);
    return ["keyword", "string", "literal", "comment"].includes(kind) ? el(`span.${kind}`, token) : token;
  });
}

// Errors are in Hive's words, where lines count from 1, and columns count characters from 0.
const PLACE =
  /^(Error while \w+ statement: FAILED: (?:\w+Exception (?:\[Error \d+\]: )?|Execution Error: ))[Ll]ine (\d+):(\d+) /;

// Gives {index, reason} for an error that names a place in the statement, and otherwise null.
export function locate(message, statement) {
  const found = PLACE.exec(message);
  const lines = statement.split("\n");
  if (!found || found[2] > lines.length) return null;
  const before = [...lines.slice(0, found[2] - 1), [...lines[found[2] - 1]].slice(0, +found[3]).join("")];
  return { index: before.join("\n").length, reason: message.slice(found[0].length) };
}

export const quoteName = (name) => `\`${name.replaceAll("`", "``")}\``;
