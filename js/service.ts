import { call, type CallOptions, type Outcome } from "./call.js";
import type { Requests } from "./generated/requests.js";

/** Operations on the workspace around one directory. */
export abstract class Service {
  readonly #root: string;
  readonly #options: CallOptions;

  /** `options` apply to every call, unless a call gives its own. */
  constructor(root: string, options: CallOptions = {}) {
    this.#root = root;
    this.#options = options;
  }

  /** Not part of the public API. */
  protected call<Name extends keyof Requests>(
    name: Name,
    request: Requests[Name],
    options?: CallOptions,
  ): Promise<Outcome<Name>> {
    return call(name, this.#root, request, { ...this.#options, ...options });
  }
}
