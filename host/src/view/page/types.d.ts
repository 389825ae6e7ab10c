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

interface Data {
  run: Run;
  explanation: string | null;
  next_steps: string[];
  answer_commands: string[];
  landed: number[];
  cursor: unknown;
  groups?: Outline[];
  rows: Row[];
  row_count: number;
}

interface Listed {
  name: string;
  plan: string;
  status: Run["status"] | null;
  started_at: string;
  duration_ms: number;
  usage?: Usage;
}

interface Question {
  id: string;
  task: string;
  text: string;
  choices: string[];
}

interface Run extends Measured {
  plan: string;
  status: "running" | "crashed" | "completed" | "partial" | "aborted" | "failed" | "paused";
  reason?: string;
  started_at: string;
  duration_ms: number;
  critical_path: string[];
  losses?: string[];
  budget?: { tokens: number | null; usd: number | null };
  questions: Question[];
  tasks: Task[];
}

interface Declared {
  id: string;
  skill: string;
  depends_on: string[];
  wave: number;
  fans_out: boolean;
}

interface Outline extends Declared {
  inner: Outline[];
}

interface Task extends Declared, Measured {
  status: State;
  reason?: string;
  counts: { total: number; completed: number };
  attempt_count: number;
  child_retries?: number;
  /** Added by the page. */
  inner?: Task[];
}

interface Changes {
  landed: boolean;
  added: number;
  removed: number;
  files: { path: string }[];
  commits: { id: string; landed_id?: string; subject: string }[];
}

interface Instance extends Measured {
  id: number;
  name: string;
  status: State;
  reason?: string;
  attempt_count: number;
  child_retries?: number;
  tiers?: string[];
  activity?: string;
  reused?: boolean;
  changes?: Changes;
}

interface Row extends Instance {
  parent?: number;
  /** Its name with no index and no round. Added by the page. */
  task: string;
}

/** What the address names. */
interface Chosen {
  task?: Task;
  row?: Row;
  attempt?: number;
  mistake?: string;
}

interface Detail {
  inputs: Record<string, unknown>;
  attempts: Attempt[];
  artefact_path?: string;
  reused_from?: string;
  diff?: string;
}

interface Attempt extends Measured {
  number: number;
  tier: string;
  workers?: string[];
  ended: boolean;
  steps: Step[];
  steps_left_out?: number;
  output?: string;
  diff?: string;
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
  by?: string;
  kind: string;
  subject: string;
  ended: boolean;
  texts?: { label: string; text: string }[];
  error?: string;
  children?: Instance[];
}

/** What an element may be given to hold. A string is always text; anything falsy is left out. */
type Content = Node | string | false | 0 | null | undefined | Content[];
