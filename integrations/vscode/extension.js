// The game is itself the debug adapter, so this only tells VS Code where it listens.

const vscode = require("vscode");

/** @param {import("vscode").ExtensionContext} context */
exports.activate = (context) => {
  const factory = vscode.debug.registerDebugAdapterDescriptorFactory("yaga", {
    createDebugAdapterDescriptor: ({ configuration }) =>
      new vscode.DebugAdapterServer(configuration.port ?? 4711, configuration.host ?? "127.0.0.1"),
  });
  context.subscriptions.push(factory);
};
