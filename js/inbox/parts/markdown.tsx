// Markdown as elements. No HTML is ever made from text, so markup in it stays text.
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { parse } from "sugar-high/core";
import { lang, languages } from "sugar-high/lang";

const OPTIONS = { gfm: true, breaks: true };
const COLOURED_CHARS = 20_000;
/** The parser's time grows with the square of a paragraph's marks, so it gets no more than this. */
const MARKS = 1500;
const DEPTH = 24;

export function Markdown({ text }: { text: string }) {
  const content = useMemo(
    () => orPlain(text, () => nodes(new BoundedLexer(OPTIONS).lex(text), true)),
    [text],
  );
  return <div class="prose">{content}</div>;
}

/** Code and emphasis only, for a title or label that may itself lie in a link. */
export function Inline({ text }: { text: string }) {
  return (
    <>
      {useMemo(
        () => orPlain(text, () => nodes(new BoundedLexer(OPTIONS).inlineTokens(text), false)),
        [text],
      )}
    </>
  );
}

class BoundedLexer extends Lexer {
  private depth = 0;

  constructor(options: typeof OPTIONS) {
    // It keeps its tokenizer in the options that it is given.
    super({ ...options });
  }

  override blockTokens<T extends Token[]>(source: string, tokens?: T, isClipped?: boolean): T {
    if (this.depth++ > DEPTH) throw new RangeError("nested too deeply to parse");
    const parsed = super.blockTokens(source, tokens, isClipped);
    this.depth--;
    return parsed as T;
  }

  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    if ((source.match(/[*_~[<`(]/g)?.length ?? 0) <= MARKS)
      return super.inlineTokens(source, tokens);
    tokens.push({ type: "text", raw: source, text: source });
    return tokens;
  }
}

/** What cannot be shown as Markdown is shown as it was written. */
function orPlain(text: string, render: () => ComponentChildren): ComponentChildren {
  try {
    return render();
  } catch {
    return <span class="verbatim">{text}</span>;
  }
}

function nodes(tokens: Token[], hasLinks: boolean, depth = 0): ComponentChildren {
  if (depth > DEPTH) throw new RangeError("nested too deeply to show");
  const inside = (parent: { tokens: Token[] }) => nodes(parent.tokens, hasLinks, depth + 1);
  return (tokens as MarkedToken[]).map((token, at) => {
    switch (token.type) {
      case "space":
      case "def":
        return null;
      case "paragraph":
        return <p>{inside(token)}</p>;
      case "heading":
        return token.depth <= 2 ? <h2>{inside(token)}</h2> : <h3>{inside(token)}</h3>;
      case "blockquote":
        return <blockquote>{inside(token)}</blockquote>;
      case "list": {
        const items = token.items.map((item) => <li>{inside(item)}</li>);
        return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
      }
      case "checkbox":
        return token.checked ? "☑ " : "☐ ";
      case "table":
        return table(token, inside);
      case "code":
        return (
          <pre tabIndex={0}>
            <code>{coloured(token.text, token.lang?.split(" ")[0] ?? "")}</code>
          </pre>
        );
      case "hr":
        return <hr />;
      case "br":
        return <br />;
      case "strong":
      case "em": {
        if (!isEmphasis(token, tokens[at - 1])) return token.raw;
        return token.type === "em" ? <em>{inside(token)}</em> : <strong>{inside(token)}</strong>;
      }
      case "del":
        // One tilde is more often a home directory or "about".
        return token.raw.startsWith("~~") ? <del>{inside(token)}</del> : ["~", inside(token), "~"];
      case "codespan":
        return <code>{token.text}</code>;
      case "link":
        if (!hasLinks || !/^(https?:\/\/|mailto:)/i.test(token.href)) return token.raw;
        return (
          <a href={token.href} title={token.href} target="_blank" rel="noopener noreferrer">
            {inside(token)}
          </a>
        );
      case "text":
        return token.tokens ? inside({ tokens: token.tokens }) : token.raw;
      case "escape":
        // A label is no Markdown, and its backslash is likelier part of a pattern or a path.
        return hasLinks ? token.text : token.raw;
      case "html":
        return token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
      default:
        return token.raw;
    }
  });
}

/** Unlike the marks in `__init__.py`, `src/*.ts and lib/*.ts` and `2*3*4`, which must stay. */
function isEmphasis({ raw, text }: Tokens.Em | Tokens.Strong, before?: Token): boolean {
  const isInWord = /[\w/]$/.test(before?.raw ?? "");
  return !raw.startsWith("__") && !isInWord && !/^[./]|\/$/.test(text);
}

function table(
  { header, rows }: Tokens.Table,
  inside: (cell: Tokens.TableCell) => ComponentChildren,
) {
  return (
    <div class="table" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {header.map((cell) => (
              <th class={cell.align ?? undefined}>{inside(cell)}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {row.map((cell) => (
                <td class={cell.align ?? undefined}>{inside(cell)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function coloured(code: string, name: string): ComponentChildren {
  const language = languages.find(({ id }) => id === lang(name));
  if (!language || code.length > COLOURED_CHARS) return code;
  if (language.id === "diff") {
    const kind = (line: string) => (line[0] === "+" ? "added" : line[0] === "-" ? "removed" : "");
    return code.split("\n").map((line) => (
      <span class={`line ${kind(line)}`}>
        {line}
        {"\n"}
      </span>
    ));
  }
  const lines = parse(code, language.config).lines.map(({ tokens }) => tokens);
  // Colour is never worth showing other code than was sent.
  if (lines.map((line) => line.map(({ value }) => value).join("")).join("\n") !== code) return code;
  return lines.map((line) => [
    ...line.map(({ type, value }) => <span class={`code-${type}`}>{value}</span>),
    "\n",
  ]);
}
