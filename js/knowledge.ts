import type { CallOptions } from "./call.js";
import type { Requests } from "./generated/requests.js";
import { Service } from "./service.js";

export type {
  CatalogDocument,
  DocsCheck,
  DocsSearch,
  WriteProposal,
} from "./generated/responses.js";

/** The documents of the workspace around `root`. A `document` is an id or a path. */
export class KnowledgeService extends Service {
  /** Ranked sections from the configured sources and the catalogs. No scan is needed first. */
  search(request: Requests["docs.search"], options?: CallOptions) {
    return this.call("docs.search", request, options);
  }

  read(request: string | Requests["docs.read"], options?: CallOptions) {
    return this.call(
      "docs.read",
      typeof request === "string" ? { document: request } : request,
      options,
    );
  }

  scan(request: Requests["docs.scan"] = {}, options?: CallOptions) {
    return this.call("docs.scan", request, options);
  }

  register(request: Requests["docs.register"], options?: CallOptions) {
    return this.call("docs.register", request, options);
  }

  list(request: Requests["docs.list"] = {}, options?: CallOptions) {
    return this.call("docs.list", request, options);
  }

  /** `ok` says whether every document is current. */
  check(request: Requests["docs.check"] = {}, options?: CallOptions) {
    return this.call("docs.check", request, options);
  }

  review(request: Requests["docs.review"], options?: CallOptions) {
    return this.call("docs.review", request, options);
  }

  /** Writes nothing. Pass the result to `applyWrite`. */
  proposeWrite(request: Requests["docs.proposeWrite"], options?: CallOptions) {
    return this.call("docs.proposeWrite", request, options);
  }

  /** Refuses if the file has changed since the proposal. */
  applyWrite(proposal: Requests["docs.applyWrite"], options?: CallOptions) {
    return this.call("docs.applyWrite", proposal, options);
  }

  archive(document: string, options?: CallOptions) {
    return this.call("docs.archive", { document }, options);
  }

  supersede(document: string, by: string, options?: CallOptions) {
    return this.call("docs.supersede", { document, by }, options);
  }

  share(document: string, options?: CallOptions) {
    return this.call("docs.share", { document }, options);
  }

  previewDelete(document: string, options?: CallOptions) {
    return this.call("docs.previewDelete", { document }, options);
  }

  /** Removes the record, and the file too if `fileDigest` gives the digest from `previewDelete`. */
  deleteExplicit(request: Requests["docs.delete"], options?: CallOptions) {
    return this.call("docs.delete", request, options);
  }
}
