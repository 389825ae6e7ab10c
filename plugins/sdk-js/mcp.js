// The tools of MCP servers, under an `mcp:` grant.

import * as host from "planbox:plugin/mcp@1.1.0";
import { call as ask, decode } from "./wire.js";

/**
 * The granted tools of every configured server.
 * @returns {{ server: string, name: string, description: string, input_schema: object }[]}
 */
export const tools = () => decode(ask(() => host.tools()));

/**
 * @param {string} server
 * @param {string} tool
 * @param {object} [args]
 * @returns {{ text: string, structured: any, is_error: boolean }}
 */
export const call = (server, tool, args = {}) =>
  decode(ask(() => host.call(server, tool, JSON.stringify(args))));
