export default () => globalThis.closeSharedServers();
