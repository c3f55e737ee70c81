import type { CallOptions, Destructurable, Outcome } from "./call.js";
import type { QuestionDraft, Requests } from "./generated/requests.js";
import { Service } from "./service.js";

export type { CallOptions } from "./call.js";
export type { QuestionDraft, WriteQuestion } from "./generated/requests.js";
export type { Question, QuestionOption, QuestionOwner } from "./generated/responses.js";

export interface PostboxOptions extends CallOptions {
  /** A separate postbox, with its own store and settings. */
  profile?: string;
}

/** Questions for a person, asked from `root`, which need not be a workspace. */
export class PostboxService extends Service {
  constructor(root: string, options: PostboxOptions = {}) {
    super(root, withProfile(options));
  }

  /** Stores a question and gives its handle. It never waits for the person. */
  ask(
    draft: QuestionDraft,
    options?: CallOptions,
  ): Promise<Destructurable<Outcome<"postbox.write">>> {
    return this.writeQuestion({ ...draft, action: "create" }, options);
  }

  /** This and the following nine take and give what the tools of the same names do. */
  writeQuestion(request: Requests["postbox.write"], options?: CallOptions) {
    return this.call("postbox.write", request, options);
  }

  getAnswer(
    request: Requests["postbox.getAnswer"] | string,
    options?: CallOptions,
  ): Promise<Destructurable<Outcome<"postbox.getAnswer">>> {
    return this.call("postbox.getAnswer", named(request), options);
  }

  recoverQuestionAnswer(
    request: Requests["postbox.recoverAnswer"] | string,
    options?: CallOptions,
  ) {
    return this.call("postbox.recoverAnswer", named(request), options);
  }

  listQuestions(request: Requests["postbox.listQuestions"] = {}, options?: CallOptions) {
    return this.call("postbox.listQuestions", request, options);
  }

  listQuestionStatus(request: Requests["postbox.listStatus"] = {}, options?: CallOptions) {
    return this.call("postbox.listStatus", request, options);
  }

  getQuestions(request: Requests["postbox.getQuestions"], options?: CallOptions) {
    return this.call("postbox.getQuestions", request, options);
  }

  getQuestionHistory(request: Requests["postbox.getHistory"] | string, options?: CallOptions) {
    return this.call("postbox.getHistory", named(request), options);
  }

  listOwners(request: Requests["postbox.listOwners"] = {}, options?: CallOptions) {
    return this.call("postbox.listOwners", request, options);
  }

  getOwnerStatus(request: Requests["postbox.getOwnerStatus"], options?: CallOptions) {
    return this.call("postbox.getOwnerStatus", request, options);
  }

  status(options?: CallOptions) {
    return this.call("postbox.status", {}, options);
  }

  /** Resolves when the named question, or any of the caller's, is no longer pending. */
  wait(request: Requests["postbox.wait"] | string = {}, options?: CallOptions) {
    return this.call("postbox.wait", named(request), options);
  }

  /** Whole questions of every owner, for a person. */
  list(request: Requests["postbox.list"] = {}, options?: CallOptions) {
    return this.call("postbox.list", request, options);
  }

  /** Records a person's answer. Never offer this to a model. */
  answer(request: Requests["postbox.answer"], options?: CallOptions) {
    return this.call("postbox.answer", request, options);
  }

  /** Records a person's cancellation. */
  cancel(request: Requests["postbox.cancel"] | string, options?: CallOptions) {
    return this.call("postbox.cancel", named(request), options);
  }
}

/** The web inbox on this machine, and the devices that may use it. Never offer these to a model. */
export class InboxService extends Service {
  constructor(root: string, options: PostboxOptions = {}) {
    super(root, withProfile(options));
  }

  /** Starts the server if need be, and gives a link that lets one browser in. */
  open(options?: CallOptions) {
    return this.call("inbox.open", {}, options);
  }

  stop(options?: CallOptions) {
    return this.call("inbox.stop", {}, options);
  }

  /** Like `open`, for a phone or another computer. */
  pair(request: Requests["inbox.pair"] = {}, options?: CallOptions) {
    return this.call("inbox.pair", request, options);
  }

  /** Gives a token with which an agent on another machine can ask. */
  pairAgent(request: Requests["inbox.pairAgent"] = {}, options?: CallOptions) {
    return this.call("inbox.pairAgent", request, options);
  }

  devices(options?: CallOptions) {
    return this.call("inbox.devices", {}, options);
  }

  /** Takes a device's id or name. */
  revoke(device: string, options?: CallOptions) {
    return this.call("inbox.revoke", { device }, options);
  }
}

function withProfile({ profile, ...options }: PostboxOptions): CallOptions {
  if (!profile) return options;
  return { ...options, env: { ...(options.env ?? process.env), PAPPRA_POSTBOX_PROFILE: profile } };
}

function named<Request>(request: Request | string): Request | { questionId: string } {
  return typeof request === "string" ? { questionId: request } : request;
}
