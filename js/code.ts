import { call, type CallOptions, type Destructurable, type Outcome } from "./call.js";
import type {
  CodePrepareRequest,
  CodeQueryRequest,
  CodeStatusRequest,
} from "./generated/requests.js";

export type { CallOptions } from "./call.js";
export type { CodeQueryKind, CodeQueryRequest } from "./generated/requests.js";
export type { CodeAnswer, CodeIdentity, CodeIndexHealth, CodeItem } from "./generated/responses.js";

type PrepareRequest = Omit<CodePrepareRequest, "apply">;

/** Code navigation in the workspace around `root`. A repository id is needed only where there are several. */
export class CodeIntelligenceService {
  readonly #root: string;
  readonly #options: CallOptions;

  /** `options` apply to every call, unless a call gives its own. */
  constructor(root: string, options: CallOptions = {}) {
    this.#root = root;
    this.#options = options;
  }

  /** The state of the index. It changes nothing. */
  status(request: CodeStatusRequest | string = {}, options?: CallOptions) {
    return call("code.status", this.#root, named(request), { ...this.#options, ...options });
  }

  /** What `prepare` would do. */
  planPrepare(request: PrepareRequest | string = {}, options?: CallOptions) {
    return this.prepare({ ...named(request), apply: false }, options);
  }

  /** Builds or updates the index. */
  prepare(request: CodePrepareRequest | string = {}, options?: CallOptions) {
    const applied = { apply: true, ...named(request) };
    return call("code.prepare", this.#root, applied, { ...this.#options, ...options });
  }

  query(
    request: CodeQueryRequest,
    options?: CallOptions,
  ): Promise<Destructurable<Outcome<"code.query">>> {
    return call("code.query", this.#root, request, { ...this.#options, ...options });
  }
}

/** The same service, answering through the external `codegraph` program whatever the workspace selects. */
export class CodeGraphProvider extends CodeIntelligenceService {
  override status(request: CodeStatusRequest | string = {}, options?: CallOptions) {
    return super.status({ ...named(request), graph: "codegraph" }, options);
  }

  override prepare(request: CodePrepareRequest | string = {}, options?: CallOptions) {
    return super.prepare({ ...named(request), graph: "codegraph" }, options);
  }

  override query(request: CodeQueryRequest, options?: CallOptions) {
    return super.query({ ...request, graph: "codegraph" }, options);
  }
}

function named<Request extends object>(
  request: Request | string,
): Request | { repositoryId: string } {
  return typeof request === "string" ? { repositoryId: request } : request;
}
