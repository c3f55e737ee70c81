// The plugin of the OpenCode that runs a Question Chat. There, our tools are the chat's and our hooks do nothing.
import { createOpenCodePlugin, type OpenCodePlugin } from "../opencode.js";

const plugin = createOpenCodePlugin();

const chat: OpenCodePlugin = {
  ...plugin,
  id: "pappra-chat",
  async setup(context) {
    // Version 2 offers this one even when every tool is denied.
    if (context.session) await context.tool.transform((tools) => tools.remove("skill"));
    return plugin.setup(context);
  },
};

export default chat;
