// The interfaces of plugin.wit, as jco presents them.

declare module "planbox:plugin/context@1.1.0" {
  export function name(): string;
  export function taskId(): string;
  export function attempt(): number;
  export function inputs(): string;
  export function tier(): string;
  export function feedback(): string | undefined;
  export function expectedSchemas(): [string, string][];
  export function projectRoot(): string;
  export function workspace(): string;
  export function home(): string | undefined;
  export function scratch(): string;
  export function env(name: string): string | undefined;
  export function isRecheck(): boolean;
  export function isNew(change: string): boolean;
  export function log(message: string): void;
  export function concern(message: string): void;
  export function sleep(milliseconds: bigint): void;
}

declare module "planbox:plugin/files@1.1.0" {
  export type Entry = { path: string; isDir: boolean };
  export function read(path: string): Uint8Array;
  export function write(path: string, content: Uint8Array): void;
  export function remove(path: string): void;
  export function stat(path: string): { isDir: boolean; size: bigint } | undefined;
  export function listDir(path: string): Entry[];
  export function glob(pattern: string): Entry[];
  export function find(globs: string[], options: string): string[];
  export function search(
    pattern: string,
    options: string,
  ): {
    lines: { path: string; number: bigint; text: string }[];
    skipped: { path: string; problem: { code: string; message: string } }[];
  };
}

declare module "planbox:plugin/process@1.1.0" {
  export function run(
    argv: string[],
    options: string,
  ): { exitCode?: number; stdout: Uint8Array; stderr: Uint8Array; truncated: boolean };
}

declare module "planbox:plugin/copies@1.1.0" {
  export function run(
    commit: string,
    argv: string[],
    options: string,
  ): { exitCode?: number; stdout: Uint8Array; stderr: Uint8Array; truncated: boolean };
}

declare module "planbox:plugin/http@1.1.0" {
  export function fetch(
    method: string,
    url: string,
    headers: [string, string][],
    body: Uint8Array,
  ): { status: number; headers: [string, string][]; body: Uint8Array };
}

declare module "planbox:plugin/mcp@1.1.0" {
  export function tools(): string;
  export function call(server: string, tool: string, args: string): string;
}

declare module "planbox:plugin/agent@1.1.0" {
  export function run(prompt: string, options: string): { text: string; usage: string };
  export function describe(tier: string): string;
}

declare module "planbox:plugin/model@1.1.0" {
  export class Conversation {
    constructor(options: string);
    send(turn: string): string;
  }
}

declare module "planbox:plugin/human@1.1.0" {
  export function ask(question: string, choices: string[]): string;
  export function approve(summary: string): boolean;
}

declare module "planbox:plugin/tasks@1.1.0" {
  export function run(plan: string): string;
  export function check(plan: string): string[];
  export function plugins(): string;
}

// The names of WIT 1.0, which bundle.config.js maps to those above.

declare module "planbox:plugin/context@1.0.0" {
  export * from "planbox:plugin/context@1.1.0";
}

declare module "planbox:plugin/files@1.0.0" {
  export * from "planbox:plugin/files@1.1.0";
}

declare module "planbox:plugin/process@1.0.0" {
  export * from "planbox:plugin/process@1.1.0";
}

declare module "planbox:plugin/http@1.0.0" {
  export * from "planbox:plugin/http@1.1.0";
}

declare module "planbox:plugin/agent@1.0.0" {
  export * from "planbox:plugin/agent@1.1.0";
}

declare module "planbox:plugin/model@1.0.0" {
  export * from "planbox:plugin/model@1.1.0";
}

declare module "planbox:plugin/human@1.0.0" {
  export * from "planbox:plugin/human@1.1.0";
}

declare module "planbox:plugin/tasks@1.0.0" {
  export * from "planbox:plugin/tasks@1.1.0";
}
