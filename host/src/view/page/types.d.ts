// What the modules in `..` serialise. Only the type checker reads this file.

type State = "pending" | "running" | "waiting" | "stopped" | "completed" | "failed" | "blocked" | "skipped";

interface Usage {
  input_tokens: number;
  output_tokens: number;
  cost_usd: number | null;
}

interface Measured {
  start_ms?: number;
  duration_ms?: number;
  usage?: Usage;
  usage_by_tier?: Record<string, Usage>;
}

interface Run extends Measured {
  plan: string;
  status: "running" | "crashed" | "completed" | "partial" | "aborted" | "failed" | "paused";
  reason?: string;
  started_at: string;
  duration_ms: number;
  critical_path: string[];
  questions: { id: string; task: string; text: string; choices: string[] }[];
  tasks: Task[];
}

interface Task extends Measured {
  id: string;
  skill: string;
  depends_on: string[];
  wave: number;
  fans_out: boolean;
  status: State;
  reason?: string;
  counts: { total: number; completed: number; failed: number };
  attempt_count: number;
}

interface Instance extends Measured {
  id: number;
  name: string;
  status: State;
  reason?: string;
  attempt_count: number;
  reused?: boolean;
}

interface Row extends Instance {
  task: number;
  parent?: number;
}

interface Detail {
  inputs: Record<string, unknown>;
  attempts: Attempt[];
  artefact_path?: string;
  reused_from?: string;
}

interface Attempt extends Measured {
  number: number;
  tier: string;
  ended: boolean;
  steps: Step[];
  steps_left_out?: number;
  output?: string;
  validation?: { schema: string; result: "pass" | "fail"; errors: string[] }[];
  failure?: string;
  errors?: string[];
  decision?: string;
  next?: { feedback: string | null; tier: string | null; delay_ms: number };
  denials?: { message: string }[];
  concerns?: string[];
  log?: string;
}

interface Step extends Measured {
  call: string;
  kind: string;
  subject: string;
  ended: boolean;
  texts?: { label: string; text: string }[];
  error?: string;
  children?: Instance[];
}

/** What an element may be given to hold. A string is always text; anything falsy is left out. */
type Content = Node | string | false | 0 | null | undefined | Content[];
