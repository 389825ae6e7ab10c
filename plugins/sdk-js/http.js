// HTTP requests, under a `net:` grant.

import * as host from "planbox:plugin/http@1.1.0";
import { call, toBytes } from "./wire.js";

/**
 * Makes one request, and follows redirects to granted hosts. A 404 is not an error.
 * @param {string} url
 * @param {{ method?: string, headers?: Record<string, string>, body?: string | Uint8Array }} [options]
 */
export const fetch = (url, { method = "GET", headers = {}, body = "" } = {}) =>
  call(() => host.fetch(method, url, Object.entries(headers), toBytes(body)));
